"""What a version's figures rest on, and what a user should be warned of by them."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from core.arrays import Floats
from core.errors import listing, quote
from core.evaluation.held_out import HeldOut
from core.evaluation.metrics import Metrics, measure
from core.evaluation.supervision import FEW_ROWS, Supervision
from core.models.model import Model

_DECISION_REMEDY = 'To find more of it, give a "decision", or train with metric="balanced_accuracy".'


@dataclass(frozen=True)
class Evidence:
    held_out: HeldOut
    served: Floats
    """The held-out rows' probabilities as they would be served, with the wrong labels taken out."""
    commonest: int
    """The largest class in training."""
    too_small: list[int]
    """The classes with only a few rows or groups in training. If one class alone was held out, all others."""

    @classmethod
    def of(cls, held_out: HeldOut, served: Floats, training: Supervision) -> Self:
        classes = len(training.classes)
        units = np.bincount(
            np.unique(training.units.astype(int) * classes + training.labels) % classes, minlength=classes
        )
        is_too_small = units < FEW_ROWS
        # On rows of one class, always answering it would be perfect by every mean over classes.
        if np.ptp(held_out.labels) == 0:
            is_too_small |= np.arange(classes) != held_out.labels[0]
        return cls(
            held_out, served, int(training.class_sizes.argmax()), np.flatnonzero(is_too_small).tolist()
        )

    def as_table(self) -> pa.Table:
        """For storing. Field names are part of what a version keeps."""
        arrays = {name: each for name, each in vars(self.held_out).items() if each is not None} | {
            "served": self.served
        }
        columns = {
            name: pa.FixedSizeListArray.from_arrays(each.ravel(), each.shape[1]) if each.ndim == 2 else each
            for name, each in arrays.items()
        }
        return pa.table(columns, metadata={"training": json.dumps([self.commonest, self.too_small])})

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        def array(column: pa.Array) -> Any:
            is_matrix = pa.types.is_fixed_size_list(column.type)
            return column.flatten().to_numpy().reshape(len(column), -1) if is_matrix else column.to_numpy()

        arrays = {name: array(table[name].combine_chunks()) for name in table.column_names}
        served = arrays.pop("served")
        return cls(HeldOut(**arrays), served, *json.loads(table.schema.metadata[b"training"]))

    def metrics(self, model: Model) -> Metrics:
        found = measure(self.held_out, model.classes, self.commonest, self.too_small)
        return replace(found, wrong_label_share=model.predictor.calibration.wrong_share)

    def warnings(self, model: Model, metrics: Metrics) -> list[str]:
        """These depend on how the model decides."""
        classes, claimed = metrics.per_class, np.sum(metrics.confusion_matrix, axis=0)
        found = [self._against_baseline(model, metrics), *small_class_warning(metrics)]
        if never := [str(each.label) for each, count in zip(classes, claimed, strict=True) if not count]:
            found.append(
                f"The model never predicts the class {listing(never)} for a held-out row. {_DECISION_REMEDY}"
            )
        return list(filter(None, found))

    def _against_baseline(self, model: Model, metrics: Metrics) -> str | None:
        """A model that favours some classes gives up accuracy for it, and is judged by its recalls."""
        always = f"always answering {quote(model.classes[self.commonest])}"
        if model.predictor.calibration.decision_offsets.any():
            name, figure, baseline = "balanced_accuracy", metrics.balanced_accuracy, 1 / len(model.classes)
        else:
            name, figure, baseline = "accuracy", metrics.accuracy, metrics.baseline_accuracy or 0
        # An interval by time allows for the future, where the baseline will move too.
        measured = (
            metrics
            if self.held_out.periods is None
            else replace(self, held_out=replace(self.held_out, periods=None)).metrics(model)
        )
        if measured.intervals[name][0] > baseline:
            return None
        ranks = measured.intervals.get("roc_auc", (0, 0))[0] > 0.5
        return (
            f"The model does no better than the baseline, as far as these rows can tell: its "
            f"{name.replace('_', ' ')} is {figure:.1%}, and that of {always} is {baseline:.1%}."
            + " Its probabilities still rank the rows better than chance."
            * ranks
        )


def small_class_warning(metrics: Metrics) -> list[str]:
    if not (few := [str(each.label) for each in metrics.per_class if each.rows < FEW_ROWS]):
        return []
    return [f"The class {listing(few)} is too small to measure, with under {FEW_ROWS} held-out rows."]
