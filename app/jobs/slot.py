"""A job slot: takes one job at a time from the queue and watches over the process that computes it."""

import os
import signal
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

import structlog
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer

from app.jobs import heartbeats, queue, steps
from app.jobs.compute import Compute
from app.jobs.queue import Queue, Step
from app.runtime import logs
from app.runtime.processes import follow_parent
from app.settings import Settings
from app.storage import database
from app.storage.database import OUTAGES, Sessions

_TOO_SLOW = "The job passed its time limit of {:g} s. Use fewer nodes, or raise TWINSERVE_JOB_TIME_LIMIT."
_POLL_SECONDS = 0.05
_CANCEL_CHECK_SECONDS = 0.25


def run(settings: Settings, tasks: Mapping[str, str], threads: int) -> None:
    follow_parent()
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    logs.configure(settings)
    slot_id, engine = database.new_id(), database.connect(settings)
    sessions = database.open_sessions(engine)
    compute = Compute(settings, tasks, threads)
    runner = _Runner(sessions, Queue(engine, settings), compute, settings.job_time_limit, stopping)
    DBOS(config=_configuration(settings, slot_id))

    @DBOS.workflow(name=queue.WORKFLOW)
    def run_step(job_id: str, place: int) -> None:
        runner.run(Step(job_id, place))

    heartbeats.beat(sessions, slot_id)
    DBOS.launch()
    DBOS.register_queue(queue.QUEUE, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS)
    structlog.get_logger().info("Job slot ready", threads=threads)
    heartbeats.keep_watch(sessions, slot_id, settings.worker_timeout, stopping)

    runner.stop()
    DBOS.destroy()
    with suppress(*OUTAGES):
        heartbeats.resign(sessions, slot_id)
    # An interrupted workflow's thread never returns, which is what leaves its job for another slot.
    os._exit(0)


def _configuration(settings: Settings, slot_id: str) -> DBOSConfig:
    return DBOSConfig(
        name=queue.APPLICATION,
        system_database_url=settings.database_url,
        application_version=queue.WORKFLOW_VERSION,
        executor_id=slot_id,
        serializer=DBOSPortableJSONSerializer(),
        run_migrations=False,
        sys_db_pool_size=4,
        log_level="WARNING",
    )


class _Runner:
    def __init__(
        self, sessions: Sessions, queue: Queue, compute: Compute, time_limit: float, stopping: threading.Event
    ) -> None:
        self._sessions, self._queue, self._compute, self._stopping = sessions, queue, compute, stopping
        self._time_limit, self._busy = time_limit, threading.Lock()

    def run(self, step: Step) -> None:
        """Return only once the step has ended."""
        with self._busy:
            while not self._stopping.is_set():
                try:
                    if self._attempt(step):
                        return
                except OUTAGES:
                    time.sleep(1)
            was_interrupted = self._compute.is_busy
            self._compute.kill()
            with suppress(*OUTAGES), self._sessions.begin() as db:
                steps.hand_back(db, step, was_interrupted=was_interrupted)
        threading.Event().wait()

    def stop(self) -> None:
        with self._busy:
            self._compute.kill()

    def _attempt(self, step: Step) -> bool:
        """Whether the step has ended."""
        with self._sessions.begin() as db:
            if not steps.begin_attempt(db, self._queue, step):
                return True
        self._compute.start(step)
        while not self._compute.wait(_CANCEL_CHECK_SECONDS):
            if self._stopping.is_set():
                return False
            with suppress(*OUTAGES):
                if self._compute.busy_seconds > self._time_limit:
                    with self._sessions.begin() as db:
                        steps.fail(db, self._queue, step, _TOO_SLOW.format(self._time_limit))
                # The process may itself have just ended the step, and be about to say so.
                if self._has_ended(step):
                    if not self._compute.wait(_CANCEL_CHECK_SECONDS):
                        self._compute.restart()
                    return True
        return self._has_ended(step)

    def _has_ended(self, step: Step) -> bool:
        with self._sessions() as db:
            return steps.pending(db, step) is None
