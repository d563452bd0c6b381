"""The models that a user would otherwise reach for."""

from typing import Any

from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def logistic() -> Any:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def svc() -> Any:
    return make_pipeline(StandardScaler(), SVC())


def searched_svc() -> Any:
    grid = {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1, 1]}
    return make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid, cv=3))


def lightgbm(threads: int | None = None) -> Any:
    return LGBMClassifier(verbose=-1, n_jobs=threads)
