"""A file's cells before they mean anything: as text, or in the types that its format gave them."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, time
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Ints
from core.errors import DataError, listing, quote
from core.tables.options import ReadOptions

HEADER_REMEDY = 'If its first row was misjudged, set "header".'

_NO_OPTIONS = ReadOptions()
_THREE_DECIMALS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


@dataclass
class RawTable:
    columns: dict[str, pa.ChunkedArray]
    file_format: str = ""
    options: ReadOptions = field(default_factory=lambda: _NO_OPTIONS)
    """Those that were given, and the layout that was found."""
    lines: Ints | None = None
    """Where each row starts in the file or the sheet, from 1. None for a format that has no lines."""
    target: str | None = None
    """If the format declares one."""
    declared: dict[str, str] = field(default_factory=dict)
    """What the format says of a column: "category", or the order of a date's parts, such as "ymd"."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        return cls(dict(zip(table.column_names, table.columns, strict=True)))

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def select(self, names: Sequence[str]) -> Self:
        """A model's columns: by name or, with no header, by order."""
        columns = self.columns
        if self.file_format == "libsvm":
            columns = dict.fromkeys(numbered(len(names)), pa.chunked_array([np.zeros(self.rows)])) | columns
        elif self.options.header is False and len(columns) == len(names):
            if self.rows and {as_text(each[0].as_py()) for each in columns.values()} == set(names):
                raise DataError(
                    "The first row names the model's columns, but was read as data. Set header=true."
                )
            columns = dict(zip(names, columns.values(), strict=True))
        check_columns(names, list(columns), HEADER_REMEDY)
        return replace(self, columns={name: columns[name] for name in names})

    def without_blank_rows(self) -> Self:
        if not all(column.null_count for column in self.columns.values()):
            return self
        is_filled = np.logical_or.reduce([column.is_valid().to_numpy() for column in self.columns.values()])
        if not (blank := np.count_nonzero(~is_filled)):
            return self
        return replace(
            self,
            columns={name: column.filter(is_filled) for name, column in self.columns.items()},
            lines=None if self.lines is None else self.lines[is_filled],
            notes=[*self.notes, f"Blank rows were passed over: {blank:,}."],
        )

    def cell_error(self, row: int, name: str, problem: str, remedy: str) -> DataError:
        line = "" if self.lines is None else f" (line {self.lines[row]} of the file)"
        cell = quote(self.columns[name][int(row)])
        return DataError(f"Row {row}, column {quote(name)}: {cell} {problem}{line}. {remedy}")

    def carried(self, name: str) -> pa.ChunkedArray:
        """A column to hand back beside the answers: as numbers, if that would respell none of its cells."""
        cells = self.columns[name]
        if pa.types.is_string(cells.type):
            cells = pc.utf8_trim_whitespace(cells)
            for kind in (pa.int64(), pa.float64()):
                with suppress(pa.ArrowInvalid):
                    cells[:100].cast(kind)
                    numbers = cells.cast(kind)
                    if numbers.cast(pa.string()).equals(pc.replace_substring_regex(cells, r"\.0$", "")):
                        return numbers if pc.all(pc.is_finite(numbers)).as_py() else cells
        return cells


def check_columns(needed: Sequence[str], present: Sequence[str], remedy: str = "") -> None:
    found = set(present)
    if absent := [name for name in needed if name not in found]:
        problem = f"The model needs the column {listing(absent)}. The table has {listing(list(present))}."
        raise DataError(f"{problem} {remedy}".strip())


def named(names: Sequence[str], columns: Sequence[pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    """A column with no name is called after its position, or dropped if it is empty too."""
    cleaned = [normalize("NFC", " ".join(name.replace("\0", " ").splitlines()).strip()) for name in names]
    "".join(cleaned).encode()  # raises for a lone surrogate, which JSON can hold and Arrow cannot
    pairs = [
        (name or ("index" if position == 1 and "index" not in cleaned else f"column_{position}"), column)
        for position, (name, column) in enumerate(zip(cleaned, columns, strict=True), start=1)
        if name or column.null_count < len(column)
    ]
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise DataError(
                f"{count} columns are called {quote(name)}. Give each its own name. Or set header_rows=2 "
                "if two header rows name the columns together, or header=false if the first row is data."
            )
    return dict(pairs)


def numbered(count: int) -> list[str]:
    return [f"column_{position}" for position in range(1, count + 1)]


def column_of(cells: Sequence[Any]) -> pa.ChunkedArray:
    """Python values in their own type, if they share one, and otherwise as text."""
    cells = [None if cell == "" or cell != cell else cell for cell in cells]
    if set(map(type, cells)) - {type(None)} in ({bool}, {int}, {float}, {int, float}):
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.chunked_array([pa.array(cells)])
    return pa.chunked_array([[None if cell is None else as_text(cell) for cell in cells]], pa.string())


def as_text(cell: Any) -> str:
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell)
    text = cell.isoformat() if isinstance(cell, date | time) else str(cell)
    # A fourth decimal keeps a number that was never text from being taken for thousands.
    return f"{text}0" if isinstance(cell, float) and _THREE_DECIMALS.fullmatch(text) else text
