"""A job slot: takes steps from the queue, and watches over the processes that compute them.

It runs one step at a time. But a study's cell can be long, and must neither hold up another job nor be
thrown away for it, so an ordinary step may run beside one.
"""

import os
import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from multiprocessing.connection import wait
from pkgutil import resolve_name

import structlog

from app.jobs import queue
from app.jobs.compute import Compute
from app.jobs.heartbeats import Heart
from app.jobs.queue import Step
from app.jobs.tables import Priority
from app.jobs.tasks import Task
from app.runtime import logs
from app.runtime.processes import follow_parent, keep_imports
from app.settings import Settings
from app.storage import database

_TOO_SLOW = "The job passed its time limit of {:g} s. Use fewer nodes, or raise TWINSERVE_JOB_TIME_LIMIT."
_IDLE_POLL_SECONDS = 0.05
_BUSY_POLL_SECONDS = 0.25
_RETRY_SECONDS = 1
_SHORT_CELL_SECONDS = 1
"""An ordinary step waits this long for a cell, so that the two share memory and cores only if they must."""

_log = structlog.get_logger()


def run(settings: Settings, tasks: Mapping[str, str], threads: int) -> None:
    follow_parent()
    logs.configure(settings)
    slot = _Slot(settings, {kind: resolve_name(name) for kind, name in tasks.items()}, threads)
    keep_imports()
    signal.signal(signal.SIGTERM, slot.stop_soon)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
    _log.info("Job slot ready", threads=threads)
    slot.work()


class _Slot:
    """Each turn compares its processes with the database, so a turn that fails is simply taken again."""

    def __init__(self, settings: Settings, tasks: Mapping[str, Task], threads: int) -> None:
        self._id, self._time_limit = database.new_id(), settings.job_time_limit
        engine = database.connect(settings)
        # A connection must not cross a fork: SQLite's locks would be lost. None is in use at that moment.
        os.register_at_fork(before=engine.dispose)
        self._sessions = database.open_sessions(engine)
        self._heart = Heart(self._sessions, self._id, settings.worker_timeout)
        self._new_compute = partial(Compute, settings, tasks, threads)
        self._idle = [self._new_compute()]
        self._busy: dict[Compute, tuple[Step, Priority]] = {}
        self._is_stopping = False

    def stop_soon(self, *_: object) -> None:
        self._is_stopping = True

    def work(self) -> None:
        while not self._is_stopping:
            try:
                self._heart.beat_if_due()
                for compute, (step, _) in list(self._busy.items()):
                    self._check_on(compute, step)
                self._take_a_step()
            except Exception as error:
                logs.report(error, "Unexpected error in a job slot")
                time.sleep(_RETRY_SECONDS)
            pipes = [each.pipe for each in self._busy if not each.pipe.closed]
            wait(pipes, _BUSY_POLL_SECONDS if pipes else _IDLE_POLL_SECONDS)
        self._hand_back()

    def _check_on(self, compute: Compute, step: Step) -> None:
        if compute.outcome() is None:
            with self._sessions.begin() as db:
                if compute.busy_seconds > self._time_limit:
                    queue.fail(db, step, _TOO_SLOW.format(self._time_limit))
                if queue.is_held(db, step, self._id):
                    return
        # The process may itself have just ended the step, and be about to say so.
        outcome = compute.outcome(_BUSY_POLL_SECONDS) or compute.interrupt()
        with self._sessions.begin() as db:
            queue.release(db, step, self._id, outcome)
        del self._busy[compute]
        compute.revive()
        self._idle.append(compute)

    def _take_a_step(self) -> None:
        if not all(
            priority is Priority.background and compute.busy_seconds > _SHORT_CELL_SECONDS
            for compute, (_, priority) in self._busy.items()
        ):
            return
        with self._sessions.begin() as db:
            claimed = queue.claim(db, self._id, Priority.ordinary if self._busy else Priority.background)
        if claimed:
            compute = self._idle.pop() if self._idle else self._new_compute()
            self._busy[compute] = claimed
            compute.start(claimed[0])
        elif len(self._idle) > 1:
            self._idle.pop().interrupt()

    def _hand_back(self) -> None:
        for compute in (*self._idle, *self._busy):
            compute.interrupt()
        with suppress(*database.OUTAGES), self._sessions.begin() as db:
            for step, _ in self._busy.values():
                queue.release(db, step, self._id, "interrupted")
            self._heart.stop(db)
