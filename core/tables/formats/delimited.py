"""CSV and its relatives, in any usual dialect."""

import csv
import io
import re
import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from core.arrays import Ints
from core.errors import DataError, FileLimitError
from core.tables.formats import layout
from core.tables.options import Limits, ReadOptions
from core.tables.raw import RawTable

_SEPARATORS = ",;\t| "
_EXCEL_HINT = re.compile(rb'"?sep=(.)"?(?=[\r\n])')
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 30, 400
_BLOCK_BYTES = 4 * 2**20
_PLAIN_NAME = rb"\w++(?:[ .-]++\w++)*+"
_PLAIN_HEADER = re.compile(rb"(%b(?:,%b)*+)\r?\n" % (_PLAIN_NAME, _PLAIN_NAME))
_PLAIN_BYTES = bytes(range(32, 127)).translate(None, b"\"'") + b"\n"
_LAYOUT_OPTIONS = frozenset(ReadOptions.model_fields)

csv.field_size_limit(sys.maxsize)


def read(text: bytes, options: ReadOptions, limits: Limits, known: Sequence[str]) -> RawTable:
    """`text` is UTF-8."""
    if hint := _EXCEL_HINT.match(text):
        options = options.model_copy(update={"separator": options.separator or hint[1].decode()})
        text = text[hint.end() :]
    separator, quote_mark = _dialect(text, options, known)
    options, rows_of = (
        options.model_copy(update={"separator": separator}),
        partial(_rows, separator, quote_mark),
    )
    lines, head = _unzipped(islice(rows_of(text), layout.head_rows(options)))
    # Arrow's reader cannot pass over the spaces that align columns or come before a quote.
    if separator == " " or f"{separator} {quote_mark}".encode() in text[:_BLOCK_BYTES]:
        limits.check_counts(columns=max(map(len, head), default=0) - 1)
        lines, rows = _unzipped(rows_of(re.sub(rb" +(?=[\r\n]|$)", b"", text.rstrip()), strict=True))
        return layout.read_grid(rows, lines, options, known)

    found = layout.find_layout(head, lines, options, known)
    body = [row for row in head[found.start :] if any(map(str.strip, row))]
    if found.names and layout.has_row_names(found.names, body):
        found = replace(found, names=["", *found.names])
    width = _width_of(found.names, body)
    limits.check_counts(columns=width)
    first_line = lines[found.start] if found.start < len(lines) else sys.maxsize
    start = sum(len(line[0]) for line in islice(_LINE.finditer(text), first_line - 1))
    columns = _Body(text, start, width, separator, quote_mark, limits).read()
    breaks = _line_breaks(columns) if quote_mark.encode() in text else 0
    if np.any(breaks):
        # A quote that is left open swallows the rows after it, and Arrow does not object.
        _check_quotes(rows_of(text, strict=True))
    rows_before = np.arange(len(columns[0]))
    return found.table(columns, min(first_line, 2**31) + rows_before + np.cumsum(breaks) - breaks)


def split_if_plain(data: bytes, options: ReadOptions, known: Sequence[str]) -> tuple[list[str], bytes] | None:
    """The names and the lines below them, if `read` would only part those at each comma and line feed.

    Whether the lines are as wide as the header is left to the caller.
    """
    is_told = not options.model_fields_set.isdisjoint(_LAYOUT_OPTIONS)
    if is_told or len(data) > _BLOCK_BYTES or not (header := _PLAIN_HEADER.match(data)):
        return None
    names, body = header[1].decode().split(","), data[header.end() :]
    body = (body.replace(b"\r\n", b"\n") if b"\r" in body else body).rstrip(b"\n")
    is_header = len(distinct := set(names)) == len(names) and distinct.issuperset(known)
    if not (is_header and body) or body.translate(None, _PLAIN_BYTES) or header[1] in body:
        return None
    return names, body


def has_usual_quotes(head: bytes, options: ReadOptions) -> bool:
    """Whether a file that starts so is sure to be read with double quotes, straight after the separator."""
    *sniffed, rest = head.split(b"\n", _SNIFFED_LINES)
    if len(sniffed) < _SNIFFED_LINES or _EXCEL_HINT.match(head) or f'{options.separator} "'.encode() in head:
        return False
    return b"'" not in head[: len(head) - len(rest)] or _dialect(head, options, ())[1] == '"'


def _dialect(text: bytes, options: ReadOptions, known: Sequence[str]) -> tuple[str, str]:
    """The separator and the quote mark. A first line of a model's names shows them with no search."""
    skipped = (options.header_line or 1) - 1
    lines = [
        line[0].decode().rstrip("\r\n")
        for line in islice(_LINE.finditer(text), skipped, skipped + _SNIFFED_LINES)
    ]
    first = next(filter(str.strip, lines), "").strip()
    # Under a single name, spaces part the words of a text and not its columns.
    separators = options.separator or (_SEPARATORS if " " in first else _SEPARATORS.strip(" "))
    if named := [each for each in separators if known and {*first.replace('"', "").split(each)} >= {*known}]:
        separators = named[0]
        if b"'" not in text:
            return separators, '"'
    sample = "\n".join(line[:_SNIFFED_CHARACTERS] for line in lines if line.strip()).replace("\0", "")
    found = clevercsv.Detector().detect(sample, delimiters=list(separators), method="consistency")
    return (found and found.delimiter) or separators[0], "'" if found and found.quotechar == "'" else '"'


def _rows(
    separator: str, quote_mark: str, text: bytes, *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it starts."""
    source = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    reader = csv.reader(
        source, delimiter=separator, quotechar=quote_mark, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise DataError(
            f"Line {line} opens a quote that is never closed properly. Close or remove it."
        ) from None


def _unzipped(rows: Iterator[tuple[int, list[str]]]) -> tuple[list[int], list[list[str]]]:
    pairs = list(rows)
    return [line for line, _ in pairs], [row for _, row in pairs]


def _check_quotes(rows: Iterator[object]) -> None:
    for _ in rows:
        pass


def _width_of(names: list[str] | None, body: list[list[str]]) -> int:
    """A separator may trail the header alone, or the data alone."""
    width = len(names or body[0])
    usual = statistics.mode(map(len, body)) if body else width
    is_trailing = not any(any(row[min(usual, width) :]) for row in [names or [], *body])
    return usual if is_trailing else width


def _line_breaks(columns: list[pa.ChunkedArray]) -> Ints:
    """How many each row has inside its cells."""
    breaks = np.zeros(len(columns[0]), int)
    for column in columns:
        held = [chunk.buffers()[2].to_pybytes() for chunk in column.chunks if chunk.buffers()[2]]
        if any(b"\n" in each or b"\r" in each for each in held):
            breaks += pc.count_substring_regex(column, r"\r\n?|\n").fill_null(0).to_numpy()
    return breaks


class _Body:
    """The rows after the header, as Arrow reads them. Empty lines are blank rows, except at the end."""

    def __init__(
        self, text: bytes, start: int, width: int, separator: str, quote_mark: str, limits: Limits
    ) -> None:
        self._text, self._start, self._width, self._limits = text, start, width, limits
        self._separator, self._quote_mark = separator, quote_mark

    def read(self) -> list[pa.ChunkedArray]:
        text = self._text
        end = len(text) - len(text[-4096:]) + len(text[-4096:].rstrip(b"\r\n \x1a"))
        if end <= self._start:
            return [pa.chunked_array([], pa.string())] * self._width
        if self._width * len(text) > 2**22 and len(text) < 2**26:
            # An empty line takes one byte, and becomes a whole row of cells.
            self._limits.check_shape(
                text.count(b"\n\n") * 2 + text.count(b"\n\r") + text.count(b"\r\r") * 2, self._width
            )
        ragged: list[pyarrow.csv.InvalidRow] = []
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(text)[self._start : end]),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(self._width))),
                    block_size=_BLOCK_BYTES,
                    use_threads=len(text) > 2 * _BLOCK_BYTES,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator,
                    quote_char=self._quote_mark,
                    newlines_in_values=self._quote_mark.encode() in text,
                    ignore_empty_lines=False,
                    invalid_row_handler=lambda row: ragged.append(row) or "error",  # type: ignore[func-returns-value]
                ),
                pyarrow.csv.ConvertOptions(
                    default_column_type=pa.string(),
                    strings_can_be_null=True,
                    null_values=[""],
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid as error:
            return self._after_a_fault(error, ragged)
        return list(table.columns)

    def _after_a_fault(
        self, error: pa.ArrowInvalid, ragged: list[pyarrow.csv.InvalidRow]
    ) -> list[pa.ChunkedArray]:
        """A line with nothing but spaces and separators is a blank row, however many of them it has."""
        nothing = rb"(?<![^\r\n])[%b \t\x1a]+(?![^\r\n])" % re.escape(self._separator.encode())
        above, body = self._text[: self._start], self._text[self._start :]
        blank = self._separator.encode() * (self._width - 1)
        if ragged and (evened := re.sub(nothing, lambda line: blank * (line[0] == blank), body)) != body:
            self._text = above + evened
            return self.read()
        lines_above = len(above.splitlines())
        for line, row in _rows(self._separator, self._quote_mark, self._text, strict=True):
            if row and len(row) != self._width and line > lines_above:
                raise layout.ragged_error(line, len(row), self._width, self._separator.join(row))
        if "straddl" in str(error):
            raise FileLimitError(
                f"A row is longer than the limit of {_BLOCK_BYTES >> 20} MiB. Shorten its longest cell."
            )
        raise error
