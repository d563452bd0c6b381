"""Tell a file's format from its content, and read it."""

import codecs
import csv
import gzip
import io
import re
import zlib

import charset_normalizer
import pyarrow as pa

from app.errors import InvalidError
from app.limits import check_count, check_unpacked
from app.reading import binary, delimited, structured
from app.reading.sheet import ReadOptions, Sheet
from app.settings import Settings

_UNKNOWN = 'The file is not a table in a known format. If it is text, set "encoding".'
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""In order of trust: Windows-1252 can decode almost anything."""
_BINARY_FORMATS = {
    binary.ARROW_STREAM: binary.read_arrow,
    b"ARROW1": binary.read_arrow,
    b"PAR1\x15": binary.read_parquet,
    b"PK\x03\x04": binary.read_workbook,
    b"\xd0\xcf\x11\xe0": binary.read_workbook,
}
_TEXT_FORMATS = {
    re.compile(rb'((//|```).*)?\s*(\[\s*[\[{\]]|\{\s*["}])'): structured.read_json,
    re.compile(rb"(\s*+%[^\r\n]*+)*+\s*@relation\b", re.IGNORECASE): structured.read_arff,
    re.compile(
        rb"(\s*+#[^\r\n]*+)*+\s*[-+]?[0-9.]+([ \t]+(qid|[0-9]+):[-+0-9.eE]+)++[ \t]*([\r\n#]|$)"
    ): structured.read_libsvm,
}


def read_file(data: bytes, options: ReadOptions, settings: Settings) -> Sheet:
    if data.startswith(b"\x1f\x8b"):
        data = _unpack(data, settings)
    try:
        sheet = _read(data, options, settings)
    except UnicodeError as error:
        raise InvalidError(f'The file holds text that cannot be decoded ({error}). Set "encoding".') from None
    except (pa.ArrowException, OSError, csv.Error) as error:
        raise InvalidError(f"The file is damaged or cut short: {error}") from None
    check_count("The file", sheet.rows, "rows", settings)
    check_count("The file", len(sheet.columns), "columns", settings)
    return sheet


def is_packed(data: bytes) -> bool:
    """Whether the file may hold far more than its size."""
    return data.startswith((b"\x1f\x8b", b"PAR1", b"PK", b"\xd0\xcf")) or (
        data.startswith(tuple(_BINARY_FORMATS)) and binary.has_packed_buffers(data)
    )


def _read(data: bytes, options: ReadOptions, settings: Settings) -> Sheet:
    for mark, read in _BINARY_FORMATS.items():
        if data.startswith(mark):
            return read(data, options, settings)
    text = _as_utf8(data, options.encoding)
    for start, parse in _TEXT_FORMATS.items():
        if start.match(text):
            return parse(text, options, settings)
    return delimited.read(text, options, settings)


def _unpack(data: bytes, settings: Settings) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while unpacked.write(file.read(2**22)):
                check_unpacked(unpacked.tell(), settings)
    except (OSError, EOFError, zlib.error):
        raise InvalidError("The gzip file is damaged or cut short. Send it again.") from None
    return unpacked.getvalue()


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    if encoding is None:
        possible = charset_normalizer.from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
        )
        if not possible:
            raise InvalidError(_UNKNOWN)
        encoding = min((each.encoding for each in possible), key=_ENCODINGS.index)
    text = data if encoding == "utf_8" else data.decode(encoding).encode()
    if text.count(0, 0, 256) > 8:
        raise InvalidError(_UNKNOWN)
    return text.removeprefix(codecs.BOM_UTF8)
