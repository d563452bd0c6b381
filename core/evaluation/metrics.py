"""How good a model's answers were on rows that it had not seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, Self

import numpy as np
from sklearn.metrics import roc_auc_score

from core.arrays import Floats, Ints
from core.tables.labels import Label

MetricName = Literal["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "log_loss"]


@dataclass(frozen=True)
class HeldOut:
    """Some rows' true labels and weights, beside the answers of a model that was fitted without them."""

    labels: Ints
    weights: Floats
    predicted: Ints
    probabilities: Floats

    @classmethod
    def pooled(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def accuracy(self) -> float:
        return float(np.average(self.predicted == self.labels, weights=self.weights))

    def log_loss(self) -> float:
        of_truth = self.probabilities[np.arange(len(self.labels)), self.labels]
        return float(np.average(-np.log(of_truth.clip(min=1e-15)), weights=self.weights))

    def roc_auc(self) -> float | None:
        """The mean of each class against the rest. None if the rows are all of one class."""
        if len(present := np.unique(self.labels)) < 2:
            return None
        truth = self.labels[:, None] == present
        return float(roc_auc_score(truth, self.probabilities[:, present], sample_weight=self.weights))

    def confusion(self, weights: Floats | None = None) -> Floats | Ints:
        """A row for each true class and a column for each predicted one."""
        classes = self.probabilities.shape[1]
        return np.bincount(self.labels * classes + self.predicted, weights, classes**2).reshape(classes, -1)

    def precision_recall_f1(self) -> Floats:
        """Of each class. A ratio with nothing to divide by is 0."""
        confusion = self.confusion(self.weights)
        actual, claimed = confusion.sum(axis=1), confusion.sum(axis=0)
        totals = np.array([claimed, actual, (claimed + actual) / 2])
        ratios: Floats = confusion.diagonal() / np.where(totals > 0, totals, 1)
        return ratios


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
    wrong_label_share: float | None = None
    """Of the training labels, as estimated. The other figures take every label as right."""


def measure(held_out: HeldOut, classes: list[Label]) -> Metrics:
    """Shares and means are weighted. Counts are of rows."""
    confusion = held_out.confusion().astype(int)
    counts, (precision, recall, f1) = confusion.sum(axis=1), held_out.precision_recall_f1()
    return Metrics(
        rows=len(held_out.labels),
        accuracy=held_out.accuracy(),
        accuracy_interval=_wilson_interval(held_out.accuracy(), held_out.weights),
        balanced_accuracy=float(recall[counts > 0].mean()),
        macro_f1=float(f1[counts > 0].mean()),
        roc_auc=held_out.roc_auc(),
        log_loss=held_out.log_loss(),
        confusion_matrix=confusion.tolist(),
        per_class=list(
            map(ClassMetrics, classes, *(each.tolist() for each in (counts, precision, recall, f1)))
        ),
    )


def _wilson_interval(share: float, weights: Floats) -> tuple[float, float]:
    """With Kish's effective number of rows, (Σw)²/Σw²."""
    prior = NormalDist().inv_cdf(0.975) ** 2 * float(weights @ weights / weights.sum() ** 2)
    centre, radius = share + prior / 2, (prior * share * (1 - share) + prior**2 / 4) ** 0.5
    return max((centre - radius) / (1 + prior), 0.0), min((centre + radius) / (1 + prior), 1.0)
