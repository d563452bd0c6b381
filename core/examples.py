"""Split a table into features and labels, and refuse a target that does not hold classes."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Ints
from core.encoding import is_numeric
from core.errors import DataError, quote, unknown

Label = bool | int | float | str

MOST_CLASSES = 1000
_FEW_CLASSES = 20


@dataclass(frozen=True)
class Examples:
    features: pa.Table
    labels: Ints
    """Each row's place in `classes`."""
    classes: list[Label]
    unlabelled: int
    """How many rows were left out for having no label."""


def examples_of(table: pa.Table, target: str, exclude: Collection[str] = ()) -> Examples:
    for name in (target, *exclude):
        if name not in table.column_names:
            raise DataError(unknown("column", name, table.column_names))
    labelled = table.filter(table[target].is_valid()) if table[target].null_count else table
    features = labelled.drop_columns(list({target, *exclude}))
    if not features.num_columns:
        raise DataError(f"No column is left to learn from, besides the target {quote(target)}.")
    if not labelled.num_rows:
        raise DataError(f"The target {quote(target)} is empty in every row. Choose another target.")
    classes = labelled[target].unique().sort()
    labels = pc.index_in(labelled[target], classes).to_numpy()
    _check_classes(target, classes, np.bincount(labels))
    return Examples(features, labels, classes.to_pylist(), len(table) - len(labelled))


def _check_classes(target: str, classes: pa.Array, counts: Ints) -> None:
    described = f"It has {len(counts):,} different values in {counts.sum():,} rows."
    if len(counts) == 1:
        raise DataError(
            f"The target {quote(target)} has only one class, {quote(classes[0])}. Two or more are needed."
        )
    is_many, is_mostly_unique = len(counts) > _FEW_CLASSES, len(counts) > counts.sum() / 2
    if is_numeric(classes):
        has_fractions = (classes.to_numpy() % 1).any()
        has_thin_tail = (counts == 1).mean() >= 0.1 or len(counts) > MOST_CLASSES
        if (has_fractions and (is_many or is_mostly_unique)) or (is_many and has_thin_tail):
            raise DataError(
                f"The target {quote(target)} is continuous, not a set of classes. {described} Choose another "
                "target or group its values. If they are classes, upload it with the type category."
            )
    if len(counts) > MOST_CLASSES:
        raise DataError(f"The target {quote(target)} may have at most {MOST_CLASSES:,} classes. {described}")
    if counts.max() == 1 or (is_many and is_mostly_unique):
        raise DataError(
            f"The target {quote(target)} has too few rows in each class to learn from. {described} "
            "Add rows, or choose another target."
        )
