"""Quick ways to read the bodies that programs write. Each gives None wherever the grammar might differ."""

import re
import sys
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.tables.formats import delimited
from core.tables.options import Limits, ReadOptions

# pysimdjson has no wheel for Python 3.14, where all JSON takes the slower route through orjson.
_HAS_SIMDJSON = sys.version_info < (3, 14)
if _HAS_SIMDJSON:
    import simdjson

_NUMBER_ROWS = re.compile(rb'"rows"\s*:\s*\[\s*\[[-+.,eE0-9\s]*(\]|$)')
_DATA = re.compile(rb'"data"\s*:\s*\[')
_NUMBER_BYTES = b"-+.eE0123456789"
_MATRIX_FROM = 2048
"""From this many bytes, it pays to try reading the rows without making a Python object of each cell."""


def json_with_matrix(body: bytes) -> dict[str, Any] | None:
    """The document, if its rows are arrays of one length that hold only numbers."""
    if not (len(body) > _MATRIX_FROM and _HAS_SIMDJSON and _NUMBER_ROWS.search(body, 0, 512)):
        return None
    with suppress(ValueError, TypeError, RuntimeError, AttributeError, KeyError):
        parsed: Any = simdjson.Parser().parse(body)
        rows, others = parsed["rows"], {name: parsed[name] for name in parsed.keys() if name != "rows"}  # noqa: SIM118
        numbers = np.frombuffer(rows.as_buffer(of_type="d"))
        # `as_buffer` flattens whatever it finds, so the shape has to be proved separately.
        is_flat = np.count_nonzero(np.frombuffer(body, np.uint8) == ord("[")) == len(rows) + 1
        if (
            is_flat
            and len(set(map(len, rows))) == 1
            and all(type(each) in (str, bool) for each in others.values())
        ):
            return others | {"rows": numbers.reshape(len(rows), -1)}
    return None


def without_data(body: bytes) -> tuple[bytes, Floats] | None:
    """JSON with one key "data", which holds a flat array of numbers: that array emptied, and its numbers."""
    if not (len(body) > _MATRIX_FROM and _HAS_SIMDJSON and (key := _DATA.search(body, 0, 512))):
        return None
    with suppress(ValueError, TypeError, RuntimeError):
        end = body.index(b"]", key.end())
        rest = body[: key.end()] + body[end:]
        # An escape could spell the key another way.
        if rest.count(b'"data"') == 1 and b"\\" not in rest:
            return rest, _numbers(body[key.end() - 1 : end + 1])
    return None


def csv_codes(data: bytes, options: ReadOptions, limits: Limits, encoder: Encoder) -> Floats | None:
    """Of a CSV file that has nothing but numbers, or just one row."""
    if not (split := delimited.split_if_plain(data, options, encoder.names)):
        return None
    limits.check_size(len(data))
    names, body = split
    takes_numbers = len(encoder.plain_number_names) == len(encoder.names)
    if takes_numbers and (matrix := _number_lines(body, len(names))) is not None:
        positions = {} if names == encoder.names else {name: at for at, name in enumerate(names)}
        codes: Floats | None = matrix[:, [positions[name] for name in encoder.names]] if positions else matrix
    elif b"\n" not in body and body.strip() and body.count(b",") == len(names) - 1:
        cells = [cell or None for cell in body.rstrip().decode().split(",")]
        codes = encoder.read_plain_rows([dict(zip(names, cells, strict=True))])
    else:
        return None
    if codes is not None:
        limits.check_counts(columns=len(names))
        limits.check_counts(rows=len(codes))
    return codes


def _number_lines(body: bytes, width: int) -> Floats | None:
    """A JSON parser reads them, since it is quick and takes no number that the grammar reads otherwise."""
    marks = body.translate(None, _NUMBER_BYTES) + b"\n"
    if marks != (b"," * (width - 1) + b"\n") * (len(marks) // width):
        return None
    array = b"[%b]" % body.replace(b"\n", b",")
    with suppress(ValueError, RuntimeError):
        if _HAS_SIMDJSON and len(body) > _MATRIX_FROM:
            return _numbers(array).reshape(-1, width)
        return np.array(orjson.loads(array), float).reshape(-1, width)
    return None


def _numbers(array: bytes) -> Floats:
    parsed: Any = simdjson.Parser().parse(array)
    return np.frombuffer(parsed.as_buffer(of_type="d"))
