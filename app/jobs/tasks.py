"""Run one step of a job and record how it ended."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Protocol

import structlog
from sqlalchemy.orm import Session

from app.errors import ServiceError
from app.jobs import service, steps
from app.jobs.queue import Queue, Step
from app.jobs.tables import JobRecord, StepRecord
from app.storage.database import OUTAGES, Sessions
from core.errors import CoreError

Report = Callable[[str, int, int], None]
"""Takes the stage, the steps done and the steps in all."""
Save = Callable[[Session], dict[str, Any]]
"""Stores what a task made, in the transaction that ends its job, and returns the job's result."""

_REPORT_SECONDS = 0.2
_COMMIT_TRIES = 60


class Task(Protocol):
    """What a feature provides for each kind of job that it starts."""

    def run_part(self, sessions: Sessions, job: JobRecord, index: int) -> Any:
        """A result that can be stored as JSON. Needed only for a kind of job that has parts."""

    def finish(self, sessions: Sessions, job: JobRecord, parts: list[StepRecord], report: Report) -> Save: ...


def run(sessions: Sessions, queue: Queue, tasks: Mapping[str, Task], step: Step) -> None:
    """A step that meets a lasting outage is left pending, for its slot to attempt again."""
    log = structlog.get_logger().bind(job=step.job_id, step=step.place)
    try:
        _commit(sessions, _work(sessions, queue, tasks, step))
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
        reason = "The job met an unexpected error. The worker's log names it, under this job's id."
    _commit(sessions, lambda db: steps.fail(db, queue, step, reason))


def _work(
    sessions: Sessions, queue: Queue, tasks: Mapping[str, Task], step: Step
) -> Callable[[Session], None]:
    """Do the step, and return the write that ends it."""
    with sessions() as db:
        job = service.find(db, step.job_id)
        parts = steps.parts_of(db, job.id) if step.is_final else []
    if not step.is_final:
        result = tasks[job.kind].run_part(sessions, job, step.place - 1)
        return lambda db: steps.end_part(db, queue, step, result)
    save = tasks[job.kind].finish(sessions, job, parts, _reporter(sessions, job.id))

    def succeed(db: Session) -> None:
        if service.end(db, job.id, "succeeded", progress={"stage": "done", "done": 1, "total": 1}):
            service.find(db, job.id).result = save(db)

    return succeed


def _commit(sessions: Sessions, write: Callable[[Session], None]) -> None:
    """Work that is finished is worth waiting out a short outage for."""
    for _ in range(_COMMIT_TRIES):
        with suppress(*OUTAGES):
            with sessions.begin() as db:
                write(db)
            return
        time.sleep(1)


def _reporter(sessions: Sessions, job_id: str) -> Report:
    due = 0.0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _REPORT_SECONDS
            with suppress(*OUTAGES), sessions.begin() as db:
                service.change(db, job_id, progress={"stage": stage, "done": done, "total": total})

    return report
