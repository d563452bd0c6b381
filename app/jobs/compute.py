"""The process in which a slot's steps run. It stays warm, it can be killed, and its crash harms nothing.

It is forked from its slot, which has imported the tasks, so one that is killed is replaced at once.
"""

import multiprocessing
import time
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from threadpoolctl import threadpool_limits

from app.jobs import tasks
from app.jobs.queue import Outcome, Step
from app.runtime.processes import work_in_background
from app.settings import Settings
from app.storage import database
from core.resources import memory_budget

_CONTEXT = multiprocessing.get_context("fork")


class Compute:
    pipe: Connection
    """Becomes readable when there is news."""
    _process: BaseProcess

    def __init__(self, settings: Settings, by_kind: Mapping[str, tasks.Task], threads: int) -> None:
        self._arguments = settings, by_kind, threads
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
            if self._outcome is None and self.pipe.poll(seconds):
                self._outcome = self.pipe.recv()
        except (EOFError, OSError):
            self.interrupt()
            self._outcome = "died"
        return self._outcome

    @property
    def busy_seconds(self) -> float:
        """How long its step has run."""
        return time.monotonic() - self._started_at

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
        pipe, far_end = _CONTEXT.Pipe()
        process = _CONTEXT.Process(target=_serve, args=(far_end, *self._arguments))
        process.start()
        far_end.close()
        self.pipe, self._process = pipe, process


def _serve(pipe: Connection, settings: Settings, by_kind: Mapping[str, tasks.Task], threads: int) -> None:
    work_in_background(settings)
    sessions = database.open_sessions(database.connect(settings))
    with threadpool_limits(threads), memory_budget(settings.memory_budget), suppress(EOFError):
        while True:
            tasks.run(sessions, by_kind, pipe.recv())
            pipe.send("returned")
