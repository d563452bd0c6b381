"""CSV that is safe to open in a spreadsheet."""

import io
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

import pyarrow as pa
import pyarrow.csv
from fastapi import Depends, Request

from core.tables.cells.formulas import escaped


def csv_of(batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    for number, batch in enumerate(batches):
        names = escaped(pa.array(batch.schema.names)).to_pylist()
        columns = [escaped(each) if pa.types.is_string(each.type) else each for each in batch.columns]
        sink = io.BytesIO()
        pyarrow.csv.write_csv(
            pa.table(columns, names), sink, pyarrow.csv.WriteOptions(include_header=number == 0)
        )
        yield sink.getvalue()


def csv_bytes(table: pa.Table) -> bytes:
    return b"".join(csv_of(table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]))


async def _wants_csv(request: Request, format: Literal["json", "csv"] | None = None) -> bool:
    return format == "csv" if format else "text/csv" in request.headers.get("accept", "")


WantsCsv = Annotated[bool, Depends(_wants_csv)]
CSV_TOO: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}
