"""What typing a column would lose: its cells as they were written, and how their file was laid out.

A dataset is typed with no model at hand. A model, or a target that is named later, reads these instead.
"""

import json

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets import service
from app.datasets.profile import is_named_like_id
from app.datasets.schemas import UploadOptions
from app.datasets.tables import DatasetRecord
from app.reading.converting import Converted, trimmed
from app.reading.sheet import SAMPLE_ROWS, Sheet
from app.storage import blobs
from app.storage.database import Sessions
from core.encoding.features import MOST_LEVELS

BLOB = "originals"

_SURE_FRACTION = r"\.([0-9]{1,2}|[0-9]{4,})$|^-?0\."
"""Digits that cannot be a group of thousands."""


def worth_keeping(name: str, cells: pa.ChunkedArray, converted: Converted) -> pa.ChunkedArray | None:
    """None for whole numbers that spell themselves, and for measurements, which are most of a large file."""
    values = converted.values
    if not pa.types.is_string(cells.type) or pa.types.is_string(values.type):
        return None
    if pa.types.is_integer(values.type) and values.cast(pa.string()).equals(cells):
        return None
    if pa.types.is_floating(values.type) and not (is_named_like_id(name) or converted.writing.get("unit")):
        sample = cells[:SAMPLE_ROWS].unique()
        if len(sample) > MOST_LEVELS and pc.any(pc.match_substring_regex(sample, _SURE_FRACTION)).as_py():
            return None
    return trimmed(cells)


def packed(texts: dict[str, pa.ChunkedArray], sheet: Sheet, options: UploadOptions) -> memoryview:
    layout = {"has_header": sheet.has_header, "separator": sheet.separator, "is_workbook": sheet.is_workbook}
    kept = options.model_dump_json(include={"decimal", "day_first", "as_written"})
    return blobs.packed(pa.table(texts, metadata={"layout": json.dumps(layout), "options": kept}))


def load(sessions: Sessions, dataset: DatasetRecord, typed: pa.Table) -> tuple[Sheet, UploadOptions]:
    """The `typed` table's columns, with the original text of those that kept it."""
    texts = service.load(sessions, dataset, BLOB)
    columns = dict(zip(typed.column_names, typed.columns, strict=True))
    columns.update(zip(texts.column_names, texts.columns, strict=True))
    layout, options = (json.loads(texts.schema.metadata[key]) for key in (b"layout", b"options"))
    return Sheet(columns, **layout), UploadOptions(**options)
