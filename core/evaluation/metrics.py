"""How good a model's answers were on rows that it had not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from core.evaluation import intervals
from core.evaluation.held_out import HeldOut
from core.evaluation.intervals import Interval
from core.evaluation.resampling import Weightings
from core.tables.labels import Label


@dataclass(frozen=True)
class ClassMetrics:
    label: Label
    rows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Metrics:
    """A version from release 0.1.0 lacks those that have defaults."""

    rows: int
    accuracy: float
    accuracy_interval: Interval
    balanced_accuracy: float
    macro_f1: float
    roc_auc: float | None
    """The mean of each class against the rest."""
    log_loss: float
    confusion_matrix: list[list[int]]
    """A row for each true class and a column for each predicted one, in the order of `per_class`."""
    per_class: list[ClassMetrics]
    average_precision: float | None = None
    """Of the rarer of two classes, or the mean over more."""
    baseline_accuracy: float | None = None
    """Of always answering the commonest class."""
    intervals: dict[str, Interval] = field(default_factory=dict)
    """At 95%, by metric."""
    wrong_label_share: float | None = None
    """Of the training labels, as estimated. The other figures take every label as right."""


def measure(
    held_out: HeldOut, classes: Sequence[Label], commonest: int | None = None, too_small: Sequence[int] = ()
) -> Metrics:
    """Shares and means are weighted, and counts are of rows.

    `commonest` is the largest class in training, and by default the largest here. A class that was
    `too_small` to be held out counts as missed.
    """
    labels, predicted, plain = held_out.labels, held_out.predicted, Weightings.plain(held_out.weights)
    confusion = np.bincount(labels * len(classes) + predicted, minlength=len(classes) ** 2).reshape(
        len(classes), -1
    )
    by_class = plain.precision_recall_f1(labels, predicted, len(classes))[..., 0].tolist()
    figures = {name: each.item() for name, each in held_out.figures(plain, too_small).items()}
    ranges = intervals.of_figures(held_out, figures, too_small)

    is_commonest = labels == (plain.totals(labels, len(classes)).argmax() if commonest is None else commonest)
    ranges["baseline_accuracy"] = intervals.of_share(is_commonest, held_out)
    return Metrics(
        rows=len(labels),
        accuracy_interval=ranges["accuracy"],
        confusion_matrix=confusion.tolist(),
        per_class=list(map(ClassMetrics, classes, confusion.sum(axis=1).tolist(), *by_class)),
        baseline_accuracy=plain.mean(is_commonest).item(),
        intervals=ranges,
        roc_auc=figures.pop("roc_auc", None),
        **figures,
    )
