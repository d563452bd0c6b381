"""Refusals for input past a limit. Each names the limit and its setting."""

from typing import Literal

from pydantic import ByteSize

from app.errors import OverLimitError
from app.runtime import memory
from app.settings import Settings

SizeSetting = Literal["max_upload_size", "max_predict_size"]

_GROWTH = 48
"""The most memory that a byte of a plain file takes to read. Short rows of JSON arrays come near it."""
_CELL_BYTES = 4
"""The least that a cell takes, however little its file spends on it."""


def too_large(what: str, limit: ByteSize, setting: str | None) -> str:
    remedy = f" Send less, or raise TWINSERVE_{setting.upper()}." if setting else ""
    return f"{what} is larger than the limit of {limit.human_readable(separator=' ')}.{remedy}"


def check_count(
    what: str, count: int, things: Literal["rows", "columns", "classes"], settings: Settings
) -> None:
    if count > (limit := getattr(settings, f"max_{things}")):
        raise OverLimitError(
            f"{what} has more than the limit of {limit:,} {things}. "
            f"Send fewer, or raise TWINSERVE_MAX_{things.upper()}."
        )


class FileLimits:
    """The limits on one file, and on the memory of the process that reads it.

    That memory grows only with sizes that have been measured and found within the limit. So a small file
    that unpacks in some way that no reader foresaw meets a low cap, and meets it soon.
    """

    def __init__(self, settings: Settings, setting: SizeSetting) -> None:
        self._settings, self._setting, self._allowance = settings, setting, 0

    def check_size(self, size: int, growth: int = _GROWTH) -> None:
        limit = getattr(self._settings, self._setting)
        if size > limit:
            raise OverLimitError(too_large("Unpacked, the file", limit, self._setting))
        self._allowance = max(self._allowance, growth * size)
        memory.allow(min(self._allowance, self._settings.max_read_memory))

    def check_counts(self, rows: int = 0, columns: int = 0) -> None:
        check_count("The file", rows, "rows", self._settings)
        check_count("The file", columns, "columns", self._settings)

    def check_shape(self, rows: int, columns: int) -> None:
        """Before a table is built whose cells the file need not spell out."""
        self.check_counts(rows, columns)
        self.check_size(_CELL_BYTES * rows * columns)

    def finish(self) -> None:
        """The file has been read, and what follows is not bounded by its size."""
        memory.allow(self._settings.max_read_memory)
