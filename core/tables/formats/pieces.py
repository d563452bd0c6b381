"""Read a CSV file in pieces, each by itself. It must have been read whole once, which settled its layout.

The pieces are right only if their rows add up to as many as were found then, which the caller must check:
a cut inside a quote adds a row, and so does an empty line at the end.
"""

import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from core.tables.cells.missing import MISSING_MARKS
from core.tables.formats import delimited, files
from core.tables.options import ReadOptions

_PIECE_BYTES = 4 * 2**20
"""Enough that the calls for each column cost little beside its cells."""
_LAYOUT = {"header": True, "header_line": 1, "header_rows": 1, "encoding": "utf_8"}
_MAY_CHANGE = r"^\s*['\"]"
"""A text that the whole file's reader may unescape or unquote."""


class NeedsWholeFileError(Exception):
    """What a cell means may depend on the rest of the file."""


@dataclass(frozen=True)
class Piece:
    text: bytes
    separator: str

    @classmethod
    def all_of(cls, file: io.RawIOBase, options: ReadOptions) -> Iterator[Self]:
        """The lines below the header. `options` are those that the whole file's reader returned."""
        text, separator = file.read(_PIECE_BYTES) or b"", options.separator or ""
        # With semicolons, 1.234 may be over a thousand.
        is_usual = (
            separator in (",", "\t", "|") and options.model_dump(exclude_none=True).items() >= _LAYOUT.items()
        )
        if not (
            is_usual
            and (options.decimal, options.day_first) == (None, None)
            and files.is_delimited(text, ReadOptions())
            and delimited.has_usual_quotes(text, options)
        ):
            raise NeedsWholeFileError
        header, _, text = text.partition(b"\n")
        if header.count(b'"') % 2 or b"\r" in header[:-1]:
            raise NeedsWholeFileError
        while more := file.read(_PIECE_BYTES):
            if not (end := text.rfind(b"\n") + 1):
                raise NeedsWholeFileError
            yield cls(text[:end], separator)
            text = text[end:] + more
        yield cls(text.rstrip(b"\r\n \x1a"), separator)

    def read(
        self, names: list[str], numbers: Collection[str], texts: Collection[str]
    ) -> dict[str, pa.ChunkedArray]:
        """Of all the file's `names`, those wanted as finite numbers and those wanted as text."""
        has_quotes = b'"' in self.text
        if has_quotes and self.text.count(b'"') % 2:
            raise NeedsWholeFileError
        types = dict.fromkeys(numbers, pa.float64()) | dict.fromkeys(texts, pa.string())
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(self.text),
                pyarrow.csv.ReadOptions(column_names=names, block_size=len(self.text) + 1, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=has_quotes, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=list(MISSING_MARKS),
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            raise NeedsWholeFileError from None
        return dict(zip(types, map(_checked, table.columns), strict=True))


def _checked(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    is_text = pa.types.is_string(cells.type)
    is_odd = pc.match_substring_regex(cells, _MAY_CHANGE) if is_text else pc.invert(pc.is_finite(cells))
    if pc.any(is_odd).as_py():
        raise NeedsWholeFileError
    return pc.if_else(pc.equal(cells, ""), None, cells) if is_text else cells
