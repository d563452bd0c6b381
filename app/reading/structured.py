"""Text formats that carry their own structure: JSON, JSON Lines, ARFF and LIBSVM. Each takes UTF-8."""

import io
import json
import re
from typing import Any

import arff
import pyarrow as pa

from app.errors import InvalidError
from app.limits import FileLimits
from app.reading.layout import read_grid
from app.reading.sheet import ReadOptions, Sheet, column_of, named, numbered
from core.errors import quote


def read_json(text: bytes, options: ReadOptions, limits: FileLimits) -> Sheet:
    document = _parse_json(text)
    match document:
        case {"columns": list(names), "data": list(rows)}:
            for number, row in enumerate(rows):
                if not isinstance(row, list) or len(row) != len(names):
                    raise InvalidError(f"Row {number} must be an array of {len(names)} values: {quote(row)}.")
            columns = [[row[place] for row in rows] for place in range(len(names))]
        case list(records) | {"data": list(records)} | {"rows": list(records)} if _are_all(dict, records):
            names = list({name: None for record in records for name in record})
            limits.check_shape(len(records), len(names))
            columns = [[record.get(name) for record in records] for name in names]
        case list(rows) if _are_all(list, rows):
            return read_grid(rows, options.header)
        case dict() if _are_all(list, document.values()) and len(set(map(len, document.values()))) == 1:
            names, columns = list(document), list(document.values())
        case dict() if _are_all(dict, document.values()) and len(set(map(tuple, document.values()))) == 1:
            names, columns = list(document), [list(column.values()) for column in document.values()]
        case _:
            raise InvalidError(
                "The JSON is not a table. Send an array of objects, "
                'or {"columns": [names], "data": [[values], …]}.'
            )
    return Sheet(named(list(map(str, names)), list(map(column_of, columns))), is_typed=True)


def _parse_json(text: bytes) -> Any:
    # Unlike orjson, json takes NaN, which pandas and Python write for a missing value.
    line = 0
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        records = []
        for line, record in enumerate(text.splitlines(), start=1):  # noqa: B007 - the error names it
            if record.strip():
                records.append(json.loads(record))
        return records
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"{f'Line {line}' if line else 'The file'} is not valid JSON: {error}.") from None


def _are_all(kind: type, values: Any) -> bool:
    return all(isinstance(value, kind) for value in values)


def read_arff(text: bytes, options: ReadOptions, limits: FileLimits) -> Sheet:
    # The library knows no date type. As text, a date is recognised like any other file's.
    source = re.sub(r"(?im)^(@attribute\s+('.*?'|\".*?\"|\S+)\s+)date\b.*", r"\1string", text.decode())
    source = "\n".join(source.splitlines())
    # A sparse row, in braces, leaves out its zeros.
    limits.check_shape(
        *(len(re.findall(rf"(?im)^[^\S\n]*{start}", source)) for start in (r"\{", "@attribute"))
    )
    try:
        document = arff.loads(source)
    except (arff.ArffException, ValueError) as error:
        raise InvalidError(f"The ARFF file cannot be read: {error}") from None
    names = [name for name, _ in document["attributes"]]
    sheet = Sheet(
        named(names, [column_of([row[place] for row in document["data"]]) for place in range(len(names))])
    )
    sheet.categories = {name for name, kind in document["attributes"] if isinstance(kind, list)}
    sheet.target = next((name for name in names if name.lower() == "class"), list(sheet.columns)[-1])
    return sheet


def read_libsvm(text: bytes, options: ReadOptions, limits: FileLimits) -> Sheet:
    # Imported here because it takes a second, and no other format needs it.
    from sklearn.datasets import load_svmlight_file

    try:
        rows, labels = load_svmlight_file(io.BytesIO(text), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InvalidError(f"The LIBSVM file cannot be read: {error}") from None
    limits.check_shape(rows.shape[0], rows.shape[1] - 1)
    # A column keeps its index, so that files agree whichever indices they happen to use.
    columns = dict(zip(["column_0", *numbered(rows.shape[1] - 1)], rows.toarray(order="F").T, strict=True))
    if not columns["column_0"].any():
        del columns["column_0"]
    columns["label"] = labels
    return Sheet({name: pa.chunked_array([values]) for name, values in columns.items()}, target="label")
