"""Store, find and remove datasets. A dataset never changes; its name points to the newest upload."""

import re
from pathlib import PureWindowsPath

import pyarrow as pa
from pydantic import ByteSize
from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app import blobs
from app.database import new_id
from app.datasets.columns import label_column, typed_column
from app.datasets.formats import Cells, read_cells
from app.datasets.schemas import Column, UploadOptions
from app.datasets.tables import DatasetRecord
from app.errors import ConflictError, InvalidError, NotFoundError
from app.schemas import LONGEST_NAME, RESERVED
from core.encoding import MOST_LEVELS, is_numeric
from core.errors import quote, unknown

_USUAL_TARGETS = ("class", "label", "target", "y")


def create(db: Session, data: bytes, filename: str, options: UploadOptions, limit: ByteSize) -> DatasetRecord:
    cells = read_cells(data, options.separator, limit)
    names = cells.table.column_names
    for name in (options.target, *(options.types or ())):
        if name is not None and name not in names:
            raise InvalidError(unknown("column", name, names))
    target = options.target or next(
        (n for usual in _USUAL_TARGETS for n in names if n.lower() == usual), None
    )
    table = pa.table({name: _convert(cells, name, target, options) for name in names})
    columns = list(map(_describe, names, table.columns))

    stored = pa.BufferOutputStream()
    with pa.ipc.new_file(stored, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as file:
        file.write_table(table)
    identity = new_id()
    dataset = DatasetRecord(
        id=identity,
        name=options.name or _name_of(filename) or f"dataset-{identity[:8]}",
        rows=table.num_rows,
        target=target,
        columns=[column.model_dump() for column in columns],
        warnings=[warning for column in columns if (warning := _warning(column, target))],
    )
    db.add(dataset)
    db.flush()
    blobs.write(db, identity, memoryview(stored.getvalue()))
    return dataset


def find(db: Session, ref: str) -> DatasetRecord:
    newest = select(DatasetRecord).order_by(DatasetRecord.sequence.desc()).limit(1)
    for column in (DatasetRecord.id, DatasetRecord.name):
        if found := db.scalar(newest.where(column == ref)):
            return found
    message = unknown("dataset", ref, db.scalars(select(DatasetRecord.name).distinct().limit(1000)))
    raise NotFoundError(f"{message} POST /datasets uploads one.")


def load(db: Session, dataset: DatasetRecord) -> pa.Table:
    if not (stored := blobs.read(db, dataset.id)):
        raise NotFoundError(f"The dataset {quote(dataset.name)} has just been deleted.")
    return pa.ipc.open_file(stored).read_all()


def remove(db: Session, ref: str) -> None:
    dataset = find(db, ref)
    try:
        db.execute(delete(DatasetRecord).where(DatasetRecord.id == dataset.id))
    except IntegrityError:
        raise ConflictError(f"A job is using the dataset {quote(ref)}. Wait for it, or cancel it.") from None
    blobs.remove(db, dataset.id)


def _convert(cells: Cells, name: str, target: str | None, options: UploadOptions) -> pa.ChunkedArray:
    wanted = (options.types or {}).get(name)
    if name != target or wanted:
        return typed_column(name, cells.table[name], wanted)
    if name in cells.quoted:
        return typed_column(name, cells.table[name], "category")
    return label_column(name, cells.table[name])


def _describe(name: str, column: pa.ChunkedArray) -> Column:
    if is_numeric(column):
        return Column(name=name, type="number", missing=column.null_count, distinct=None)
    distinct = len(column.unique().drop_null())
    return Column(name=name, type="category", missing=column.null_count, distinct=distinct)


def _warning(column: Column, target: str | None) -> str | None:
    if column.name == target:
        return (
            f"Rows with no label, which training leaves out: {column.missing:,}." if column.missing else None
        )
    if (column.distinct or 0) > MOST_LEVELS:
        return (
            f"Column {quote(column.name)} has {column.distinct:,} categories. "
            f"A model tells only the {MOST_LEVELS} most frequent apart."
        )
    return None


def _name_of(filename: str) -> str:
    stem = re.sub(r"(\.[a-z]+)?(\.gz)?$", "", PureWindowsPath(filename).name, count=1, flags=re.IGNORECASE)
    return RESERVED.sub("-", stem)[:LONGEST_NAME].strip(". ")
