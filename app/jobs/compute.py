"""The process in which a slot's steps run. It stays warm, it can be killed, and its crash harms nothing."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name

from threadpoolctl import threadpool_limits

from app.jobs import tasks
from app.jobs.queue import Outcome, Step
from app.runtime.processes import CONTEXT, work_in_background
from app.settings import Settings
from app.storage import database
from core.resources import memory_budget

_READY, _RETURNED = "ready", "returned"


class Compute:
    pipe: Connection
    """Becomes readable when there is news."""
    _process: BaseProcess
    _ready_at: float

    def __init__(self, settings: Settings, tasks: Mapping[str, str], threads: int) -> None:
        self._arguments = settings, tasks, threads
        self._outcome: Outcome | None = None
        self._spawn()

    def start(self, step: Step) -> None:
        self.revive()
        self._outcome, self._started_at = None, time.monotonic()
        with suppress(OSError):
            self.pipe.send(step)

    def outcome(self, seconds: float = 0) -> Outcome | None:
        """None while the step is still running, after a wait of `seconds`."""
        try:
            while self._outcome is None and self.pipe.poll(seconds):
                if self.pipe.recv() == _READY:
                    self._ready_at = time.monotonic()
                else:
                    self._outcome = "returned"
        except (EOFError, OSError):
            self.interrupt()
            self._outcome = "died"
        return self._outcome

    @property
    def busy_seconds(self) -> float:
        """How long its step has run. The time that the process took to start is not the step's."""
        return time.monotonic() - max(self._started_at, self._ready_at)

    def interrupt(self) -> Outcome:
        # It is not waited for: at its priority, even dying can take seconds on a busy machine.
        self._process.kill()
        self.pipe.close()
        self._outcome = "interrupted"
        return self._outcome

    def revive(self) -> None:
        if self.pipe.closed or not self._process.is_alive():
            self._spawn()

    def _spawn(self) -> None:
        pipe, far_end = CONTEXT.Pipe()
        process = CONTEXT.Process(target=_serve, args=(far_end, *self._arguments))
        process.start()
        far_end.close()
        self.pipe, self._process, self._ready_at = pipe, process, math.inf


def _serve(pipe: Connection, settings: Settings, names: Mapping[str, str], threads: int) -> None:
    work_in_background(settings)
    by_kind = {kind: resolve_name(name) for kind, name in names.items()}
    sessions = database.open_sessions(database.connect(settings))
    with threadpool_limits(threads), memory_budget(settings.memory_budget), suppress(EOFError):
        pipe.send(_READY)
        while True:
            tasks.run(sessions, by_kind, pipe.recv())
            pipe.send(_RETURNED)
