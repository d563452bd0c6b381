"""Rows of another dataset, with their labels, on which to measure a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from core.arrays import Floats, Ints
from core.errors import DataError, listing, quote, unknown
from core.evaluation.copies import copies, folds_of
from core.evaluation.held_out import HeldOut
from core.evaluation.ranked import Ranked
from core.evaluation.splitters import GroupFolds
from core.evaluation.supervision import Supervision
from core.evaluation.validation import groups_by
from core.insights.importance import Fold
from core.models.model import Model
from core.tables.cells.tally import Tally
from core.tables.classes import ClassFinder, text_of
from core.tables.labels import Label, as_classes
from core.tables.raw import RawTable


@dataclass(frozen=True)
class LabelledRows:
    raw: RawTable
    """As they were written, since only a model knows how to read them."""
    labels: pa.ChunkedArray
    weights: Floats
    group: str | None

    def supervision(self, classes: Sequence[Label]) -> tuple[Supervision, Ints]:
        """Of the rows that have a label and a weight above 0; and those rows."""
        indices = class_indices(self.labels, classes)
        if not len(rows := np.flatnonzero((indices >= 0) & (self.weights > 0))):
            raise DataError("None of its rows has a label.")
        copied = copies(map(Ranked.of, self.raw.columns.values()), self.raw.rows)
        folds = GroupFolds(groups_by(self.raw.columns[self.group])) if self.group else folds_of(copied)
        return Supervision(indices, np.array(classes, object), self.weights, folds).take(rows), rows

    def held_out(self, model: Model) -> HeldOut:
        """Unlike `fold`, it never holds the whole matrix."""
        supervision, rows = self.supervision(model.classes)
        answers = model.labels_and_probabilities(model.encoder.read(self.raw)[rows])
        return HeldOut(supervision.labels, supervision.weights, *answers, supervision.units)

    def fold(self, model: Model) -> Fold:
        """It is judged by the probabilities that it serves, since nothing says how noisy these labels are."""
        supervision, rows = self.supervision(model.classes)
        predictor = replace(
            model.predictor, calibration=replace(model.predictor.calibration, wrong_share=0.0)
        )
        matrix = model.encoder.expand(model.encoder.read(self.raw)[rows])
        return Fold(replace(model, predictor=predictor), matrix, supervision)


def class_index(label: Label, classes: Sequence[Label]) -> int:
    """Of a class that a user has named."""
    if (index := ClassFinder(classes).index(text_of(label))) is None:
        raise DataError(unknown("class", str(label), map(str, classes)))
    return index


def class_indices(labels: pa.ChunkedArray, classes: Sequence[Label], *, strict: bool = True) -> Ints:
    """Each label's index among the classes, however it is spelt. −1 for none or, unless `strict`, another."""
    tally = Tally.of(as_classes(labels)[0])
    finder = ClassFinder(classes)
    found = [-1 if index is None else index for index in map(finder.index, tally.texts)]
    if strict and (strange := [text for text, index in zip(tally.texts, found, strict=True) if index < 0]):
        raise DataError(
            f"It has the label {listing(strange)}, and the model's classes are {listing(finder.texts)}. "
            f"Train on rows with {quote(strange[0])} too, or drop those rows."
        )
    return np.array([*found, -1])[tally.indices]
