"""Find a column that gives the target away."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Ints
from core.tables.columns import as_floats

_SAMPLE = 4000
"""A leak shows in any sample, and each column is sorted."""
_LEAST_EXPECTED = 12
"""Changes of label that chance would give. With fewer, a column could show none by luck."""
_LEAK = 0.02
"""The most disagreement that counts as a leak, as a share of what chance would give."""


def leaking_columns(features: pa.Table, labels: Ints) -> list[str]:
    """Columns in whose order a row almost always has the label of the next."""
    sample = np.random.default_rng(0).choice(len(labels), min(len(labels), _SAMPLE), replace=False)
    features, labels = features.take(sample), labels[sample]
    shares = np.bincount(labels) / len(labels)

    def leaks(column: pa.ChunkedArray) -> bool:
        is_category = pa.types.is_string(column.type) or pa.types.is_boolean(column.type)
        values = pc.index_in(column, column.unique()).to_numpy() if is_category else as_floats(column)
        order = values.argsort(kind="stable")
        changes = np.diff(labels[order]) != 0
        if is_category:
            changes = changes[np.diff(values[order]) == 0]
        # Even a perfect number column changes label once between each class and the next.
        surprises = changes.sum() - (0 if is_category else np.count_nonzero(shares) - 1)
        expected = len(changes) * (1 - shares @ shares)
        return bool(
            expected >= _LEAST_EXPECTED and len(changes) > len(labels) / 2 and surprises <= _LEAK * expected
        )

    return [
        name for name, column in zip(features.column_names, features.columns, strict=True) if leaks(column)
    ]
