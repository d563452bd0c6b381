"""A data frame as a raw table. Its columns are read as those of an uploaded Arrow file are."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from core.errors import DataError
from core.tables import inference
from core.tables.columns import is_numeric
from core.tables.formats.columnar import raw_table_of
from core.tables.raw import RawTable, column_of
from core.tables.schema import ColumnType, typed_table


class _NoLimits:
    """A frame is the caller's own, and is in memory already."""

    def check_size(self, size: int, growth: int = 1) -> None: ...

    def check_counts(self, rows: int = 0, columns: int = 0) -> None: ...

    def check_shape(self, rows: int, columns: int) -> None: ...


def is_frame(data: object) -> bool:
    """Of pandas, or of any library that offers Arrow's C stream interface."""
    return (hasattr(data, "iloc") or hasattr(data, "__arrow_c_stream__")) and getattr(data, "ndim", 2) == 2


def has_names(frame: Any) -> bool:
    """pandas numbers the columns of a frame that was made from a matrix."""
    return not hasattr(frame, "iloc") or any(isinstance(name, str) for name in frame.columns)


def arrow_of(frame: Any) -> pa.Table:
    """A pandas index is not one of the columns."""
    try:
        if not hasattr(frame, "iloc"):
            return pa.table(frame)
        return pa.table([_column_of(each) for _, each in frame.items()], list(map(str, frame.columns)))
    except (pa.ArrowException, UnicodeError) as error:
        raise DataError(f"The data cannot be read as a table: {error}") from None


def read_frame(table: pa.Table) -> RawTable:
    return raw_table_of(table, table.schema, _NoLimits())


def features_of(raw: RawTable) -> tuple[pa.Table, list[str]]:
    """The typed columns to learn from, and the warnings that an upload would have given."""
    columns = inference.infer(raw, None, {})
    if all(each.schema.reason for each in columns):
        # A matrix of the same numbers would be taken, so a frame is too.
        numbers = [name for name, cells in raw.columns.items() if is_numeric(cells) and not cells.null_count]
        columns = inference.infer(raw, None, dict[str, ColumnType].fromkeys(numbers, "number"))
    warnings = raw.notes + inference.warnings_of(columns)
    if not (kept := [each.schema for each in columns if not each.schema.reason]):
        raise DataError(" ".join(["No column is left to learn from.", *warnings]))
    return typed_table(raw, kept), warnings


def plain_cell(cell: Any) -> Any:
    """A cell of NumPy's or pandas' as Python's own, with None for NaN, NaT and NA."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.char}8[us]")
    if isinstance(cell, np.generic | np.ndarray):
        cell = cell.tolist()
    if type(cell).__name__ == "NAType" or cell != cell:
        return None
    return cell.total_seconds() if isinstance(cell, timedelta) else cell


def _column_of(series: Any) -> pa.Array | pa.ChunkedArray:
    with suppress(pa.ArrowException, TypeError, OverflowError):
        return pa.array(series, from_pandas=True)
    # Arrow has no type for mixed cells, nor for sparse ones.
    return column_of(list(map(plain_cell, series)))
