"""Files, data frames and rows, as request bodies."""

import io
import json
import os
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class DataFrame(Protocol):
    """Of pandas, or of any library whose frames Arrow can read."""

    @property
    def columns(self) -> Any: ...


Table = str | os.PathLike[str] | DataFrame


def file_of(table: Table) -> Path | bytes:
    if not isinstance(table, DataFrame):
        return Path(table)
    if find_spec("pyarrow") is None:
        return _as_json(table)
    import pyarrow as pa

    # A pandas index is not one of the table's columns.
    arrow = pa.Table.from_pandas(table, preserve_index=False) if hasattr(table, "iloc") else pa.table(table)
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, arrow.schema) as writer:
        writer.write_table(arrow)
    return sink.getvalue()


def json_of(document: Any) -> bytes:
    """Takes dates, and NumPy's arrays and scalars."""
    return json.dumps(
        document, default=lambda each: each.isoformat() if isinstance(each, date) else each.tolist()
    ).encode()


def _as_json(frame: Any) -> bytes:
    """pandas' own `to_json` would round the numbers."""
    cells = frame.astype(object).where(frame.notna(), None).to_numpy()
    return json_of({"columns": list(map(str, frame.columns)), "data": cells})
