"""Twin-plane classifiers for tables with wrong labels and outliers, as scikit-learn estimators."""

from core.estimators.baselines import CHELM, ELM
from core.estimators.custom import TwinClassifier
from core.estimators.ksocp import TwinKSOCP
from core.estimators.twins import CTSVM, CWTELM, FCWTELM, L1TELM, LSTELM, RTELM, TELM, TSVM, CL2pLSTELM

__all__ = [
    "CHELM",
    "CTSVM",
    "CWTELM",
    "ELM",
    "FCWTELM",
    "L1TELM",
    "LSTELM",
    "RTELM",
    "TELM",
    "TSVM",
    "CL2pLSTELM",
    "TwinClassifier",
    "TwinKSOCP",
]
