"""CSV and its relatives, in any usual dialect."""

import csv
import io
import re
import statistics
import sys
from itertools import islice
from typing import TYPE_CHECKING

import clevercsv
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.errors import InvalidError, OverLimitError
from app.limits import FileLimits
from app.reading.layout import HEAD_ROWS, find_layout, ragged_error, read_grid
from app.reading.sheet import ReadOptions, Sheet

if TYPE_CHECKING:
    from _csv import Dialect, Reader

_SEPARATORS = [",", ";", "\t", "|", " "]
_EXCEL_HINT = re.compile(rb'"?sep=(.)"?(\r\n?|\n)')
_HEAD_BYTES = 2**20
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 24, 6000
_BLOCK_BYTES = 4 * 2**20


def read(text: bytes, options: ReadOptions, limits: FileLimits) -> Sheet:
    """`text` is UTF-8."""
    separator = options.separator
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1].decode(), text[hint.end() :]
    head = text[:_HEAD_BYTES].decode(errors="ignore")
    separator, quote_mark = _dialect(head, separator)
    if b'"' not in text:
        limits.check_counts(rows=text.count(b"\n") - HEAD_ROWS)

    def parse(source: str, *, strict: bool = False) -> "Reader":
        return csv.reader(
            io.StringIO(source, newline=""),
            delimiter=separator,
            quotechar=quote_mark,
            skipinitialspace=True,
            strict=strict,
        )

    csv.field_size_limit(sys.maxsize)
    # Arrow's reader cannot pass over the spaces that align columns or come before a quote.
    if separator == " " or f"{separator} {quote_mark}" in head:
        limits.check_counts(columns=max(map(len, islice(parse(head), HEAD_ROWS)), default=0) - 1)
        sheet = read_grid(list(parse(re.sub(r" +(?=[\r\n]|$)", "", text.decode()))), options.header)
    else:
        sheet = _read_with_arrow(text, parse(head), options, limits)
    sheet.separator = separator
    # A quote that is left open swallows the rows after it, and neither reader objects.
    if quote_mark.encode() in text and _has_line_breaks(sheet, text):
        _check_quotes(parse(text.decode(), strict=True))
    return sheet


def _dialect(head: str, separator: str | None) -> tuple[str, str]:
    lines = [line for line in head[: 50 * _SNIFFED_CHARACTERS].splitlines() if line.strip()]
    sample = [line[:1000] for line in lines[:3]] + "\n".join(lines[3:_SNIFFED_LINES])[
        :_SNIFFED_CHARACTERS
    ].split("\n")
    # A space is the separator only where there is no other, or "a b,c" could be split at it.
    likely = [each for each in _SEPARATORS[:-1] if sum(each in line for line in sample) >= len(sample) / 2]
    choices = [separator] if separator else likely or _SEPARATORS
    if len(choices) == 1 and "'" not in head:
        return choices[0], '"'
    found = clevercsv.Detector().detect("\n".join(sample).replace("\0", ""), delimiters=choices)
    chosen = found.delimiter if found and found.delimiter in choices else choices[0]
    return chosen, "'" if found and found.quotechar == "'" else '"'


def _read_with_arrow(text: bytes, head: "Reader", options: ReadOptions, limits: FileLimits) -> Sheet:
    rows, ends = [], [0]
    for row in islice(head, HEAD_ROWS):
        rows.append(row)
        ends.append(head.line_num)
    layout = find_layout(rows, options.header)
    body = [row for row in rows[layout.start :] if any(cell.strip() for cell in row)]
    width = _width_of(layout.names, body)
    limits.check_counts(columns=width)
    if not body and len(rows) < HEAD_ROWS:
        blanks = pa.nulls(sum(map(bool, rows[layout.start :])), pa.string())
        return layout.sheet([pa.chunked_array([blanks])] * width)
    return layout.sheet(_columns_of(text, ends[layout.start], width, head.dialect))


def _width_of(names: list[str] | None, body: list[list[str]]) -> int:
    """A separator may trail the header alone, or the data alone."""
    width = len(names or body[0])
    usual = statistics.mode(map(len, body)) if body else width
    is_trailing = not any(any(row[min(usual, width) :]) for row in [names or [], *body])
    return usual if is_trailing else width


def _columns_of(text: bytes, skipped: int, width: int, dialect: "Dialect") -> list[pa.ChunkedArray]:
    """Of the lines after the first `skipped`."""
    separator, ragged = dialect.delimiter, []
    above = re.match(rb"(?:[^\r\n]*(?:\r\n|\r|\n)){%d}" % skipped, text)
    data = pa.py_buffer(text if width > 1 else text.rstrip())[above.end() if above else 0 :]

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(f'{separator} \t"\x1a'):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(width))),
                block_size=_BLOCK_BYTES,
                use_threads=len(data) > _BLOCK_BYTES,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=dialect.quotechar,
                newlines_in_values=True,
                # With one column, an empty line is a missing value.
                ignore_empty_lines=width > 1,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                default_column_type=pa.string(), strings_can_be_null=True, null_values=[""]
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            _check_quotes(csv.reader(io.StringIO(text.decode(), newline=""), dialect, strict=True))
            if "straddl" in str(error):
                raise OverLimitError(
                    f"A row is longer than the limit of {_BLOCK_BYTES >> 20} MiB. Shorten its longest cell."
                ) from None
            raise
        row = ragged[0]
        raise ragged_error(_line_of(text, row.text), row.actual_columns, width, row.text) from None
    return list(table.columns)


def _line_of(text: bytes, row: str) -> int:
    """Arrow knows no line numbers when it reads on several threads."""
    found = re.search(rb"(?<![^\r\n])%b(?![^\r\n])" % re.escape(row.encode()), text)
    end = found.start() if found else len(text)
    return 1 + (text.count(b"\n", 0, end) or text.count(b"\r", 0, end))


def _has_line_breaks(sheet: Sheet, text: bytes) -> bool:
    lines = (text.count(b"\n") or text.count(b"\r")) + (not text.endswith((b"\n", b"\r")))
    if lines <= sheet.rows + sheet.has_header:
        return False
    texts = (each for each in sheet.columns.values() if pa.types.is_string(each.type))
    return any(pc.any(pc.match_substring_regex(each, "[\r\n]")).as_py() for each in texts)


def _check_quotes(rows: "Reader") -> None:
    finished = 0
    try:
        for _ in rows:
            finished = rows.line_num
    except csv.Error:
        raise InvalidError(
            f"Line {finished + 1} opens a quote that is never closed properly. Close or remove it."
        ) from None
