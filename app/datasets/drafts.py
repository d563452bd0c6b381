"""A table on its way to being a revision. Whatever is done to its rows, each keeps the values that it had.

How a cell is read can depend on the rest of its file: 03/04/2024 is in April if another row has 25/04/2024.
So the numbers and dates are read before any row is dropped or added, and are checked afterwards.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from app.errors import InvalidError
from core.arrays import Floats, Mask
from core.errors import DataError, listing, quote
from core.tables import inference
from core.tables.cells.missing import filled
from core.tables.cells.numbers import NumberFormat
from core.tables.columns import as_floats, is_numeric
from core.tables.inference import InferredColumn
from core.tables.raw import RawTable
from core.tables.schema import ColumnSchema, ColumnType, Format, as_column, read_values


@dataclass(frozen=True)
class Draft:
    raw: RawTable
    formats: dict[str, Format]
    """Of the columns of numbers and dates, whose values must be kept."""
    values: dict[str, Floats]

    @classmethod
    def of(cls, raw: RawTable, formats: dict[str, Format]) -> Self:
        return cls(raw, formats, read_values(raw, formats))

    def take(self, rows: Mask) -> Self:
        raw = replace(
            self.raw,
            columns={name: cells.filter(rows) for name, cells in self.raw.columns.items()},
            lines=None if self.raw.lines is None else self.raw.lines[rows],
        )
        return replace(self, raw=raw, values={name: each[rows] for name, each in self.values.items()})

    def settled(
        self, target: str | None, types: Mapping[str, ColumnType]
    ) -> tuple[RawTable, list[InferredColumn]]:
        """The cells to store, and their columns. They stay as written unless that would change a value."""
        with suppress(DataError):
            columns = inference.infer(self.raw, target, types)
            if all(map(self._has_its_values, columns)):
                return self.raw, self._with_formats(self.raw, columns)
        # A workbook's 0.8 is refused where 80% was taught, but these values have been read already.
        file_format = "" if self.raw.file_format == "workbook" else self.raw.file_format
        typed = {name: _typed(values, self.formats[name]) for name, values in self.values.items()}
        raw = replace(self.raw, columns=self.raw.columns | typed, file_format=file_format)
        return raw, self._with_formats(raw, inference.infer(raw, target, types))

    def _has_its_values(self, column: InferredColumn) -> bool:
        if (expected := self.values.get(column.schema.name)) is None:
            return True
        found = column.values
        if isinstance(found, pa.ChunkedArray) and is_numeric(found):
            found = as_floats(found)
        return isinstance(found, np.ndarray) and np.array_equal(found, expected, equal_nan=True)

    def _with_formats(self, raw: RawTable, columns: list[InferredColumn]) -> list[InferredColumn]:
        """Cells that are no longer text cannot show how they were written, which a model needs to know."""
        for schema in (each.schema for each in columns if each.schema.format):
            if schema.name in self.formats and not pa.types.is_string(raw.columns[schema.name].type):
                schema.format = self.formats[schema.name]
        return columns


def joined(
    raw: RawTable, schema: Mapping[str, ColumnSchema], more: RawTable, its_schema: Mapping[str, ColumnSchema]
) -> Draft:
    """The rows of `raw` and then those of `more`, each read as its own file was written."""
    _check_same_columns(list(raw.columns), list(more.columns))
    ours, theirs = dict[str, Format](), dict[str, Format]()
    for name, column in schema.items():
        other = its_schema[name]
        if format := _shared_format(column, raw.columns[name], other, more.columns[name]):
            ours[name], theirs[name] = format, _own_format(name, format, other.format)
    first, second = read_values(raw, ours), read_values(more, theirs)
    values = {name: np.concatenate([first[name], second[name]]) for name in ours}
    columns = {
        name: _typed(values[name], ours[name])
        if name in ours and cells.type != more.columns[name].type
        else _joined_cells(cells, more.columns[name])
        for name, cells in raw.columns.items()
    }
    lines = None if raw.lines is None or more.lines is None else np.concatenate([raw.lines, more.lines])
    return Draft(replace(raw, columns=columns, lines=lines), ours, values)


def _check_same_columns(ours: list[str], theirs: list[str]) -> None:
    faults = [
        f"{verb} {listing([name for name in names if name in odd])}"
        for verb, names, others in (("lacks", ours, theirs), ("also has", theirs, ours))
        if (odd := set(names) - set(others))
    ]
    if faults:
        raise InvalidError(f"It {' and '.join(faults)}. Both need the same columns, in any order.")


def _shared_format(
    column: ColumnSchema, cells: pa.ChunkedArray, other: ColumnSchema, its_cells: pa.ChunkedArray
) -> Format | None:
    """None for a column that is joined as it was written."""
    if column.is_id or not column.reason:
        return None if column.is_id else column.format
    # A column that is constant or empty in one file, such as a snapshot's date, may be a feature of both.
    formats = [
        each.format for each, part in ((column, cells), (other, its_cells)) if len(filled(part).drop_null())
    ]
    return formats[0] if len(set(map(type, formats))) == 1 else None


def _own_format(name: str, format: Format, own: Format | None) -> Format:
    """How the appended column is read: as at its upload, if that found the same kind of value."""
    if own is None or own.kind != format.kind:
        return format
    if not isinstance(own, NumberFormat) or not isinstance(format, NumberFormat):
        return own
    if not set(own.units) <= set(format.units):
        raise InvalidError(
            f"Its column {quote(name)} is in {listing(list(own.units))}, and this dataset's is in "
            f"{listing(list(format.units)) or 'no unit'}. Write both in one unit."
        )
    return replace(own, units=format.units)


def _joined_cells(first: pa.ChunkedArray, second: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_boolean(first.type):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            second = second.cast(pa.string()).cast(first.type)
    kind = first.type if first.type == second.type else pa.string()
    return pa.chunked_array([*first.cast(kind).chunks, *second.cast(kind).chunks], kind)


def _typed(values: Floats, format: Format) -> pa.ChunkedArray:
    return as_column(values, "date" if format.kind == "date" else "number")
