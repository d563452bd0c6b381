"""A model's answers for rows that it has not learned from, and the figures that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from core.arrays import Floats, Ints, Mask
from core.evaluation.resampling import Weightings

MetricName = Literal["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "log_loss"]


@dataclass(frozen=True)
class HeldOut:
    """Some rows' true labels and weights, beside the answers of a model that was fitted without them."""

    labels: Ints
    weights: Floats
    predicted: Ints
    probabilities: Floats
    units: Ints | None = None
    """Shared by rows that came together, such as a group's. None if each row came by itself."""
    periods: Ints | None = None
    """Which cut in time each row was tested at, if the figures are for later rows."""

    @classmethod
    def pooled(cls, parts: Iterable[Self], *, are_periods: bool = False) -> Self:
        """No unit may be in two parts."""
        parts = list(parts)
        columns = zip(
            *((each.labels, each.weights, each.predicted, each.probabilities) for each in parts), strict=True
        )
        whole = cls(*map(np.concatenate, columns))
        indices = np.repeat(np.arange(len(parts)), [len(each.labels) for each in parts])
        units = np.concatenate([each.dense_units for each in parts]) * len(parts) + indices
        return replace(whole, units=units, periods=indices if are_periods else None)

    @property
    def dense_units(self) -> Ints:
        """Numbered from 0, with no gaps."""
        return (
            np.arange(len(self.labels))
            if self.units is None
            else np.unique(self.units, return_inverse=True)[1]
        )

    @property
    def classes(self) -> int:
        return int(self.probabilities.shape[1])

    def take(self, rows: Ints | Mask) -> Self:
        return replace(self, **{name: each[rows] for name, each in vars(self).items() if each is not None})

    def accuracy(self) -> float:
        return float(np.average(self.predicted == self.labels, weights=self.weights))

    def value_of(self, metric: MetricName) -> float | None:
        found = self.figures(Weightings.plain(self.weights), ranks=metric == "roc_auc")
        return found[metric].item() if metric in found else None

    def figures(
        self, weightings: Weightings, too_small: Sequence[int] = (), *, ranks: bool = True
    ) -> dict[str, Floats]:
        """Means over classes leave out one that has no row here. If it is `too_small`, it counts as missed.

        The two areas are absent if the rows are all of one class, or unless `ranks` asks for them.
        """
        present = np.unique(self.labels)
        _, recall, f1 = weightings.precision_recall_f1(self.labels, self.predicted, self.classes)
        counted = np.union1d(present, too_small).astype(int)
        of_truth = self.probabilities[np.arange(len(self.labels)), self.labels]
        found = {
            "accuracy": weightings.mean(self.predicted == self.labels),
            "balanced_accuracy": recall[counted].mean(axis=0),
            "macro_f1": f1[counted].mean(axis=0),
            "log_loss": weightings.mean(-np.log(of_truth.clip(min=1e-15))),
        }
        if ranks and len(present) > 1:
            # Of two classes, the rarer is the one that is looked for.
            sought = (
                [np.bincount(self.labels, self.weights)[::-1].argmin() ^ 1] if self.classes == 2 else present
            )
            areas = [weightings.areas(self.labels == each, self.probabilities[:, each]) for each in sought]
            found["roc_auc"], found["average_precision"] = np.mean(areas, axis=0)
        return found
