"""A typed column as numbers."""

import pyarrow as pa

from core.arrays import Floats


def is_numeric(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def is_quantity(column: pa.ChunkedArray) -> bool:
    """Whether `as_floats` can read it."""
    return is_numeric(column) or bool(pa.types.is_timestamp(column.type))


def as_floats(column: pa.ChunkedArray) -> Floats:
    """Numbers as they are and dates as seconds, with NaN for null."""
    if pa.types.is_timestamp(column.type):
        return as_floats(column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())) / 1e6
    floats: Floats = column.cast(pa.float64(), safe=False).to_numpy()
    return floats
