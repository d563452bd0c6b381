"""Rows as a Python program holds them, as the encoder's codes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.errors import DataError, listing
from core.tables import frames
from core.tables.raw import check_columns


def read_codes(encoder: Encoder, data: Any, names: list[str]) -> Floats:
    """From a frame, a matrix, or a list of dicts or of lists.

    `names` are the columns of rows that do not name theirs. They may include some that the model ignores.
    """
    if frames.is_frame(data):
        table = frames.arrow_of(data)
        if not frames.has_names(data):
            _check_width(table.num_columns, names)
            table = table.rename_columns(names)
        raw = frames.read_frame(table)
        check_columns(encoder.names, list(raw.columns))
        return encoder.read(raw)
    if hasattr(data, "__array__"):
        data = np.asarray(data)
        if data.ndim == 2 and data.dtype.kind in "biuf":
            _check_width(data.shape[1], names)
            return encoder.read_matrix(
                data if names == encoder.names else data[:, np.isin(names, encoder.names)]
            )
    if not _is_list(data):
        raise DataError("Give a data frame, a matrix or a list of rows. One row needs a list around it.")
    return encoder.read_rows([_named_cells(row, names) for row in data])


def _named_cells(row: Any, names: list[str]) -> dict[str, Any]:
    if hasattr(row, "items"):
        return {str(name): frames.plain_cell(cell) for name, cell in row.items()}
    if not _is_list(row):
        raise DataError("Each row must be a dict or a list of values. One row needs a list around it.")
    cells = list(map(frames.plain_cell, row))
    _check_width(len(cells), names)
    return dict(zip(names, cells, strict=True))


def _is_list(value: object) -> bool:
    is_scalar = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not (is_scalar or isinstance(value, Mapping))


def _check_width(width: int, names: list[str]) -> None:
    if width != len(names):
        raise DataError(
            f"A row has {width} values, and the model needs {len(names)}. "
            f"Name the columns, or give them in this order: {listing(names)}."
        )
