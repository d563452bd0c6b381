"""A schema says for each column its type and how it is written. Every table is parsed by one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, TypeAdapter

from core.arrays import Floats
from core.errors import DataError, listing, quote
from core.tables.cells import categories
from core.tables.cells.dates import DateFormat
from core.tables.cells.decimals import DecimalMarks, Numbers
from core.tables.cells.numbers import NumberFormat
from core.tables.cells.parsed import Parsed
from core.tables.cells.plain import plain_columns
from core.tables.cells.tally import Tally
from core.tables.cells.times import TimeFormat
from core.tables.raw import RawTable
from core.tables.threads import for_columns

ColumnType = Literal["number", "category", "date", "text", "ignored"]
Format = Annotated[NumberFormat | DateFormat | TimeFormat, Field(discriminator="kind")]

TEXT = {b"type": b"text"}
"""The metadata of a column of text in a typed table."""
FORMATS: TypeAdapter[Format] = TypeAdapter(Format)
_FAULTS = {
    "number": ("is not a number", "Write one, or leave the cell empty or null."),
    "date": ("is not a date in the years 1 to 9999", "Write YYYY-MM-DD, or leave the cell empty or null."),
    "time": ("is not a time", "Write H:MM:SS, or leave the cell empty or null."),
}


@dataclass
class ColumnSchema:
    name: str
    type: ColumnType
    format: Format | None = None
    """How a number or a date is written."""
    reason: str | None = None
    """Why it is ignored."""
    is_id: bool = False
    """Whether it names the rows, and so is carried into outputs."""


def read_values(raw: RawTable, formats: Mapping[str, Format]) -> dict[str, Floats]:
    """The columns as numbers or seconds, with NaN for a missing value. Any other cell is refused."""
    return {name: checked(raw, name, parsed) for name, parsed in parse(raw, formats).items()}


def parse(
    raw: RawTable, formats: Mapping[str, Format], plain: Mapping[str, Floats] | None = None
) -> dict[str, Parsed]:
    """`plain` is the result of `plain_columns`, if that is at hand."""
    if plain is None:
        plain = plain_columns(
            {name: raw.columns[name] for name, each in formats.items() if each.kind == "number"}
        )

    def scan(name: str) -> Numbers | Parsed:
        format, cells = formats[name], raw.columns[name]
        if isinstance(format, NumberFormat):
            return Numbers(cells, format, plain.get(name))
        return (
            format.parse(cells, raw.options.day_first)
            if isinstance(format, DateFormat)
            else format.parse(cells)
        )

    def finish(name: str) -> Parsed:
        if isinstance(column := scanned[name], Parsed):
            return column
        parsed = marks.parse(column)
        if raw.file_format == "workbook" and "%" in column.format.units and column.lacks_units(parsed.values):
            raise DataError(
                f"Column {quote(name)}: the model reads 80% as 80, and a workbook may hold it as 0.8. "
                "Save the sheet as CSV."
            )
        return parsed

    scanned = dict(zip(formats, for_columns(raw.rows, scan, formats), strict=True))
    marks = DecimalMarks([each for each in scanned.values() if isinstance(each, Numbers)], raw.options)
    return dict(zip(formats, for_columns(raw.rows, finish, formats), strict=True))


def checked(raw: RawTable, name: str, parsed: Parsed, advice: str = "") -> Floats:
    """`advice` is added to the refusal of an unreadable cell."""
    gaps = getattr(parsed.format, "gaps", "marks")
    if parsed.unreadable.size and gaps != "anything":
        problem, remedy = _FAULTS[parsed.format.kind]
        raise raw.cell_error(parsed.unreadable[0], name, problem, f"{remedy} {advice}".strip())
    if parsed.doubt:
        raise raw.cell_error(parsed.doubt[0], name, *parsed.doubt[1:])
    if not (is_infinite := np.isinf(parsed.values)).any():
        return parsed.values
    if gaps == "marks":
        raise raw.cell_error(int(is_infinite.argmax()), name, "is not a finite number", _FAULTS["number"][1])
    return np.where(is_infinite, np.nan, parsed.values)


def read_categories(written: Tally) -> tuple[Tally, list[str]]:
    """Each cell in the commonest spelling of its category, and a note on what was merged."""
    tidy = list(map(categories.tidy, written.texts))
    merged = categories.merge_spellings(zip(tidy, written.counts.tolist(), strict=True))
    changed = {text: merged[text] for text in tidy if merged[text] != text}
    notes = (
        [
            f"has other spellings of its categories: {listing(list(changed), 5)}, "
            f"read as {listing(list(changed.values()), 5)}."
        ]
        if changed
        else []
    )
    return written.respelt([merged[text] for text in tidy]), notes


def typed_table(raw: RawTable, schema: Iterable[ColumnSchema]) -> pa.Table:
    """An ignored column stays as it was written."""
    columns = list(schema)
    values = read_values(raw, {each.name: each.format for each in columns if each.format and not each.reason})

    def typed(column: ColumnSchema) -> pa.ChunkedArray:
        if column.name in values:
            return as_column(values.pop(column.name), column.type)
        cells = raw.columns[column.name]
        return (
            read_categories(Tally.of(cells))[0].as_column()
            if column.type == "category"
            else cells.cast(pa.string())
            if column.type == "text"
            else cells
        )

    arrays = for_columns(raw.rows, typed, columns)
    fields = [
        pa.field(
            each.name,
            array.type,
            metadata=TEXT
            if each.type == "text"
            else each.format and {"format": FORMATS.dump_json(each.format)},
        )
        for each, array in zip(columns, arrays, strict=True)
    ]
    return pa.table(arrays, schema=pa.schema(fields))


def format_of(field: pa.Field) -> Format | None:
    """How a column of a typed table was written. A model keeps it, and expects the same again."""
    return FORMATS.validate_json(field.metadata[b"format"]) if b"format" in (field.metadata or {}) else None


def is_text(field: pa.Field) -> bool:
    """Whether a typed table's column of strings holds text, and not categories."""
    return (field.metadata or {}) == TEXT


def as_column(values: Floats, type: ColumnType) -> pa.ChunkedArray:
    numbers = pa.chunked_array(
        [pa.array(np.round(values * 1e6) if type == "date" else values, from_pandas=True)]
    )
    return numbers.cast(pa.int64(), safe=False).cast(pa.timestamp("us")) if type == "date" else numbers
