"""How good a model's answers were on rows that it had not seen."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from core.arrays import Floats, Ints
from core.tables.labels import Label

MetricName = Literal["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "log_loss"]


@dataclass(frozen=True)
class ClassMetrics:
    label: Label
    rows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Metrics:
    """Means over classes leave out a class with no held-out row."""

    rows: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    """Wilson's 95% interval."""
    balanced_accuracy: float
    macro_f1: float
    roc_auc: float | None
    """The mean of each class against the rest."""
    log_loss: float
    confusion_matrix: list[list[int]]
    """A row for each true class and a column for each predicted one, in the order of `per_class`."""
    per_class: list[ClassMetrics]


def confusion_of(labels: Ints, predicted: Ints, classes: int) -> Ints:
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, classes)


def f1_of(confusion: Ints) -> Floats:
    f1: Floats = 2 * confusion.diagonal() / np.maximum(confusion.sum(axis=0) + confusion.sum(axis=1), 1)
    return f1


def measure(labels: Ints, predicted: Ints, probabilities: Floats, classes: list[Label]) -> Metrics:
    confusion = confusion_of(labels, predicted, len(classes))
    right, actual, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    precision, recall = right / np.maximum(claimed, 1), right / np.maximum(actual, 1)
    f1 = f1_of(confusion)
    present = np.flatnonzero(actual)
    interval = binomtest(int(right.sum()), len(labels)).proportion_ci(method="wilson")
    truth = labels[:, None] == present
    return Metrics(
        rows=len(labels),
        accuracy=float(right.sum() / len(labels)),
        accuracy_interval=(float(interval.low), float(interval.high)),
        balanced_accuracy=float(recall[present].mean()),
        macro_f1=float(f1[present].mean()),
        roc_auc=float(roc_auc_score(truth, probabilities[:, present])) if len(present) > 1 else None,
        log_loss=float(-np.log(probabilities[np.arange(len(labels)), labels].clip(min=1e-15)).mean()),
        confusion_matrix=confusion.tolist(),
        per_class=list(
            map(ClassMetrics, classes, *(each.tolist() for each in (actual, precision, recall, f1)))
        ),
    )
