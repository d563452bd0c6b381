"""Files, data frames and rows, as request bodies."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable
from datetime import date, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, cast, runtime_checkable

from pydantic import BaseModel

_FORMULA_GUARD = re.compile(r"^'(?='*(?:\s*[-+=@]|[\t\r]))")
"""The apostrophe that the server's CSV files have before text that a spreadsheet would run."""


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

    try:
        # A pandas index is not one of the table's columns.
        arrow = (
            pa.Table.from_pandas(table, preserve_index=False) if hasattr(table, "iloc") else pa.table(table)
        )
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        # JSON can hold a column of mixed types.
        return _as_json(table)
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, arrow.schema) as writer:
        writer.write_table(arrow)
    return sink.getvalue()


def records_of(table: Table) -> list[dict[str, Any]]:
    """The rows of a data frame, or of a CSV file in UTF-8."""
    if isinstance(table, DataFrame):
        if hasattr(table, "iloc"):
            return list(cast(Any, table).to_dict("records"))
        import pyarrow as pa

        return list(pa.table(table).to_pylist())
    try:
        with Path(table).open(newline="", encoding="utf-8-sig") as file:
            separator = max(",;\t|", key=file.readline().count)
            file.seek(0)
            lines, records = csv.reader(file, delimiter=separator, strict=True), []
            rows = ([_FORMULA_GUARD.sub("", cell) for cell in row] for row in lines if row)
            names = next(rows, [])
            for row in rows:
                if len(row) != len(names):
                    raise csv.Error(
                        f"Line {lines.line_num} has {len(row)} values, and the first has {len(names)}."
                    )
                records.append(dict(zip(names, row, strict=True)))
            return records
    except (UnicodeDecodeError, csv.Error) as error:
        raise OSError(f"Rows with ids need a CSV file in UTF-8, and {table} is not one: {error}") from None


def list_of(values: Any) -> list[Any]:
    """One value may come bare. A text is one value, and not its letters."""
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str | BaseModel) else [values]
    )


def cells_of(cells: Iterable[Any]) -> list[Any]:
    """With null for a missing value, which tables mark with NaN, NaT or NA."""
    return [None if type(cell).__name__ == "NAType" or cell != cell else cell for cell in cells]


def rows_of(rows: Iterable[Any]) -> list[Any]:
    """One row may come bare."""

    def plain_row(row: Any) -> Any:
        # A dict has names for its cells, and so has a row of pandas.
        if hasattr(row, "items"):
            return dict(zip(row.keys(), cells_of(cell for _, cell in row.items()), strict=True))
        return cells_of(row)

    if hasattr(rows, "items"):
        return [plain_row(rows)]
    listed = rows.tolist() if hasattr(rows, "tolist") else list(rows)
    is_one_row = listed and (isinstance(listed[0], str) or not isinstance(listed[0], Iterable))
    return list(map(plain_row, [listed] if is_one_row else listed))


def json_of(document: Any) -> bytes:
    """Takes dates, durations, decimals, and NumPy's arrays and scalars. Any other cell goes as its text."""

    def plain(value: Any) -> Any:
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, timedelta):
            return value.total_seconds()
        if hasattr(value, "tolist"):
            return value.tolist()
        return float(value) if hasattr(value, "__float__") else str(value)

    return json.dumps(document, default=plain).encode()


def _as_json(frame: Any) -> bytes:
    """pandas' own `to_json` would round the numbers."""
    cells = frame.astype(object).where(frame.notna(), None).to_numpy()
    return json_of({"columns": list(map(str, frame.columns)), "data": cells})
