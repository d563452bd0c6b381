"""Convert a column whose type is known to numbers or to dates."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidError
from app.reading.decimals import DecimalMarks
from app.reading.sheet import SAMPLE_ROWS
from core.errors import quote
from core.tables import numbers
from core.tables.cells import MISSING_MARKS, cell_error
from core.tables.columns import as_floats, is_numeric
from core.tables.dates import as_seconds

_NO_VALUE = pa.array(
    [*MISSING_MARKS, "None", "none", "na", "-", ".", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "NaT"]
)
_MOMENT = pa.timestamp("us")
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_800


@dataclass
class Converted:
    values: pa.ChunkedArray
    notes: list[str] = field(default_factory=list)
    writing: dict[str, str] = field(default_factory=dict)
    """See `core.encoding.features.WRITING`."""


def to_numbers(
    name: str,
    cells: pa.ChunkedArray,
    marks: DecimalMarks,
    *,
    unit: str | None = None,
    usual_mark: str = "",
    forgiving: bool = False,
) -> Converted:
    """Cells may carry `unit` or, if that is None, any that all share. `forgiving` nulls a word."""
    if is_numeric(cells):
        return Converted(in_range(name, cells))
    if pa.types.is_boolean(cells.type):
        return Converted(cells.cast(pa.int64()))
    if pa.types.is_string(cells.type) and (plain := marks.read_plain(cells, usual_mark)) is not None:
        return Converted(in_range(name, plain))

    texts = filled(trimmed(cells))
    unit = numbers.unit_of(texts) if unit is None else unit
    bare = numbers.without_unit(texts, unit)
    mark = marks.of_column(name, bare, usual_mark)
    converted = Converted(in_range(name, numbers.parse(bare, mark)), [], {"unit": unit, "decimal": mark})
    if lost := converted.values.null_count - texts.null_count:
        row = pc.index(pc.and_(converted.values.is_null(), texts.is_valid()), True).as_py()
        if not forgiving:
            raise cell_error(
                row,
                name,
                f"{quote(texts[row])} is not a number. Mend or empty the cell, or remove the row. To train, "
                f'set types={{{quote(name)}: "number"}} to read such cells as missing, or "category".',
            )
        converted.notes = [
            f"Column {quote(name)}: {lost:,} cells such as {quote(texts[row])} are read as missing."
        ]
    return converted


def to_dates(
    name: str, cells: pa.ChunkedArray, day_first: bool | None, *, usual_order: bool | None = None
) -> Converted:
    """`usual_order` is a model's own `day_first`, for a column that can be read both ways."""
    if pa.types.is_timestamp(cells.type):
        return Converted(in_range(name, cells))
    texts = filled(trimmed(cells))
    with suppress(pa.ArrowInvalid):
        texts[:SAMPLE_ROWS].cast(_MOMENT)
        return Converted(in_range(name, texts.cast(_MOMENT)), [], _writing(day_first))

    distinct = texts.unique()
    readings = _readings(name, texts, distinct, [True, False] if day_first is None else [day_first])
    if usual_order in readings:
        readings = {order: seconds for order, seconds in readings.items() if order == usual_order}
    (order, seconds), *others = readings.items()
    if others and (differs := np.nan_to_num(seconds) != np.nan_to_num(others[0][1])).any():
        raise InvalidError(
            f"Column {quote(name)}: {quote(distinct[differs.argmax()])} may have the day or the month first. "
            "Set day_first=true or day_first=false."
        )
    micros = pa.array(np.round(np.array(seconds) * 1e6), from_pandas=True).cast(pa.int64(), safe=False)
    moments = micros.cast(_MOMENT).take(pc.index_in(texts, distinct))
    converted = Converted(in_range(name, moments), [], _writing(None if others else order))

    latest = int(np.argmax(np.nan_to_num(seconds, nan=-np.inf)))
    if seconds[latest] > time.time() and not re.search("[0-9]{4}", distinct[latest].as_py()):
        converted.notes = [
            f"Column {quote(name)}: {quote(distinct[latest])} is read as in the future. "
            "If not, write years in full."
        ]
    return converted


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """As text, with null for a blank. Marks such as NA stay, since one may be a class."""
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def filled(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """With null for whatever stands for no number or no date."""
    return pc.if_else(pc.is_in(texts, _NO_VALUE), None, texts)


def in_range(name: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """With NaN as null. Infinity is refused, and so is a date that Python cannot hold."""
    if pa.types.is_timestamp(values.type):
        seconds = as_floats(values)
        if (is_outside := (seconds < _FIRST_SECOND) | (seconds >= _LAST_SECOND)).any():
            problem = "the date is outside the years 1 to 9999. Mend or empty the cell."
            raise cell_error(int(is_outside.argmax()), name, problem)
    if not pa.types.is_floating(values.type):
        return values
    values = values.cast(pa.float64())
    if pc.all(pc.is_finite(values), min_count=0).as_py():
        return values
    if (row := pc.index(pc.is_inf(values), True).as_py()) >= 0:
        problem = f"{quote(values[row])} is not a finite number. Write one, or empty the cell."
        raise cell_error(row, name, problem)
    return pc.if_else(pc.is_nan(values), None, values)


def _readings(
    name: str, texts: pa.ChunkedArray, distinct: pa.Array, orders: list[bool]
) -> dict[bool, list[float]]:
    """The distinct texts as seconds, in each order of day and month that fits them all."""
    attempts: dict[bool, list[float]] = {order: [] for order in orders}
    for order, seconds in attempts.items():
        with suppress(ValueError):
            for text in distinct.to_pylist():
                seconds.append(as_seconds(text, order))
    if readings := {order: seconds for order, seconds in attempts.items() if len(seconds) == len(distinct)}:
        return readings
    odd = distinct[max(map(len, attempts.values()))]
    raise cell_error(
        pc.index(texts, odd).as_py(),
        name,
        f"{quote(odd)} is not a date like the others. Mend or empty the cell, or upload with "
        f'types={{{quote(name)}: "category"}}.',
    )


def _writing(day_first: bool | None) -> dict[str, str]:
    return {} if day_first is None else {"day_first": str(day_first).lower()}
