"""Text formats that carry their own structure: JSON, JSON Lines, ARFF and LIBSVM. Each takes UTF-8."""

import io
import json
import re
from collections.abc import Collection, Sequence
from typing import Any

import arff
import numpy as np
import pyarrow as pa

from core.arrays import Ints
from core.errors import DataError, quote
from core.tables.formats.layout import read_grid
from core.tables.options import Limits, ReadOptions
from core.tables.raw import RawTable, column_of, named, numbered

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|\S%|[^%])*")


def read_json(text: bytes, options: ReadOptions, limits: Limits, known: Sequence[str]) -> RawTable:
    document, lines = _parse_json(text)
    if isinstance(document, dict) and document and _are_all(dict, document.values()) and _is_by_row(document):
        document = list(document.values())
    match document:
        case {"columns": list(names), "data": list(rows)}:
            for number, row in enumerate(rows):
                if not isinstance(row, list) or len(row) != len(names):
                    raise DataError(f"Row {number} must be an array of {len(names)} values: {quote(row)}.")
            columns = [[row[position] for row in rows] for position in range(len(names))]
        case list(records) | {"data": list(records)} | {"rows": list(records)} if _are_all(dict, records):
            names = list({name: None for record in records for name in record})
            limits.check_shape(len(records), len(names))
            columns = [[record.get(name) for record in records] for name in names]
        case list(rows) if _are_all(list, rows):
            limits.check_shape(len(rows), max(map(len, rows)))
            raw = read_grid(
                rows, range(1, len(rows) + 1) if lines is None else lines.tolist(), options, known
            )
            raw.lines = None if lines is None else raw.lines
            return raw
        case dict() if _are_all(list, document.values()) and len(set(map(len, document.values()))) == 1:
            names, columns = list(document), list(document.values())
        case dict() if _are_all(dict, document.values()) and len(set(map(tuple, document.values()))) == 1:
            names, columns = list(document), [list(column.values()) for column in document.values()]
        case _:
            raise DataError(
                "The JSON is not a table. Send an array of objects, "
                'or {"columns": [names], "data": [[values], …]}.'
            )
    return RawTable(named(list(map(str, names)), list(map(column_of, columns))), lines=lines)


def _parse_json(text: bytes) -> tuple[Any, Ints | None]:
    """The document or, of JSON Lines, the records and their lines."""
    # Unlike orjson, json takes NaN, which pandas and Python write for a missing value.
    records: dict[int, Any] = {}
    line = 0
    try:
        try:
            return json.loads(text), None
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        for line, record in enumerate(text.splitlines(), start=1):
            if record.strip():
                records[line] = json.loads(record)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{f'Line {line}' if line else 'The file'} is not valid JSON: {error}.") from None
    return list(records.values()), np.array(list(records))


def _is_by_row(objects: dict[str, dict[str, Any]]) -> bool:
    """pandas writes an object for each column or for each row. Rows have numbers for keys, or mixed types."""
    inner = next(iter(objects.values()))
    across = [each.get(next(iter(inner), "")) for each in objects.values()]
    if (by_row := all(map(str.isdigit, objects))) != all(map(str.isdigit, inner)):
        return by_row
    if (by_row := _is_mixed(inner.values())) != _is_mixed(across):
        return by_row
    raise DataError(
        'The JSON may have an object for each row or for each column. Write it with orient="records".'
    )


def _is_mixed(values: Collection[Any]) -> bool:
    return len({isinstance(each, str) for each in values if each is not None}) > 1


def _are_all(kind: type, values: Any) -> bool:
    return all(isinstance(value, kind) for value in values)


def read_arff(text: bytes, options: ReadOptions, limits: Limits, known: Sequence[str]) -> RawTable:
    """The library knows no dates, ranges or closing comments, and cuts the fractions from integers."""
    source, kinds, lines = [], [], []
    for number, whole in enumerate(text.splitlines(), start=1):
        line = whole.decode().strip()
        line = re.findall(_BEFORE_COMMENT, line)[0].strip() if "%" in line else line
        if attribute := _ATTRIBUTE.match(line):
            kinds.append(kind := attribute[2])
            is_number = kind.lower().startswith(("integer", "real", "numeric"))
            plain_kind = kind if kind.startswith("{") else "real" if is_number else "string"
            line = f"@attribute {attribute[1]} {plain_kind}"
        elif line.startswith("@"):
            line = "@data" if line.lower().startswith("@data") else "@relation table"
        elif line:
            lines.append(number)
        source.append(line)
    # A sparse row, in braces, leaves out its zeros.
    limits.check_shape(sum(line.startswith("{") for line in source), len(kinds))
    try:
        document = arff.loads("\n".join(source))
    except (arff.ArffException, ValueError) as error:
        raise DataError(f"The ARFF file cannot be read: {error}") from None
    names = [name for name, _ in document["attributes"]]
    raw = RawTable(
        named(names, [column_of([row[at] for row in document["data"]]) for at in range(len(names))])
    )
    for name, kind in zip(names, kinds, strict=True):
        if kind.startswith("{"):
            raw.declared[name] = "category"
        elif (
            kind.lower().startswith("date")
            and len(order := dict.fromkeys(re.findall("[yMd]", kind[4:]))) == 3
        ):
            raw.declared[name] = "".join(order).lower()
    raw.lines = np.array(lines[len(lines) - raw.rows :], int)
    raw.target = next((name for name in names if name.lower() == "class"), list(raw.columns)[-1])
    return raw


def read_libsvm(text: bytes, options: ReadOptions, limits: Limits, known: Sequence[str]) -> RawTable:
    # Imported here because it takes a second, and no other format needs it.
    from sklearn.datasets import load_svmlight_file

    labelled = re.sub(rb"(?m)^[ \t]*(?=[0-9]+:)", b"nan ", text)
    try:
        rows, labels = load_svmlight_file(io.BytesIO(labelled), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise DataError(f"The LIBSVM file cannot be read: {error}") from None
    limits.check_shape(rows.shape[0], rows.shape[1] - 1)
    # A column keeps its index, so that files agree whichever indices they happen to use.
    columns = dict(zip(["column_0", *numbered(rows.shape[1] - 1)], rows.toarray(order="F").T, strict=True))
    if not columns["column_0"].any():
        del columns["column_0"]
    lines = [
        number for number, line in enumerate(text.split(b"\n"), start=1) if line.partition(b"#")[0].strip()
    ]
    cells = {
        name: pa.chunked_array([pa.array(each, from_pandas=True)])
        for name, each in (columns | {"label": labels}).items()
    }
    return RawTable(cells, lines=np.array(lines), target="label")
