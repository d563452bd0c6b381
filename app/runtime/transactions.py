"""The event loop's way to the database."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy.orm import Session

from app.runtime.lanes import Lane
from app.storage.database import Sessions

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_CAPACITY = 1000
"""A transaction takes a few milliseconds, so the last in line waits a few seconds."""


class Transactions:
    """Each runs from start to end on one thread, so a connection never waits for a thread or the reverse."""

    def __init__(self, sessions: Sessions, threads: int) -> None:
        self._sessions, self._threads = sessions, ThreadPoolExecutor(threads)
        self.lane = Lane(threads, _CAPACITY)

    async def run(
        self,
        work: Callable[Concatenate[Session, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Call `work` with a session, and commit."""

        def transaction() -> Result:
            with self._sessions.begin() as db:
                return work(db, *args, **kwargs)

        async with self.lane.turn():
            return await asyncio.get_running_loop().run_in_executor(self._threads, transaction)
