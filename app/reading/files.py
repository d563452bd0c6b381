"""Tell a file's format from its content, and read it."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator

import charset_normalizer
import pyarrow as pa

from app.errors import InvalidError
from app.limits import FileLimits
from app.reading import arrow, binary, delimited, structured
from app.reading.sheet import ReadOptions, Sheet

_UNKNOWN = 'The file is not a table in a known format. If it is text, set "encoding".'
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""In order of trust: Windows-1252 can decode almost anything."""
_GZIP = b"\x1f\x8b"
_PIECE_BYTES = 2**22
_BINARY_FORMATS = {
    arrow.STREAM_MARK: binary.read_arrow,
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


def read_file(data: bytes, options: ReadOptions, limits: FileLimits) -> Sheet:
    limits.check_size(len(data))
    if data.startswith(_GZIP):
        data = decompress(data, limits)
    try:
        sheet = _read(data, options, limits)
    except (pa.ArrowMemoryError, pa.ArrowCapacityError):
        raise MemoryError from None
    except UnicodeError as error:
        raise InvalidError(f'The file holds text that cannot be decoded ({error}). Set "encoding".') from None
    except (pa.ArrowException, OSError, csv.Error) as error:
        raise InvalidError(f"The file is damaged or cut short: {error}") from None
    limits.check_counts(sheet.rows, len(sheet.columns))
    return sheet


def is_delimited(data: bytes, options: ReadOptions) -> bool:
    """Whether the file is sure to be read as CSV, which spells out each of its cells and so cannot unpack."""
    if options.encoding or data.startswith(
        (_GZIP, *_BINARY_FORMATS, codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)
    ):
        return False
    text = data.removeprefix(codecs.BOM_UTF8)
    return not any(start.match(text) for start in _TEXT_FORMATS)


def decompress(data: bytes, limits: FileLimits) -> bytes:
    """Of gzip, or else of zlib, which HTTP calls deflate."""
    unpacked = io.BytesIO()
    try:
        for piece in _pieces_of(data):
            limits.check_size(unpacked.tell() + len(piece))
            unpacked.write(piece)
    except (OSError, EOFError, zlib.error):
        raise InvalidError("The compressed data is damaged or cut short. Send it again.") from None
    return unpacked.getvalue()


def _pieces_of(data: bytes) -> Iterator[bytes]:
    if data.startswith(_GZIP):
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")
        return
    # Deflate packs at most about a thousand bytes into one.
    stream, step = zlib.decompressobj(), _PIECE_BYTES // 1024
    for start in range(0, len(data), step):
        yield stream.decompress(data[start : start + step])
        if stream.eof:
            return
    raise EOFError


def _read(data: bytes, options: ReadOptions, limits: FileLimits) -> Sheet:
    for mark, read in _BINARY_FORMATS.items():
        if data.startswith(mark):
            return read(data, options, limits)
    text = _as_utf8(data, options.encoding)
    for start, parse in _TEXT_FORMATS.items():
        if start.match(text):
            return parse(text, options, limits)
    return delimited.read(text, options, limits)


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
