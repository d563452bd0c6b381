"""Split a table into features and labels, and refuse a target that does not hold classes."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Floats, Ints, Mask
from core.errors import DataError, quote, unknown
from core.evaluation.supervision import Supervision
from core.tables.cells.tally import Tally
from core.tables.columns import as_floats, is_numeric
from core.tables.labels import Label, as_classes
from core.training.leaks import leak_warnings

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
        columns = zip(self.features.column_names, map(_sortable, self.features.columns), strict=True)
        return self.notes + leak_warnings(dict(columns), self.labels)


def examples_of(table: pa.Table, target: str, exclude: Collection[str] = ()) -> Examples:
    names = set(table.column_names)
    for name in (target, *exclude):
        if name not in names:
            raise DataError(unknown("column", name, table.column_names))
    unused = {target, *exclude}
    features = table.select([at for at, name in enumerate(table.column_names) if name not in unused])
    supervision, rows, notes = read_target(target, table[target], features.num_columns)
    unlabelled = len(table) - len(rows)
    return Examples(
        features.take(rows) if unlabelled else features, target, supervision, rows, unlabelled, notes
    )


def read_target(name: str, column: pa.ChunkedArray, features: int) -> tuple[Supervision, Ints, list[str]]:
    """The labels, the rows that have one, and notes on them. `features` counts the columns to learn from."""
    if pa.types.is_timestamp(column.type):
        raise DataError(
            f"The target {quote(name)} holds dates. If they are classes, upload it with the type category."
        )
    if not features:
        raise DataError(f"No column is left to learn from, besides the target {quote(name)}.")
    column, notes = as_classes(column)
    if column.null_count == len(column):
        raise DataError(f"The target {quote(name)} is empty in every row. Choose another target.")
    if column.null_count:
        notes = [f"Rows with no label, which training leaves out: {column.null_count:,}.", *notes]
    classes = column.unique().drop_null().sort()
    labels = pc.index_in(column.drop_null(), classes).to_numpy()
    _check_classes(name, classes, np.bincount(labels))
    return (
        Supervision.of(labels, np.array(classes.to_pylist(), object)),
        np.flatnonzero(column.is_valid()),
        notes,
    )


def _sortable(column: pa.ChunkedArray) -> Floats | Ints:
    is_quantity = is_numeric(column) or pa.types.is_timestamp(column.type)
    return as_floats(column) if is_quantity else Tally.of(column).indices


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
