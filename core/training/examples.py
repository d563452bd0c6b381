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
from core.evaluation.validation import Roles, Validation, choose
from core.tables.cells.tally import Tally
from core.tables.columns import as_floats, is_numeric, is_quantity
from core.tables.labels import Label, as_classes
from core.training.leaks import leak_warnings

_FEW_CLASSES = 20
"""Up to this many values are taken as classes even if most are rare, as a scale of grades may be."""
_COUNTLESS = 5000
"""More values than this are a measurement or a name, however often they repeat."""
_AUTOMATIC = Roles()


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
    validation: Validation
    first_labels: Ints | None = None
    """The labels as they were first uploaded, if a revision has changed any."""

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
        first = None if self.first_labels is None else self.first_labels[rows]
        return replace(
            self,
            features=features,
            supervision=supervision,
            row_numbers=self.row_numbers[rows],
            first_labels=first,
        )

    @property
    def truth(self) -> Supervision:
        """To measure against. Labels that a model suggested would flatter the next model."""
        return (
            self.supervision
            if self.first_labels is None
            else replace(self.supervision, labels=self.first_labels)
        )

    def warnings(self) -> list[str]:
        columns = zip(self.features.column_names, map(_sortable, self.features.columns), strict=True)
        return self.notes + leak_warnings(dict(columns), self.labels)


def examples_of(
    table: pa.Table, target: str, exclude: Collection[str] = (), roles: Roles = _AUTOMATIC
) -> Examples:
    """With the splitter that suits them. The group and the weights are no features."""
    names = set(table.column_names)
    for name in (target, *exclude, *roles.names):
        if name not in names:
            raise DataError(unknown("column", name, table.column_names))
    if len({target, *roles.names}) <= len(roles.names):
        raise DataError("The target, the group, the time and the weight must be different columns.")
    unused = {target, roles.group, roles.weight, *exclude}
    features = [name for name in table.column_names if name not in unused]
    weights = read_weights(roles.weight, table[roles.weight]) if roles.weight else np.ones(len(table))
    labels = pc.if_else(weights > 0, table[target], None) if roles.weight else table[target]
    supervision, rows, notes = read_target(
        target, labels, len(features), weightless := int((weights == 0).sum())
    )
    supervision = replace(supervision, weights=weights[rows] / weights[rows].mean())

    table = _select(table, names - {target, roles.weight})
    table = table.take(rows) if len(rows) < len(table) else table
    choice = choose(table, features, supervision, roles)
    return Examples(
        _select(table, set(features) - {choice.validation.group}),
        target,
        replace(supervision, splitter=choice.splitter),
        rows,
        len(weights) - len(rows) - weightless,
        notes,
        choice.validation,
    )


def read_weights(name: str, column: pa.ChunkedArray) -> Floats:
    """The largest is 1, since only their ratios matter."""
    if not is_numeric(column):
        raise DataError(f"The weight {quote(name)} must be a column of numbers. Give it that type.")
    weights = as_floats(column)
    if (is_bad := ~(weights >= 0)).any():
        row = int(is_bad.argmax())
        problem = "is missing" if np.isnan(weights[row]) else "is negative"
        raise DataError(f"Row {row}, column {quote(name)}: the weight {problem}. Write 0 or more.")
    if not weights.any():
        raise DataError(f"The weight {quote(name)} is 0 in every row.")
    scaled: Floats = weights / weights.max()
    return scaled


def _select(table: pa.Table, names: Collection[str]) -> pa.Table:
    return table.select([at for at, name in enumerate(table.column_names) if name in names])


def read_target(
    name: str, column: pa.ChunkedArray, features: int, weightless: int = 0
) -> tuple[Supervision, Ints, list[str]]:
    """The labels, the rows that have one, and notes on them.

    `features` counts the columns to learn from, and `weightless` the labels removed for a weight of 0.
    """
    if pa.types.is_timestamp(column.type):
        raise DataError(
            f"The target {quote(name)} holds dates. If they are classes, upload it with the type category."
        )
    if not features:
        raise DataError(f"No column is left to learn from, besides the target {quote(name)}.")
    column, notes = as_classes(column)
    if column.null_count == len(column):
        raise DataError(f"The target {quote(name)} is empty in every row. Choose another target.")
    left_out = {"no label": column.null_count - weightless, "a weight of 0": weightless}
    notes[:0] = [
        f"Rows with {why}, which training leaves out: {count:,}." for why, count in left_out.items() if count
    ]
    classes = column.unique().drop_null().sort()
    labels = pc.index_in(column.drop_null(), classes).to_numpy()
    _check_classes(name, classes, np.bincount(labels))
    return (
        Supervision.of(labels, np.array(classes.to_pylist(), object)),
        np.flatnonzero(column.is_valid()),
        notes,
    )


def _sortable(column: pa.ChunkedArray) -> Floats | Ints:
    return as_floats(column) if is_quantity(column) else Tally.of(column).indices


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
