"""Turn an uploaded file into a stored dataset. This runs in a reading process."""

import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_jsonable_python

from app.datasets import originals
from app.datasets.columns import typed_columns
from app.datasets.schemas import Dataset, UploadOptions
from app.datasets.tables import DatasetRecord
from app.datasets.warnings import warnings_about
from app.errors import InvalidError
from app.limits import FileLimits
from app.reading.decimals import DecimalMarks
from app.reading.files import read_file
from app.reading.sheet import Sheet
from app.runtime.offload import Context
from app.schemas import LONGEST_NAME, RESERVED, validated
from app.storage import blobs, database
from app.uploads import Upload
from core.errors import unknown

_USUAL_TARGETS = ("class", "label", "target", "y")
_PREVIEW_ROWS = 10


def ingest(context: Context, upload: Upload, query: Mapping[str, object]) -> Dataset:
    sheet, filename, options = _read(upload, query, FileLimits(context.settings, "max_upload_size"))
    if not options.as_written:
        _drop_blank_rows(sheet)
    if not sheet.rows:
        raise InvalidError("The file is empty: it has no rows of data.")
    for name in (options.target, *(options.types or ())):
        if name is not None and name not in sheet.columns:
            raise InvalidError(unknown("column", name, sheet.columns))
    target, marks = options.target or _target_of(sheet), DecimalMarks(sheet, options)
    typed = typed_columns(sheet, marks, target, options)
    converted = {name: each.converted for name, each in typed.items()}
    fields = [pa.field(name, each.values.type, metadata=each.writing) for name, each in converted.items()]
    table = pa.table([each.values for each in converted.values()], schema=pa.schema(fields))
    columns = [each.profile for each in typed.values()]
    texts = {name: each.original for name, each in typed.items() if each.original is not None}

    notes = sheet.notes + [note for each in converted.values() for note in each.notes]
    identity = database.new_id()
    dataset = DatasetRecord(
        id=identity,
        name=options.name or _name_of(filename) or f"dataset-{identity[:8]}",
        rows=table.num_rows,
        target=target,
        columns=[column.model_dump(mode="json") for column in columns],
        warnings=notes if options.as_written else notes + warnings_about(table, columns, target),
        preview=_preview(table),
    )
    pa.default_memory_pool().release_unused()
    stored = {
        "": blobs.packed(table),
        originals.BLOB: originals.packed(texts, sheet, options.model_copy(update={"decimal": marks.settled})),
    }
    with context.sessions.begin() as db:
        db.add(dataset)
        for name, data in stored.items():
            blobs.write(db, identity, data, name)
    return Dataset.model_validate(dataset)


def _read(
    upload: Upload, query: Mapping[str, object], limits: FileLimits
) -> tuple[Sheet, str, UploadOptions]:
    contents = upload.open(limits)
    options = validated(UploadOptions, {**query, **contents.fields})
    return read_file(contents.data, options, limits), contents.filename, options


def _drop_blank_rows(sheet: Sheet) -> None:
    if sheet.blank_rows is not None and (count := pc.sum(sheet.blank_rows).as_py()):
        sheet.columns = {
            name: each.filter(pc.invert(sheet.blank_rows)) for name, each in sheet.columns.items()
        }
        sheet.notes.append(f"Blank rows were passed over: {count:,}.")


def _target_of(sheet: Sheet) -> str | None:
    usual = [name for wanted in _USUAL_TARGETS for name in sheet.columns if name.lower() == wanted]
    return sheet.target or next(iter(usual), None if sheet.has_header else list(sheet.columns)[-1])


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
