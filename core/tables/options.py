"""What a reader is told."""

from typing import Annotated, Literal, Protocol

from pydantic import AfterValidator, BaseModel, Field

from core.errors import quote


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


class ReadOptions(BaseModel):
    """Each is worked out from the file, unless the file leaves it open."""

    header: Annotated[bool | None, Field(description="Whether the table's first row names the columns.")] = (
        None
    )
    header_line: Annotated[
        Annotated[int, Field(ge=1, le=10_000)] | None,
        Field(description="The line, or the sheet's row, on which the table starts. It counts from 1."),
    ] = None
    header_rows: Annotated[
        Annotated[int, Field(ge=1, le=10)] | None,
        Field(description="How many rows together name the columns."),
    ] = None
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


class Limits(Protocol):
    """A reader reports each size before it builds something of that size. Each method raises to stop it."""

    def check_size(self, size: int, growth: int = ...) -> None:
        """Reading these unpacked bytes takes at most `growth` times as much memory."""

    def check_counts(self, rows: int = 0, columns: int = 0) -> None: ...

    def check_shape(self, rows: int, columns: int) -> None:
        """Of a table whose cells the file need not spell out."""
