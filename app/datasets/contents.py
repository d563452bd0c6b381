"""A dataset's contents: the uploaded bytes, from which its rows are read whenever they are needed.

A revision has only its cells, unless it was made by reading the file again.
"""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from app.datasets.tables import DatasetRecord
from app.errors import NotFoundError
from app.storage import blobs
from app.storage.database import Sessions
from core.errors import quote
from core.tables.formats.files import read_file
from core.tables.options import ReadOptions
from core.tables.raw import RawTable
from core.tables.schema import ColumnSchema, Format

FILE, _CELLS = "file", "cells"
_QUICK_FORMATS = ("csv", "parquet", "arrow")
"""Any other is parsed in Python, too slowly to do for each job, so its raw cells are stored beside it."""
_FRAME_BYTES = 8 * 2**20
_LINES = ""
"""The name under which stored cells have their lines. No column can have it."""
_SCHEMA = TypeAdapter(list[ColumnSchema])


def packed(data: bytes, raw: RawTable) -> dict[str, bytes | memoryview]:
    """The blobs to store, by name."""
    # Zstandard's frames can be made side by side, and are read back as one stream.
    frames = [memoryview(data)[start : start + _FRAME_BYTES] for start in range(0, len(data), _FRAME_BYTES)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        file = b"".join(pool.map(pa.Codec("zstd", 1).compress, frames))
    return {FILE: file, **({} if raw.file_format in _QUICK_FORMATS else packed_cells(raw))}


def packed_cells(raw: RawTable) -> dict[str, memoryview]:
    columns = raw.columns if raw.lines is None else raw.columns | {_LINES: raw.lines}
    return {_CELLS: blobs.packed(pa.table(columns, metadata={"declared": json.dumps(raw.declared)}))}


def load(sessions: Sessions, dataset: DatasetRecord) -> RawTable:
    """Every row of the file, blank ones too."""
    options = ReadOptions.model_validate(dataset.options)
    if (table := blobs.read_table(sessions, dataset.id, _CELLS)) is not None:
        columns = dict(zip(table.column_names, table.columns, strict=True))
        lines = np.asarray(columns.pop(_LINES)) if _LINES in columns else None
        declared = json.loads(table.schema.metadata[b"declared"])
        return RawTable(columns, dataset.file_format or "", options, lines, declared=declared)
    if (data := uploaded_file(sessions, dataset.id)) is None:
        raise deleted(dataset)
    return read_file(data, options, _Accepted())


def uploaded_file(sessions: Sessions, dataset_id: str) -> bytes | None:
    with sessions() as db:
        stored = blobs.read(db, dataset_id, FILE)
    return pa.input_stream(pa.py_buffer(stored), "zstd").read() if stored else None


def deleted(dataset: DatasetRecord) -> NotFoundError:
    return NotFoundError(f"The dataset {quote(dataset.name)} has just been deleted.")


def schema_of(dataset: DatasetRecord) -> dict[str, ColumnSchema]:
    return {each.name: each for each in _SCHEMA.validate_python(dataset.columns)}


def quantities(schema: Mapping[str, ColumnSchema]) -> dict[str, Format]:
    """The formats of the numbers and dates. Identifiers are not among them: a float could round one."""
    return {name: each.format for name, each in schema.items() if each.format and not each.is_id}


class _Accepted:
    """The limits on a file that has been accepted, which later settings must not shut out."""

    def check_size(self, size: int, growth: int = 0) -> None: ...

    def check_counts(self, rows: int = 0, columns: int = 0) -> None: ...

    def check_shape(self, rows: int, columns: int) -> None: ...
