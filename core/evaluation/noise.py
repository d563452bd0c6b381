"""Spoil training rows on purpose, to see how much a model loses."""

from typing import Literal

import numpy as np
import pyarrow as pa

from core.arrays import Ints
from core.tables.columns import is_numeric

NoiseKind = Literal["labels", "outliers", "gaussian"]

_OUTLYING_DEVIATIONS = 5
"""Far enough that a moved row seldom lands among the others."""


def add_noise(
    kind: NoiseKind, level: float, features: pa.Table, labels: Ints, rng: np.random.Generator
) -> tuple[pa.Table, Ints]:
    """`labels` moves a share `level` of the rows to another class, and `outliers` moves that share by five
    standard deviations in every number column. `gaussian` moves every number by `level` deviations.
    """
    is_chosen = rng.permutation(len(labels)) < round(level * len(labels))
    if kind == "labels":
        classes = labels.max() + 1
        return features, (labels + is_chosen * rng.integers(1, classes, len(labels))) % classes
    deviations = _OUTLYING_DEVIATIONS * is_chosen if kind == "outliers" else np.full(len(labels), level)

    def shake(column: pa.ChunkedArray) -> pa.Array:
        values = column.cast(pa.float64(), safe=False).to_numpy()
        shaken = values + np.nanstd(values) * deviations * rng.normal(size=len(values))
        return pa.array(shaken, mask=np.isnan(values))

    columns = [
        shake(each) if is_numeric(each) and each.null_count < len(each) else each for each in features.columns
    ]
    # The fields' metadata tells text from categories.
    fields = [field.with_type(each.type) for field, each in zip(features.schema, columns, strict=True)]
    return pa.table(columns, schema=pa.schema(fields)), labels
