"""Reading processes: whatever a request needs whose size the API cannot know beforehand runs in one.

Parsers hold the interpreter's lock, so on a thread they would stall every prediction. In a process they run
at low priority and under a cap on memory, and a file that crashes one takes only its own request with it.
"""

import asyncio
import os
import signal
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Concatenate, ParamSpec, TypeVar

import structlog
from threadpoolctl import threadpool_limits

from app.errors import InvalidError, OverLimitError, ServiceError, UnavailableError
from app.runtime import logs, memory
from app.runtime.lanes import Lane
from app.runtime.processes import CONTEXT, work_in_background
from app.settings import Settings
from app.storage import database
from core.errors import CoreError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_PROCESSES = 2
"""One long call then leaves room for the short ones."""
_CAPACITY = 256
_MOST_SECONDS = 900
_WATCH_SECONDS = 0.01
"""In this time a process can fill about 30 MB, which is how far it can pass its cap."""
_SPARE_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Context:
    """What a function that runs in a reading process is given."""

    settings: Settings
    sessions: database.Sessions


class Reader:
    """One process. It is fit for another call unless it has died, or has grown by over `spare` bytes."""

    def __init__(self, settings: Settings, spare: int, threads: ThreadPoolExecutor) -> None:
        self._settings, self._threads, self.is_fit = settings, threads, True
        self._pipe, self._far_end = CONTEXT.Pipe()
        self._cap = memory.Cap(settings.max_read_memory)
        self._process = CONTEXT.Process(target=_serve, args=(self._far_end, settings, self._cap, spare))

    async def run(
        self,
        work: Callable[Concatenate[Context, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """`work`, its arguments and its result must be picklable."""
        self.is_fit = False
        call = partial(self._call, work, args, kwargs)
        outcome, self.is_fit = await asyncio.get_running_loop().run_in_executor(self._threads, call)
        if isinstance(outcome, Exception):
            raise outcome
        result: Result = outcome
        return result

    def is_alive(self) -> bool:
        return self._process.pid is not None and self._process.is_alive()

    def kill(self) -> None:
        if self.is_alive():
            self._process.kill()

    def _call(self, *call: object) -> Any:
        if self._process.pid is None:
            self._process.start()
            self._far_end.close()
        deadline = time.monotonic() + _MOST_SECONDS
        with suppress(EOFError, ConnectionError):
            self._pipe.send(call)
            while not self._pipe.poll(_WATCH_SECONDS):
                if self._cap.is_passed_by(self._process.pid or 0):
                    self._process.kill()
                    return _out_of_memory(self._settings), False
                if time.monotonic() > deadline:
                    return OverLimitError(
                        f"Reading took over the limit of {_MOST_SECONDS} s. Send less."
                    ), False
            return self._pipe.recv()
        self._process.join()
        structlog.get_logger().warning("A reading process died", exit_code=self._process.exitcode)
        if self._process.exitcode == -signal.SIGKILL:
            return UnavailableError(
                "The server ran short of memory while it read this. Try again later."
            ), False
        return InvalidError("The data crashed the library that reads it. It may be damaged."), False


class Readers:
    """A lane of reading processes, which are started as they are needed and kept warm."""

    def __init__(self, settings: Settings, spare: int = _SPARE_BYTES) -> None:
        self._lane, self._idle = Lane(_PROCESSES, _CAPACITY), list[Reader]()
        self._new_reader = partial(Reader, settings, spare, ThreadPoolExecutor(_PROCESSES))

    @asynccontextmanager
    async def reader(self) -> AsyncIterator[Reader]:
        """A process that is the caller's alone until the block ends."""
        async with self._lane.turn():
            self._idle = [each for each in self._idle if each.is_alive()]
            reader = self._idle.pop() if self._idle else self._new_reader()
            try:
                yield reader
            finally:
                if reader.is_fit:
                    self._idle.append(reader)
                else:
                    reader.kill()

    async def run(
        self,
        work: Callable[Concatenate[Context, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        async with self.reader() as reader:
            return await reader.run(work, *args, **kwargs)

    def close(self) -> None:
        for reader in self._idle:
            reader.kill()


def _serve(pipe: Connection, settings: Settings, cap: memory.Cap, spare: int) -> None:
    work_in_background(settings)
    threadpool_limits(1, user_api="blas")
    context = Context(settings, database.open_sessions(database.connect(settings)))
    most = memory.held_by(os.getpid()) + spare
    with suppress(EOFError):
        while True:
            pipe.send((_outcome(context, cap, *pipe.recv()), memory.held_by(os.getpid()) <= most))


def _outcome(context: Context, cap: memory.Cap, work: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """The result, or the error for the API to raise."""
    cap.begin(os.getpid())
    try:
        return work(context, *args, **kwargs)
    except MemoryError:
        return _out_of_memory(context.settings)
    except (ServiceError, CoreError, OSError, *database.OUTAGES) as error:
        return error
    except Exception as error:
        # Its traceback cannot leave this process.
        logs.report(error, "Unexpected error in a reading process")
        return RuntimeError()
    finally:
        cap.end()


def _out_of_memory(settings: Settings) -> OverLimitError:
    most = settings.max_read_memory.human_readable(separator=" ")
    return OverLimitError(
        "Unpacked, the data passes the limit on memory for reading it, which grows with a file's size up to "
        f"{most} (TWINSERVE_MAX_READ_MEMORY). Send less, or raise it. A workbook passes it with a "
        "stray cell far from its table, or one long text in very many cells: remove that, or save it as CSV."
    )
