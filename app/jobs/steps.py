"""A job as its workers see it: steps, each of which may be attempted more than once but ends once."""

from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.jobs import service
from app.jobs.queue import Queue, Step
from app.jobs.tables import JobRecord, StepRecord
from app.storage.database import now

_MOST_ATTEMPTS = 3
_DIED = (
    f"The process running this job died {_MOST_ATTEMPTS} times, most likely for lack of memory. "
    "Lower TWINSERVE_MEMORY_BUDGET, use fewer nodes, or give the worker more memory."
)


def pending(db: Session, step: Step) -> StepRecord | None:
    """None if the step, or its whole job, has ended."""
    return db.scalar(select(StepRecord).filter_by(**step._asdict(), is_done=False))


def begin_attempt(db: Session, queue: Queue, step: Step) -> bool:
    """False if the step has ended, or has now failed for dying too often."""
    service.change(db, step.job_id, state="running", started_at=func.coalesce(JobRecord.started_at, now()))
    if not (record := pending(db, step)):
        return False
    if record.attempts >= _MOST_ATTEMPTS:
        fail(db, queue, step, _DIED)
        return False
    record.attempts += 1
    return True


def hand_back(db: Session, step: Step, *, was_interrupted: bool) -> None:
    """For a slot that is stopping. An attempt that it cut short does not count against the step."""
    service.change(db, step.job_id, state="queued" if step.is_final else JobRecord.state)
    if was_interrupted and (record := pending(db, step)):
        record.attempts -= 1


def fail(db: Session, queue: Queue, step: Step, reason: str) -> None:
    """A part that fails does not fail its job: the final step decides."""
    if step.is_final:
        service.end(db, step.job_id, "failed", error=reason)
    else:
        end_part(db, queue, step, error=reason)


def end_part(db: Session, queue: Queue, step: Step, result: Any = None, error: str | None = None) -> None:
    # The job's lock comes first, so that exactly one part finds itself the last.
    service.change(db, step.job_id, state="running")
    if not (record := pending(db, step)):
        return
    record.is_done, record.result, record.error = True, result, error
    flags = db.scalars(
        select(StepRecord.is_done).filter_by(job_id=step.job_id).where(StepRecord.place > 0)
    ).all()
    service.change(
        db, step.job_id, progress={"stage": "cross-validating", "done": sum(flags), "total": len(flags)}
    )
    if all(flags):
        queue.put(db, Step(step.job_id, 0))


def parts_of(db: Session, job_id: str) -> list[StepRecord]:
    parts = select(StepRecord).filter_by(job_id=job_id).where(StepRecord.place > 0)
    return list(db.scalars(parts.order_by(StepRecord.place)))
