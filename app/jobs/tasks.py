"""Run one step of a job and record how it ended."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Protocol

import structlog
from sqlalchemy.orm import Session

from app.errors import ServiceError
from app.jobs import queue, service
from app.jobs.queue import Step
from app.jobs.tables import JobRecord, StepRecord
from app.runtime import logs
from app.storage.database import OUTAGES, Sessions
from core.errors import CoreError

Report = Callable[[str, int, int], None]
"""Takes the stage, the steps done and the steps in all."""
Save = Callable[[Session], dict[str, Any]]
"""Stores what a task made, in the transaction that ends its job, and returns the job's result."""

_REPORT_SECONDS = 0.2
_COMMIT_SECONDS = 60
_SETBACK_SECONDS = 3
"""A pause before the next attempt, so that one bad moment does not use them all up."""


class Task(Protocol):
    """What a feature provides for each kind of job that it starts."""

    def run_part(self, sessions: Sessions, job: JobRecord, index: int) -> Any:
        """A result that can be stored as JSON. Needed only for a kind of job that has parts."""

    def finish(self, sessions: Sessions, job: JobRecord, parts: list[StepRecord], report: Report) -> Save: ...


def run(sessions: Sessions, tasks: Mapping[str, Task], step: Step) -> None:
    """A step whose end cannot be recorded is left pending, for its slot to put back in the queue."""
    with structlog.contextvars.bound_contextvars(job=step.job_id, step=step.place):
        try:
            if reason := _attempt(sessions, tasks, step):
                _commit(sessions, lambda db: queue.fail(db, step, reason))
        except Exception as error:
            logs.report(error, "Unexpected error in recording a job's failure")
            time.sleep(_SETBACK_SECONDS)


def _attempt(sessions: Sessions, tasks: Mapping[str, Task], step: Step) -> str | None:
    """The reason, if the step fails. An outage is no fault of the step's, and is raised."""
    try:
        _commit(sessions, _work(sessions, tasks, step))
    except OUTAGES:
        raise
    except (CoreError, ServiceError) as error:
        return str(error)
    except MemoryError:
        return "The worker ran out of memory. Lower TWINSERVE_MEMORY_BUDGET, or use fewer nodes."
    except Exception as error:
        logs.report(error, "Unexpected error in a job")
        return "The job met an unexpected error. The worker's log names it, under this job's id."
    return None


def _work(sessions: Sessions, tasks: Mapping[str, Task], step: Step) -> Callable[[Session], None]:
    """Do the step, and return the write that ends it."""
    with sessions() as db:
        job = service.find(db, step.job_id)
        parts = queue.parts_of(db, job.id) if step.is_final else []
    if not step.is_final:
        result = tasks[job.kind].run_part(sessions, job, step.place - 1)
        return lambda db: queue.end_part(db, step, result)
    save = tasks[job.kind].finish(sessions, job, parts, _reporter(sessions, job.id))

    def succeed(db: Session) -> None:
        if service.lock(db, job.id):
            progress = {"stage": "done", "done": 1, "total": 1}
            service.end(db, job.id, "succeeded", progress=progress, result=save(db))

    return succeed


def _commit(sessions: Sessions, write: Callable[[Session], None]) -> None:
    """Work that is finished is worth waiting out a short outage for."""
    deadline = time.monotonic() + _COMMIT_SECONDS
    while True:
        try:
            with sessions.begin() as db:
                return write(db)
        except OUTAGES:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)


def _reporter(sessions: Sessions, job_id: str) -> Report:
    due = 0.0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            with suppress(*OUTAGES), sessions.begin() as db:
                service.change(db, job_id, progress={"stage": stage, "done": done, "total": total})
            due = time.monotonic() + _REPORT_SECONDS

    return report
