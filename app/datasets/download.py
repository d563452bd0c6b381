"""A dataset as a file that any program reads as the service did. This runs in a reading process."""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from app.datasets import contents, service
from app.datasets.schemas import FileFormat
from app.http.spreadsheets import csv_of
from app.runtime.offload import Context
from core.tables.schema import ColumnSchema, as_column, read_values

_BLOCK_ROWS = 50_000
"""CSV is written this many rows at a time, so that its text is never held whole."""


def write(context: Context, ref: str, format: FileFormat, file: Path) -> str:
    """Gives the dataset's name. Blank rows are left out, so that a row's place is its number."""
    with context.sessions() as db:
        dataset = service.find(db, ref)
    raw, schema = contents.load(context.sessions, dataset).without_blank_rows(), contents.schema_of(dataset)
    # Times need no option to be read again, and people would not know them as seconds.
    formats = {name: each for name, each in contents.quantities(schema).items() if each.kind != "time"}
    columns = raw.columns | {
        name: raw.carried(name) for name, each in schema.items() if each.is_id and each.format
    }
    for name, values in read_values(raw, formats).items():
        if not pa.types.is_integer(columns[name].type):
            columns[name] = _plainest(as_column(values, "date" if formats[name].kind == "date" else "number"))
    if format == "parquet":
        marked = {name: _marked(cells, schema[name]) for name, cells in columns.items()}
        pyarrow.parquet.write_table(pa.table(marked), file)
    else:
        with file.open("wb") as sink:
            sink.writelines(csv_of(pa.table(columns).to_batches(_BLOCK_ROWS)))
    return dataset.name


def _plainest(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole numbers with no fraction, and days with no time."""
    for kind in (pa.date32(), pa.timestamp("s")) if pa.types.is_timestamp(column.type) else (pa.int64(),):
        with suppress(pa.ArrowInvalid):
            if (plainer := column.cast(kind)).cast(column.type).equals(column):
                return plainer
    return column


def _marked(cells: pa.ChunkedArray, schema: ColumnSchema) -> pa.ChunkedArray:
    """Parquet can say that a column holds categories, even if they look like numbers."""
    is_category = schema.type == "category" and not pa.types.is_boolean(cells.type)
    return cells.dictionary_encode() if is_category else cells
