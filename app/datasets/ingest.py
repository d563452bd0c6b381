"""Turn an uploaded file into a stored dataset. This runs in a process of its own."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import PureWindowsPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_jsonable_python

from app import blobs, database
from app.datasets import profile
from app.datasets.schemas import Column, Dataset, UploadOptions
from app.datasets.tables import SPELLINGS, DatasetRecord
from app.errors import InvalidError
from app.reading.columns import ColumnReader, Converted, trimmed
from app.reading.files import read_file
from app.reading.sheet import Sheet
from app.receiving import Upload
from app.schemas import LONGEST_NAME, RESERVED, validated
from app.settings import Settings
from core.errors import DataError, quote, unknown
from core.examples import examples_of
from core.features import MOST_LEVELS

_USUAL_TARGETS = ("class", "label", "target", "y")
_PREVIEW_ROWS = 10
_SAMPLE_ROWS = 1000


def ingest(upload: Upload, query: Mapping[str, object], settings: Settings) -> Dataset:
    sheet, filename, options = _read(upload, query, settings)
    _drop_blank_rows(sheet)
    if not sheet.rows:
        raise InvalidError("The file is empty: it has no rows of data.")
    for name in (options.target, *(options.types or ())):
        if name is not None and name not in sheet.columns:
            raise InvalidError(unknown("column", name, sheet.columns))
    target = options.target or _target_of(sheet)
    spelt = {name: trimmed(cells) for name, cells in sheet.columns.items() if _may_be_categories(cells)}
    table, columns = _typed(sheet, target, options)
    spelt = {
        name: cells
        for name, cells in spelt.items()
        if table[name].type != cells.type and name not in (options.types or ())
    }

    identity = database.new_id()
    dataset = DatasetRecord(
        id=identity,
        name=options.name or _name_of(filename) or f"dataset-{identity[:8]}",
        rows=table.num_rows,
        target=target,
        columns=[column.model_dump(mode="json") for column in columns],
        warnings=sheet.notes + _warnings(table, columns, target),
        preview=_preview(table),
    )
    pa.default_memory_pool().release_unused()
    stored = blobs.packed(table)
    with database.open_sessions(database.connect(settings)).begin() as db:
        db.add(dataset)
        blobs.write(db, identity, stored)
        blobs.write(db, identity, blobs.packed(pa.table(spelt)), SPELLINGS)
    return Dataset.model_validate(dataset)


def _read(
    upload: Upload, query: Mapping[str, object], settings: Settings
) -> tuple[Sheet, str, UploadOptions]:
    contents = upload.open()
    options = validated(UploadOptions, {**query, **contents.fields})
    return read_file(contents.data, options, settings), contents.filename, options


def _drop_blank_rows(sheet: Sheet) -> None:
    if sheet.blank_rows is not None and (count := pc.sum(sheet.blank_rows).as_py()):
        sheet.columns = {
            name: each.filter(pc.invert(sheet.blank_rows)) for name, each in sheet.columns.items()
        }
        sheet.notes.append(f"Blank rows were passed over: {count:,}.")


def _may_be_categories(cells: pa.ChunkedArray) -> bool:
    """Whether a model, or a target that is named later, may want the cells as text."""
    return bool(pa.types.is_string(cells.type) and len(cells[:_SAMPLE_ROWS].unique()) <= MOST_LEVELS)


def _target_of(sheet: Sheet) -> str | None:
    usual = [name for wanted in _USUAL_TARGETS for name in sheet.columns if name.lower() == wanted]
    return sheet.target or next(iter(usual), None if sheet.has_header else list(sheet.columns)[-1])


def _typed(sheet: Sheet, target: str | None, options: UploadOptions) -> tuple[pa.Table, list[Column]]:
    """Empties the sheet as it goes, so that text and numbers are not both held whole."""
    reader, names = ColumnReader(sheet, options), list(sheet.columns)

    def convert(name: str) -> tuple[Converted, Column]:
        cells, wanted = sheet.columns.pop(name), (options.types or {}).get(name)
        is_text_label = name == target and sheet.is_typed and pa.types.is_string(cells.type)
        if wanted == "number":
            converted = reader.numbers(name, cells, forgiving=True)
        elif wanted == "date":
            converted = reader.dates(name, cells)
        elif wanted or is_text_label or (name in sheet.categories and name != target):
            converted = Converted(trimmed(cells))
        else:
            converted = reader.infer(name, cells, is_target=name == target)
        column = profile.describe(name, converted.values)
        if wanted == "ignored":
            column.type, column.reason = "ignored", "The upload asked for it to be ignored."
        elif not wanted and name != target:
            column = profile.set_aside(column, converted.values, may_be_unnamed_id=name == "column_1")
        return converted, column

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        results = list(pool.map(convert, names))
    fields = [
        pa.field(name, each.values.type, metadata=each.writing)
        for name, (each, _) in zip(names, results, strict=True)
    ]
    sheet.notes += [note for each, _ in results for note in each.notes]
    return pa.table([each.values for each, _ in results], schema=pa.schema(fields)), [
        column for _, column in results
    ]


def _warnings(table: pa.Table, columns: list[Column], target: str | None) -> list[str]:
    warnings = [
        f"Column {quote(each.name)} has {each.distinct:,} categories. "
        f"A model tells the {MOST_LEVELS} most frequent apart."
        for each in columns
        if each.type == "category" and each.name != target and (each.distinct or 0) > MOST_LEVELS
    ]
    if len(columns) == 1:
        return [*warnings, 'The file has one column. If it should have more, upload it with "separator".']
    if target is None:
        return warnings
    try:
        return (
            warnings
            + examples_of(table, target, [each.name for each in columns if each.type == "ignored"]).warnings()
        )
    except DataError as error:
        return [*warnings, f"The dataset can be scored, but not trained on as it is. {error}"]


def _preview(table: pa.Table) -> list[dict[str, Any]]:
    rows = table[:_PREVIEW_ROWS].to_pylist()
    return [
        {
            name: cell[:500] if isinstance(cell, str) else to_jsonable_python(cell)
            for name, cell in row.items()
        }
        for row in rows
    ]


def _name_of(filename: str) -> str:
    stem = re.sub(r"(\.[a-z]+)?(\.gz)?$", "", PureWindowsPath(filename).name, count=1, flags=re.IGNORECASE)
    return RESERVED.sub("-", stem)[:LONGEST_NAME].strip(". ")
