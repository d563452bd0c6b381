"""What a reader is told, and what it returns."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal
from unicodedata import normalize

import pyarrow as pa
from pydantic import AfterValidator, Field

from app.errors import InvalidError
from app.schemas import Body
from core.errors import quote

SAMPLE_ROWS = 1000
"""How many of a column's first cells are looked at, to judge what it holds."""


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"{quote(name)} is not an encoding. Try utf-8, utf-16 or cp1252.") from None
    return name


def _one_character(text: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise ValueError('Give one character, or "tab" or "space".')
    return character


class ReadOptions(Body):
    """Each is worked out from the file, unless the file leaves it open."""

    header: Annotated[bool | None, Field(description="Whether the first row names the columns.")] = None
    separator: Annotated[
        Annotated[str, AfterValidator(_one_character)] | None,
        Field(description="Between a CSV file's values."),
    ] = None
    decimal: Annotated[Literal[".", ","] | None, Field(description="The decimal mark.")] = None
    day_first: Annotated[bool | None, Field(description="Whether 03/04/2024 is in April.")] = None
    encoding: Annotated[
        Annotated[str, AfterValidator(_known_encoding)] | None, Field(description="Of a text file.")
    ] = None
    sheet: Annotated[str | None, Field(description="The name of a workbook's sheet.")] = None


@dataclass
class Sheet:
    """A file's cells: as text, or in the types that its format gave them."""

    columns: dict[str, pa.ChunkedArray]
    has_header: bool = True
    target: str | None = None
    """If the format declares one."""
    categories: set[str] = field(default_factory=set)
    """Columns that the format declares to be categories."""
    is_typed: bool = False
    """Whether the format tells the text "1" from the number 1."""
    is_workbook: bool = False
    separator: str | None = None
    blank_rows: pa.ChunkedArray | None = None
    """Marks the rows that hold separators and nothing else."""
    notes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return min(map(len, self.columns.values()), default=0)


def named(names: Sequence[str], columns: Sequence[pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    """A column with no name is called after its place, or dropped if it is empty too."""
    cleaned = [normalize("NFC", " ".join(name.replace("\0", " ").splitlines()).strip()) for name in names]
    "".join(cleaned).encode()  # raises for a lone surrogate, which JSON can hold and Arrow cannot
    pairs = [
        (name or ("index" if place == 1 and "index" not in cleaned else f"column_{place}"), column)
        for place, (name, column) in enumerate(zip(cleaned, columns, strict=True), start=1)
        if name or column.null_count < len(column)
    ]
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise InvalidError(
                f"{count} columns are called {quote(name)}. Give each its own name, or set header=false "
                "if the first row is data."
            )
    return dict(pairs)


def numbered(count: int) -> list[str]:
    return [f"column_{place}" for place in range(1, count + 1)]


def column_of(cells: Sequence[Any]) -> pa.ChunkedArray:
    """Python values in their own type, if they share one, and otherwise as text."""
    cells = [None if cell == "" else cell for cell in cells]
    if set(map(type, cells)) - {type(None)} in ({bool}, {int}, {float}, {int, float}):
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.chunked_array([pa.array(cells, from_pandas=True)])
    return pa.chunked_array(
        [pa.array([None if cell is None else as_text(cell) for cell in cells], pa.string())]
    )


def as_text(cell: Any) -> str:
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell)
    return cell.isoformat() if isinstance(cell, date) else str(cell)
