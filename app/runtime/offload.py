"""Run heavy work for a request in another process, at low priority.

Parsers hold the interpreter's lock, so on a thread they would stall every prediction. And a file that
crashes a parser then takes only its own request with it.
"""

import asyncio
import multiprocessing
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import asynccontextmanager
from multiprocessing import forkserver
from typing import Any

from starlette.concurrency import run_in_threadpool
from threadpoolctl import threadpool_limits

from app.errors import OverLimitError
from app.runtime.processes import follow_parent

_CONTEXT = multiprocessing.get_context("forkserver")


def warm_up(*modules: str) -> None:
    """Import `modules` once, in the background, in the process from which the others are forked."""
    _CONTEXT.set_forkserver_preload(list(modules))
    forkserver.ensure_running()


class Offload:
    """At most `processes` calls run at once. Without `reuse` each gets a new one, to free all its memory."""

    def __init__(self, processes: int, *, reuse: bool) -> None:
        self._places, self._reuse = asyncio.Semaphore(processes), reuse
        self._idle: list[ProcessPoolExecutor] = []

    @asynccontextmanager
    async def process(self) -> AsyncIterator[Callable[..., Awaitable[Any]]]:
        """A way to call functions in one process, which is the caller's alone until the block ends."""
        async with self._places:
            executor = self._idle.pop() if self._idle else ProcessPoolExecutor(1, _CONTEXT, _prepare)
            is_reusable = self._reuse
            try:
                yield lambda *call: run_in_threadpool(lambda: executor.submit(*call).result())
            except BrokenProcessPool:
                is_reusable = False
                raise OverLimitError(
                    "Reading the request took more memory than there is. Send less."
                ) from None
            finally:
                if is_reusable:
                    self._idle.append(executor)
                else:
                    executor.shutdown(wait=False)

    def close(self) -> None:
        for executor in self._idle:
            executor.shutdown()


def _prepare() -> None:
    follow_parent()
    os.nice(19)
    threadpool_limits(1, user_api="blas")
