"""Tell a file's format from its content, and read it."""

import codecs
import csv
import re
from collections.abc import Callable, Sequence

import charset_normalizer
import pyarrow as pa

from core.errors import DataError
from core.tables.cells.formulas import unescaped
from core.tables.formats import archives, arrow_stream, columnar, delimited, structured, workbooks
from core.tables.options import Limits, ReadOptions
from core.tables.raw import RawTable

Reader = Callable[[bytes, ReadOptions, Limits, Sequence[str]], RawTable]

_BINARY: list[tuple[tuple[bytes, ...], str, Reader]] = [
    ((arrow_stream.STREAM_MARK, b"ARROW1"), "arrow", columnar.read_arrow),
    ((b"PAR1\x15",), "parquet", columnar.read_parquet),
    ((archives.ZIP_MARK, b"\xd0\xcf\x11\xe0"), "workbook", workbooks.read),
]
_PAIR = rb"(qid|[0-9]+):[-+0-9.eE]+"
_TEXT: list[tuple[re.Pattern[bytes], str, Reader]] = [
    (re.compile(rb'((//|```).*)?\s*(\[\s*[\[{\]]|\{\s*["}])'), "json", structured.read_json),
    (re.compile(rb"(\s*+%[^\r\n]*+)*+\s*@relation\b", re.IGNORECASE), "arff", structured.read_arff),
    (
        re.compile(rb"(\s*+#[^\r\n]*+)*+\s*([-+]?[0-9.]+|%b)([ \t]+%b)++[ \t]*([\r\n#]|$)" % (_PAIR, _PAIR)),
        "libsvm",
        structured.read_libsvm,
    ),
]
_FOREIGN = {
    "an SPSS file": rb"\$FL[23]",
    "a Stata file": rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01",
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "a SQLite database": rb"SQLite format 3",
    "a PDF document": rb"%PDF-",
    "an archive that is neither zip nor gzip": rb"BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
    "not a table in a known format": rb"(?!\xff\xfe|\xfe\xff)(?:[^\0]{0,30}\0){9}",
}
_ANY_FOREIGN = re.compile(b"|".join(_FOREIGN.values()))
_NOT_DELIMITED = (
    archives.GZIP_MARK,
    codecs.BOM_UTF16_BE,
    codecs.BOM_UTF16_LE,
    *(mark for marks, *_ in _BINARY for mark in marks),
)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""In order of trust: Windows-1252 can decode almost anything."""
_NOT_WESTERN = re.compile(
    rb"[\xc0-\xff](?<![A-Za-z].)([\xa1-\xff]{2,}|(?<=[\x80-\xff]{3}))(?![A-Za-z])|[\xc2\xc3][\x80-\xbf]"
)
"""In Windows-1252: three letters or signs with no plain letter among them, or a letter in UTF-8."""


def read_file(data: bytes, options: ReadOptions, limits: Limits, known: Sequence[str] = ()) -> RawTable:
    """`known` are a model's columns, which show where the header is."""
    limits.check_size(len(data))
    data = archives.unpacked(data, limits)
    try:
        name, read, data, options = _reader_for(data, options)
        raw = read(data, options, limits, known)
    except (pa.ArrowMemoryError, pa.ArrowCapacityError):
        raise MemoryError from None
    except UnicodeError as error:
        raise DataError(f'The file holds text that cannot be decoded ({error}). Set "encoding".') from None
    except (pa.ArrowException, OSError, csv.Error) as error:
        raise DataError(f"The file is damaged or cut short: {error}") from None
    limits.check_counts(raw.rows, len(raw.columns))
    raw.file_format, raw.options = name, raw.options if raw.options.header is not None else options
    return unescaped(raw, data) if name == "csv" else raw


def is_delimited(data: bytes, options: ReadOptions) -> bool:
    """Whether the file is sure to be read as CSV, which spells out its cells and so cannot unpack."""
    text = data.removeprefix(codecs.BOM_UTF8)
    is_other = options.encoding or data.startswith(_NOT_DELIMITED) or _ANY_FOREIGN.match(data)
    return not (is_other or any(start.match(text) for start, *_ in _TEXT))


def _reader_for(data: bytes, options: ReadOptions) -> tuple[str, Reader, bytes, ReadOptions]:
    """The format's name, its reader, and what to give that. Text is given as UTF-8."""
    for marks, name, read in _BINARY:
        if data.startswith(marks):
            return name, read, data, options
    for kind, start in () if options.encoding else _FOREIGN.items():
        if re.match(start, data):
            raise DataError(
                f'The file is {kind}. Convert it to CSV or Parquet or, if it is text, set "encoding".'
            )
    text, encoding = _as_utf8(data, options.encoding)
    name, read = next(
        ((name, read) for start, name, read in _TEXT if start.match(text)), ("csv", delimited.read)
    )
    return name, read, text, options.model_copy(update={"encoding": encoding})


def _as_utf8(data: bytes, given: str | None) -> tuple[bytes, str]:
    encoding = given or ("utf_8" if data.isascii() else _encoding_of(data))
    try:
        text = data if encoding == "utf_8" and not given else data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        raise _encoding_error(data, error.start, encoding) from None
    return text.removeprefix(codecs.BOM_UTF8), encoding


def _encoding_of(data: bytes) -> str:
    """Single-byte encodings cannot be told apart safely, so any but Windows-1252 is refused, not guessed."""
    found = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    encoding = min((each.encoding for each in found), key=_ENCODINGS.index, default="")
    if not encoding:
        raise _encoding_error(
            data, len(data.decode(errors="replace").partition("\ufffd")[0].encode()), "UTF-8"
        )
    if encoding == "cp1252" and (odd := _NOT_WESTERN.search(data)):
        raise _encoding_error(data, odd.start(), "UTF-8 or Western text")
    return encoding


def _encoding_error(data: bytes, position: int, expected: str) -> DataError:
    line = data.count(b"\n", 0, position) + 1
    return DataError(f'Line {line} is not {expected}. Mend it, or set "encoding", such as cp1251 or latin-1.')
