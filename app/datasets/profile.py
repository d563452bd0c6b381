"""Describe a dataset's columns as training will see them."""

import heapq
import math
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from core.arrays import Floats
from core.tables.cells.tally import Tally
from core.tables.columns import as_floats, is_numeric
from core.tables.inference import InferredColumn

_SHOWN = 5
_PREVIEW_ROWS = 10
_EPOCH = datetime(1970, 1, 1)


def describe(column: InferredColumn) -> dict[str, Any]:
    """The fields of `schemas.Column`, as JSON holds them."""
    schema, values = column.schema, column.values
    if isinstance(values, pa.ChunkedArray):
        values = as_floats(values) if is_numeric(values) else Tally.of(values)
    found = (
        _of_categories(values) if isinstance(values, Tally) else _of_numbers(values, is_date=_is_date(column))
    )
    return vars(schema) | {"format": schema.format and vars(schema.format)} | found


def preview(columns: list[InferredColumn]) -> list[dict[str, Any]]:
    names = [each.schema.name for each in columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*map(_first_cells, columns), strict=True)]


def _first_cells(column: InferredColumn) -> list[Any]:
    if isinstance(values := column.values, Tally):
        return [None if at < 0 else values.texts[at][:500] for at in values.indices[:_PREVIEW_ROWS].tolist()]
    head = values[:_PREVIEW_ROWS]
    if isinstance(head, pa.ChunkedArray):
        return [cell[:500] if isinstance(cell, str) else cell for cell in head.to_pylist()]
    if _is_date(column):
        return [None if each != each else _moment(each).isoformat() for each in head.tolist()]
    return [
        None if each != each else int(each) if each.is_integer() and abs(each) < 2**53 else each
        for each in head.tolist()
    ]


def _is_date(column: InferredColumn) -> bool:
    return column.schema.format is not None and column.schema.format.kind == "date"


def _moment(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=min(seconds, 253_402_300_799))


def _of_numbers(values: Floats, *, is_date: bool) -> dict[str, Any]:
    # The minimum is NaN if any value is.
    present = values[~np.isnan(values)] if math.isnan(least := values.min()) else values
    if (missing := len(values) - len(present)) == len(values):
        return {"missing": missing}
    least, most = float(present.min() if missing else least), float(present.max())
    if is_date:
        return {
            "missing": missing,
            "min": f"{_moment(least).isoformat()}Z",
            "max": f"{_moment(most).isoformat()}Z",
        }
    # The sum of huge numbers would overflow.
    mean = present.sum() / len(present) if max(-least, most) < 1e300 else (present / len(present)).sum()
    return {"missing": missing, "min": least, "mean": float(mean), "max": most}


def _of_categories(tally: Tally) -> dict[str, Any]:
    frequent = heapq.nsmallest(_SHOWN, zip((-tally.counts).tolist(), tally.texts, strict=True))
    return {
        "missing": tally.missing,
        "distinct": len(tally.texts),
        "frequent": [{"value": text[:200], "rows": -count} for count, text in frequent],
    }
