"""The process in which a slot's jobs run. It stays warm, it can be killed, and its crash harms nothing."""

import os
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pkgutil import resolve_name
from typing import Any

import structlog
from sqlalchemy.orm import Session
from threadpoolctl import threadpool_limits

from app import database, logs
from app.database import OUTAGES, Sessions
from app.errors import ServiceError
from app.jobs import service
from app.jobs.processes import CONTEXT, follow_parent
from app.jobs.schemas import Progress
from app.jobs.tables import JobRecord
from app.settings import Settings
from core.errors import CoreError
from core.resources import memory_budget

Report = Callable[[str, int, int], None]
Save = Callable[[Session], dict[str, Any]]
"""Stores what a task made, in the transaction that ends its job, and returns the job's result."""
Task = Callable[[Sessions, JobRecord, Report], Save]

_REPORT_SECONDS = 0.2
_SAVE_TRIES = 60


class Compute:
    def __init__(self, settings: Settings, tasks: Mapping[str, str], threads: int) -> None:
        self._arguments = settings, tasks, threads
        self._spawn()

    def start(self, job_id: str) -> None:
        if not self._process.is_alive():
            self.restart()
        with suppress(OSError):
            self._pipe.send_bytes(job_id.encode())

    def wait(self, seconds: float) -> bool:
        """Whether the process is done with its job, or dead."""
        if not self._pipe.poll(seconds):
            return False
        try:
            self._pipe.recv_bytes()
        except (EOFError, OSError):
            self.restart()
        return True

    def restart(self) -> None:
        self.kill()
        self._spawn()

    def kill(self) -> None:
        self._process.kill()
        self._process.join()

    def _spawn(self) -> None:
        self._pipe, far_end = CONTEXT.Pipe()
        self._process = CONTEXT.Process(target=_serve, args=(far_end, *self._arguments))
        self._process.start()
        far_end.close()


def _serve(pipe: Connection, settings: Settings, names: Mapping[str, str], threads: int) -> None:
    follow_parent()
    # A signal to the whole group is the slot's to act on: it hands the job back, where dying would count.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.nice(10)
    logs.configure(settings)
    tasks = {kind: resolve_name(name) for kind, name in names.items()}
    sessions = database.open_sessions(database.connect(settings))
    with threadpool_limits(threads), memory_budget(settings.memory_budget), suppress(EOFError):
        while True:
            _run(sessions, tasks, pipe.recv_bytes().decode())
            pipe.send_bytes(b"")


def _run(sessions: Sessions, tasks: Mapping[str, Task], job_id: str) -> None:
    log = structlog.get_logger().bind(job=job_id)
    try:
        with sessions() as db:
            job = service.find(db, job_id)
        _succeed(sessions, job_id, tasks[job.kind](sessions, job, _reporter(sessions, job_id)))
        log.info("Job done")
        return
    except OUTAGES:
        log.warning("The database is unavailable")
        return
    except CoreError as error:
        reason = str(error)
    except ServiceError as error:
        reason = error.detail
    except MemoryError:
        reason = "The worker ran out of memory. Lower TWINSERVE_MEMORY_BUDGET, or use fewer nodes."
    except Exception:
        log.exception("Unexpected error in a job")
        reason = "The job met an unexpected error. The worker's log has the details, under this job's id."
    log.info("Job failed")
    with suppress(*OUTAGES), sessions.begin() as db:
        service.end(db, job_id, "failed", error=reason)


def _succeed(sessions: Sessions, job_id: str, save: Save) -> None:
    """Work that is finished is worth waiting out a short outage for."""
    for _ in range(_SAVE_TRIES):
        with suppress(*OUTAGES), sessions() as db:
            if service.end(db, job_id, "succeeded", progress={"stage": "done", "done": 1, "total": 1}):
                service.find(db, job_id).result = save(db)
            db.commit()
            return
        time.sleep(1)


def _reporter(sessions: Sessions, job_id: str) -> Report:
    due = 0.0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _REPORT_SECONDS
            with suppress(*OUTAGES), sessions.begin() as db:
                service.report(db, job_id, Progress(stage=stage, done=done, total=total))

    return report
