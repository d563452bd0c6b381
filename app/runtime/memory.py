"""A cap on a reading process's memory. The API watches what the process holds, and kills it at the cap.

A limit on address space would not do: Arrow reserves gigabytes that it never touches for a wide file, and
native code that is refused an allocation may hang. Only Linux shows what another process holds this cheaply.
"""

import multiprocessing
import resource
from contextlib import suppress
from pathlib import Path

_MARGIN_SHARE = 16
"""Any call may take a sixteenth of the ceiling, for libraries' buffers and what cannot be measured."""

_current: "Cap | None" = None
"""In a reading process, its own."""


class Cap:
    """Shared by the API and one reading process."""

    def __init__(self, ceiling: int) -> None:
        self._ceiling, self._held_before = ceiling, 0
        self._most = multiprocessing.RawValue("q", 0)

    def is_passed_by(self, pid: int) -> bool:
        return bool(0 < self._most.value < held_by(pid))

    def begin(self, pid: int) -> None:
        """In the reading process, before a call: it may add up to the ceiling to what it holds now."""
        global _current
        _current, self._held_before = self, held_by(pid)
        self.allow(self._ceiling)

    def allow(self, allowance: int) -> None:
        self._most.value = self._held_before + min(self._ceiling // _MARGIN_SHARE + allowance, self._ceiling)

    def end(self) -> None:
        self._most.value = 0


def allow(allowance: int) -> None:
    """Change how much the running call may take. Outside a reading process this does nothing."""
    if _current:
        _current.allow(allowance)


def held_by(pid: int) -> int:
    """Resident bytes, or 0 where that cannot be told."""
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
    return 0
