"""Split a table into features and labels, and refuse a target that does not hold classes."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Ints, Mask
from core.errors import DataError, quote, unknown
from core.evaluation.supervision import Supervision
from core.tables.columns import is_numeric
from core.tables.labels import Label, merge_spellings
from core.training.leaks import leaking_columns

_FEW_CLASSES = 20
"""Up to this many values are taken as classes even if most are rare, as a scale of grades may be."""
_COUNTLESS = 5000
"""More values than this are a measurement or a name, however often they repeat."""


@dataclass(frozen=True)
class Examples:
    features: pa.Table
    target: str
    supervision: Supervision
    row_numbers: Ints
    """Each row's index in the table that it came from."""
    unlabelled: int
    """How many rows were left out for having no label."""
    notes: list[str]

    @property
    def labels(self) -> Ints:
        return self.supervision.labels

    @cached_property
    def classes(self) -> list[Label]:
        return list(self.supervision.classes)

    def take(self, rows: Mask) -> Self:
        if rows.all():
            return self
        features, supervision = self.features.filter(rows), self.supervision.take(rows)
        return replace(self, features=features, supervision=supervision, row_numbers=self.row_numbers[rows])

    def warnings(self) -> list[str]:
        unlabelled = [f"Rows with no label, which training leaves out: {self.unlabelled:,}."]
        leaks = [
            f"Column {quote(name)} all but gives the target away. "
            "If it will not be known when you predict, exclude it."
            for name in leaking_columns(self.features, self.labels)
        ]
        return (unlabelled if self.unlabelled else []) + self.notes + leaks


def examples_of(table: pa.Table, target: str, exclude: Collection[str] = ()) -> Examples:
    for name in (target, *exclude):
        if name not in table.column_names:
            raise DataError(unknown("column", name, table.column_names))
    column, notes = _labels_of(target, table[target])
    labelled = table.filter(column.is_valid()) if column.null_count else table
    column, row_numbers = column.drop_null(), np.flatnonzero(column.is_valid())
    features = labelled.drop_columns(list({target, *exclude}))
    if not features.num_columns:
        raise DataError(f"No column is left to learn from, besides the target {quote(target)}.")
    if not labelled.num_rows:
        raise DataError(f"The target {quote(target)} is empty in every row. Choose another target.")
    classes = column.unique().sort()
    labels = pc.index_in(column, classes).to_numpy()
    _check_classes(target, classes, np.bincount(labels))
    supervision = Supervision.of(labels, np.array(classes.to_pylist(), object))
    return Examples(features, target, supervision, row_numbers, len(table) - len(labelled), notes)


def _labels_of(target: str, column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, list[str]]:
    """With spellings merged, "?" as missing, and whole numbers as integers."""
    if pa.types.is_timestamp(column.type):
        raise DataError(
            f"The target {quote(target)} holds dates. If they are classes, upload it with the type category."
        )
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64()), []
    if not pa.types.is_string(column.type):
        return column, []
    distinct, counts = column.drop_null().value_counts().flatten()
    if len(distinct) > _COUNTLESS:
        return column, []
    chosen, notes = merge_spellings(dict(zip(distinct.to_pylist(), counts.to_pylist(), strict=True)))
    merged = pa.array(
        [None if label == "?" else chosen[label] for label in distinct.to_pylist()], pa.string()
    )
    return merged.take(pc.index_in(column, distinct)), notes


def _check_classes(target: str, classes: pa.Array, counts: Ints) -> None:
    described = f"It has {len(counts):,} different values in {counts.sum():,} rows."
    if len(counts) == 1:
        raise DataError(
            f"The target {quote(target)} has only one class, {quote(classes[0])}. Two or more are needed."
        )
    is_many, is_mostly_unique = len(counts) > _FEW_CLASSES, len(counts) > counts.sum() / 2
    if is_numeric(classes):
        has_fractions = (classes.to_numpy() % 1).any()
        has_thin_tail = (counts == 1).mean() >= 0.1 or len(counts) > _COUNTLESS
        if (has_fractions and (is_many or is_mostly_unique)) or (is_many and has_thin_tail):
            raise DataError(
                f"The target {quote(target)} is continuous, not a set of classes. {described} Choose another "
                "target or group its values. If they are classes, upload it with the type category."
            )
    if counts.max() == 1 or (is_many and is_mostly_unique):
        raise DataError(
            f"The target {quote(target)} has too few rows in each class to learn from. {described} "
            "Add rows, or choose another target."
        )
