"""Turn an uploaded file into a stored dataset. This runs in a reading process."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np
import pyarrow as pa

from app.datasets import contents, profile
from app.datasets.schemas import Dataset, UploadOptions
from app.datasets.tables import DatasetRecord
from app.errors import InvalidError
from app.limits import FileLimits
from app.runtime.offload import Context
from app.schemas import LONGEST_NAME, RESERVED, validated
from app.storage import blobs, database
from app.uploads import Upload
from core.errors import DataError, unknown
from core.tables import inference
from core.tables.cells.tally import Tally
from core.tables.formats.files import read_file
from core.tables.inference import InferredColumn
from core.tables.labels import as_classes
from core.tables.raw import RawTable
from core.tables.schema import as_column
from core.tables.threads import for_columns
from core.training.examples import read_target
from core.training.leaks import leak_warnings

_USUAL_TARGETS = ("class", "label", "target", "y")


def ingest(context: Context, upload: Upload, query: Mapping[str, object]) -> tuple[str, str]:
    """The new id, and the reply as JSON, which crosses to the API far sooner than its many objects would."""
    limits = FileLimits(context.settings, "max_upload_size")
    sent = upload.open(limits)
    options = validated(UploadOptions, {**query, **sent.fields})
    raw = read_file(sent.data, options, limits)
    identity, stored = database.new_id(), contents.packed(sent.data, raw)
    name = options.name or _name_of(sent.filename) or f"dataset-{identity[:8]}"
    del sent
    dataset = described(raw, options)
    dataset.id, dataset.name = identity, name
    return store(context, dataset, stored)


def store(
    context: Context, dataset: DatasetRecord, stored: Mapping[str, bytes | memoryview]
) -> tuple[str, str]:
    with context.sessions.begin() as db:
        db.add(dataset)
        for blob, data in stored.items():
            blobs.write(db, dataset.id, data, blob)
    return dataset.id, Dataset.model_validate(dataset).model_dump_json()


def described(raw: RawTable, options: UploadOptions) -> DatasetRecord:
    raw = raw if options.as_written else raw.without_blank_rows()
    if not raw.rows:
        raise InvalidError("The file is empty: it has no rows of data.")
    for name in (options.target, *(options.types or ())):
        if name is not None and name not in raw.columns:
            raise InvalidError(unknown("column", name, raw.columns))
    target = options.target or _target_of(raw)
    columns = (
        inference.as_written(raw) if options.as_written else inference.infer(raw, target, options.types or {})
    )
    return record_of(raw, columns, target, as_written=options.as_written)


def record_of(
    raw: RawTable, columns: list[InferredColumn], target: str | None, *, as_written: bool = False
) -> DatasetRecord:
    warnings = [] if as_written else inference.warnings_of(columns) + _about_training(columns, target)
    columns = [_as_trained_on(each) if each.schema.name == target else each for each in columns]
    return DatasetRecord(
        rows=raw.rows,
        target=target,
        file_format=raw.file_format or None,
        options=raw.options.model_dump(exclude={"name", "target"}, exclude_defaults=True),
        columns=for_columns(raw.rows, profile.describe, columns),
        warnings=raw.notes + warnings,
        preview=profile.preview(columns),
    )


def _target_of(raw: RawTable) -> str | None:
    by_name = {name.lower(): name for name in reversed(raw.columns)}
    usual = next((by_name[each] for each in _USUAL_TARGETS if each in by_name), None)
    return raw.target or usual or (list(raw.columns)[-1] if raw.options.header is False else None)


def _as_trained_on(target: InferredColumn) -> InferredColumn:
    return (
        replace(target, values=as_classes(target.values)[0])
        if isinstance(target.values, pa.ChunkedArray)
        else target
    )


def _about_training(columns: list[InferredColumn], target: str | None) -> list[str]:
    if len(columns) == 1:
        return ['The file has one column. If it should have more, upload it with "separator".']
    if target is None:
        return []
    features = {
        each.schema.name: each.values.indices if isinstance(each.values, Tally) else each.values
        for each in columns
        if each.schema.name != target and not each.schema.reason
    }
    labels = next(each for each in columns if each.schema.name == target)
    cells = (
        as_column(labels.values, labels.schema.type)
        if isinstance(labels.values, np.ndarray)
        else labels.values
    )
    try:
        supervision, rows, notes = read_target(target, cells, len(features))
    except DataError as error:
        return [f"The dataset can be scored, but not trained on as it is. {error}"]
    return notes + leak_warnings(features, supervision.labels, rows)


def _name_of(filename: str) -> str:
    stem = re.sub(
        r"(\.[a-z]+)?(\.gz|\.zip)?$", "", PureWindowsPath(filename).name, count=1, flags=re.IGNORECASE
    )
    return RESERVED.sub("-", stem)[:LONGEST_NAME].strip(". ")
