"""Waiting in line for something scarce, such as a thread or a process, without holding anything meanwhile."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from app.errors import BusyError, UnavailableError
from app.storage.database import OUTAGES, UNAVAILABLE


class Lane:
    """`width` calls work at once, and the others wait in order. Past `capacity` in all, a call is refused."""

    def __init__(self, width: int, capacity: int) -> None:
        self._places, self._capacity, self._calls = asyncio.Semaphore(width), capacity, 0
        self._failed_at = self._succeeded_at = 0.0

    @property
    def is_down(self) -> bool:
        """Whether the database has failed a call since the last one that succeeded."""
        return self._failed_at > self._succeeded_at

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """When the database fails one call, all that wait behind it fail too, without a wait each."""
        if self._calls >= self._capacity:
            raise BusyError("The server has too many calls like this one waiting. Try again shortly.")
        self._calls += 1
        arrived_at = time.monotonic()
        try:
            async with self._places:
                if self._failed_at > arrived_at:
                    raise UnavailableError(UNAVAILABLE)
                yield
            self._succeeded_at = time.monotonic()
        except OUTAGES:
            self._failed_at = time.monotonic()
            raise
        finally:
            self._calls -= 1


UNANSWERED = (UnavailableError, BusyError, *OUTAGES)
"""What a call to the database raises through no fault of its own."""
