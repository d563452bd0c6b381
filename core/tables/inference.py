"""Give each column of a table its type and its format, once, and say what a user would not expect."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from core.arrays import Floats
from core.errors import DataError, listing, quote
from core.tables import guessing, identifiers
from core.tables.cells.dates import DateFormat, from_serial, may_be_serials
from core.tables.cells.missing import MISSING_MARKS, trimmed
from core.tables.cells.numbers import NumberFormat
from core.tables.cells.parsed import Parsed
from core.tables.cells.plain import plain_columns
from core.tables.cells.tally import Tally
from core.tables.columns import as_floats, is_numeric
from core.tables.labels import read_labels
from core.tables.raw import RawTable
from core.tables.schema import (
    ColumnSchema,
    ColumnType,
    Format,
    checked,
    parse,
    read_categories,
)
from core.tables.threads import for_columns

_FEW_VALUES = 20
_ASKED = "The upload asked for it to be ignored."


@dataclass
class InferredColumn:
    schema: ColumnSchema
    values: Floats | Tally | pa.ChunkedArray
    """Numbers or seconds, if it has a format. Otherwise its categories, or the target's labels."""
    notes: list[str] = field(default_factory=list)


def infer(raw: RawTable, target: str | None, types: Mapping[str, ColumnType]) -> list[InferredColumn]:
    """`types` are the user's, which are followed or refused."""
    features = [name for name in raw.columns if name != target or types.get(name) in ("number", "date")]
    plain = plain_columns({name: raw.columns[name] for name in features})
    guesses = for_columns(
        raw.rows, lambda name: _format_for(raw, name, types.get(name), plain.get(name)), features
    )
    parsed = parse(raw, {name: each for name, each in zip(features, guesses, strict=True) if each}, plain)

    def infer_column(name: str) -> InferredColumn:
        cells, asked = raw.columns[name], types.get(name)
        if name in parsed:
            column = _quantities(raw, name, parsed.pop(name), asked)
        else:
            column = _labels(raw, name, asked) if name == target else _categories(name, cells, asked)
        if asked == "ignored":
            column.schema.reason = _ASKED
        return column

    columns = for_columns(raw.rows, infer_column, raw.columns)
    _keep_the_last_features([each for each in columns if each.schema.name != target])
    return _set_aside(columns)


def as_written(raw: RawTable) -> list[InferredColumn]:
    """For a table that only a model will read. It is left as text, and only its identifiers are found."""
    columns = [_categories(name, cells, None) for name, cells in raw.columns.items()]
    for schema in (each.schema for each in columns):
        # Any measurement is words that never repeat, when it is left as text.
        is_named, cells = identifiers.is_named_like_id(schema.name), raw.columns[schema.name]
        if schema.reason == identifiers.IDENTIFIER and not is_named and guessing.guess_format(cells):
            numbers = parse(raw, {schema.name: NumberFormat()})[schema.name].values
            schema.reason = (
                identifiers.IDENTIFIER if identifiers.is_counter(numbers[~np.isnan(numbers)]) else None
            )
    return _set_aside(columns)


def warnings_of(columns: list[InferredColumn]) -> list[str]:
    """Every value that was changed, and every column that was set aside."""
    found, set_aside = [], dict[str, list[str]]()
    for column in columns:
        found += [f"Column {quote(column.schema.name)} {note}" for note in column.notes]
        if reason := column.schema.reason:
            set_aside.setdefault(reason, []).append(column.schema.name)
    return found + [
        f"Column {listing(names, len(names))} is ignored. {reason}"
        if len(names) == 1
        else f"Columns {listing(names, len(names))} are ignored. Of each: {reason}"
        for reason, names in set_aside.items()
    ]


def _format_for(raw: RawTable, name: str, asked: ColumnType | None, plain: Floats | None) -> Format | None:
    cells, declared = raw.columns[name], raw.declared.get(name, "")
    if asked in ("category", "text", "ignored") or (declared == "category" and not asked):
        return None
    if asked == "date" or (declared and not asked):
        return DateFormat("" if declared == "category" else declared, has_serials=plain is not None)
    if asked == "number":
        return guessing.guess_number_format(guessing.sample_of(cells)) or NumberFormat()
    return guessing.guess_format(cells, plain)


def _quantities(raw: RawTable, name: str, parsed: Parsed, asked: ColumnType | None) -> InferredColumn:
    cells, format, lost = raw.columns[name], parsed.format, parsed.unreadable
    is_number = isinstance(format, NumberFormat)
    if (
        lost.size
        and not asked
        and (identifiers.is_named_like_id(name) or (is_number and not _are_strays(cells, parsed)))
    ):
        column = _categories(name, cells, None)
        if len(cells.unique()) > _FEW_VALUES:
            column.notes.append(
                f"is mostly numbers, but is not read as numbers, for cells such as {quote(cells[lost[0]])}."
            )
        return column
    if is_number:
        parsed.format = _learned(raw, name, parsed, is_lenient=bool(asked))
    advice = f'Or upload with types={{{quote(name)}: "category"}}'
    values = checked(
        raw, name, parsed, f'{advice}, or "number" to read it as missing.' if is_number else f"{advice}."
    )
    if asked and np.isnan(values).all():
        raise DataError(
            f"Column {quote(name)} cannot have the type {quote(asked)}: none of its cells is one."
        )
    schema = ColumnSchema(name, "date" if format.kind == "date" else "number", parsed.format)
    if not asked:
        is_bare = is_number and not format.units
        schema.reason = identifiers.reason_against_numbers(name, values, is_bare=is_bare)
        schema.is_id = (
            is_bare and identifiers.is_named_like_id(name) and identifiers.is_whole(values[~np.isnan(values)])
        )
    return InferredColumn(schema, values, parsed.notes)


def _learned(raw: RawTable, name: str, parsed: Parsed, *, is_lenient: bool) -> NumberFormat:
    """The format with all that the column turned out to need, each of which is noted."""
    format: NumberFormat = parsed.format
    values, lost = parsed.values, np.isinf(parsed.values).nonzero()[0]
    if is_lenient and parsed.unreadable.size:
        format, lost = replace(format, gaps="anything"), np.union1d(lost, parsed.unreadable)
    elif lost.size:
        format = replace(format, gaps="infinity")
    if lost.size:
        parsed.notes.append(
            f"has cells such as {quote(raw.columns[name][lost[0]])}, read as missing: {lost.size:,}."
        )
    if format.units or format.has_magnitudes:
        row = int(np.isfinite(values).argmax())
        parsed.notes.append(f"is read as numbers: {quote(raw.columns[name][row])} is {values[row]:.15g}.")
    elif len(values) >= _FEW_VALUES and may_be_serials(values):
        first = np.fmin.reduce(values)
        parsed.notes.append(
            f"is read as numbers. If it holds a spreadsheet's dates, where {first:.15g} is "
            f'{from_serial(first)[:10]}, give it the type "date".'
        )
    is_flag = not abs(values[0]) > 1 and ((values == 0) | (values == 1) | np.isnan(values)).all()
    return replace(format, is_flag=True) if is_flag else format


def _are_strays(cells: pa.ChunkedArray, parsed: Parsed) -> bool:
    """True for a few words among numbers, and false for categories such as 2, 3, 4 and "more"."""
    words, numbers = cells.take(parsed.unreadable), np.count_nonzero(~np.isnan(parsed.values))
    if len(words) == 1 or len(words) <= 0.02 * (len(words) + numbers):
        return True
    return len(words.unique()) <= 3 and len(cells.unique()) > _FEW_VALUES


def _categories(name: str, cells: pa.ChunkedArray, asked: ColumnType | None) -> InferredColumn:
    schema, written = ColumnSchema(name, "category"), Tally.of(cells)
    texts = written.respelt(["" if each in MISSING_MARKS else each for each in map(str.strip, written.texts)])
    if asked in ("category", "text") and not texts.texts:
        raise DataError(f"Column {quote(name)} cannot have the type {quote(asked)}: it is empty.")
    if not asked:
        schema.reason = identifiers.reason_against_texts(name, texts)
        schema.is_id = identifiers.is_named_like_id(name)
    if asked == "text" or (not asked and identifiers.is_text(texts)):
        schema.type = "text"
    if schema.reason or asked == "ignored" or schema.type == "text":
        return InferredColumn(schema, texts)
    return InferredColumn(schema, *read_categories(texts))


def _labels(raw: RawTable, name: str, asked: ColumnType | None) -> InferredColumn:
    labels = trimmed(raw.columns[name]) if asked else read_labels(raw, name)
    if pa.types.is_timestamp(labels.type):
        return InferredColumn(ColumnSchema(name, "date", DateFormat()), as_floats(labels))
    if is_numeric(labels):
        # Should another column become the target, this one is read as a feature.
        return InferredColumn(ColumnSchema(name, "number", NumberFormat(gaps="infinity")), labels)
    return InferredColumn(ColumnSchema(name, "category"), labels)


def _set_aside(columns: list[InferredColumn]) -> list[InferredColumn]:
    for schema in (each.schema for each in columns if each.schema.reason):
        schema.type, schema.is_id = "ignored", schema.is_id or schema.reason == identifiers.IDENTIFIER
    return columns


def _keep_the_last_features(columns: list[InferredColumn]) -> None:
    """A column that only looks like an identifier is a feature after all, if the table has no other."""
    if all(each.schema.reason for each in columns):
        for schema in (each.schema for each in columns):
            if schema.reason == identifiers.IDENTIFIER and not schema.is_id:
                schema.reason = None
