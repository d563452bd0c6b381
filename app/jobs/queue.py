"""The queue, which is the table of steps itself: a job that ends takes its entries with it.

A step may be attempted more than once, but ends once. Every change to one is made under its job's lock.
"""

from typing import Any, Literal, NamedTuple

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from app.jobs import service
from app.jobs.tables import JobRecord, Priority, StepRecord
from app.storage.database import now

Outcome = Literal["died", "returned", "interrupted"]
"""What became of the process that attempted a step."""

_MOST_DEATHS = 3
_MOST_SETBACKS = 5
_DIED = (
    f"The process running this job died {_MOST_DEATHS} times, most likely for lack of memory. "
    "Lower TWINSERVE_MEMORY_BUDGET, use fewer nodes, or give the worker more memory."
)
_SET_BACK = (
    f"The database failed this job {_MOST_SETBACKS} times. Its disk may be full. "
    "The worker's log names the error, under this job's id."
)


class Step(NamedTuple):
    """A job's final step, at index 0, or one of the parts before it."""

    job_id: str
    place: int

    @property
    def is_final(self) -> bool:
        return self.place == 0


def pending(db: Session, step: Step) -> StepRecord | None:
    """None if the step, or its whole job, has ended."""
    query = select(StepRecord).filter_by(**step._asdict(), is_done=False)
    return db.scalar(query.execution_options(populate_existing=True))


def claim(db: Session, slot_id: str, lowest: Priority) -> tuple[Step, Priority] | None:
    """Take the next step of priority `lowest` or better.

    It may be this slot's already, if the reply to an earlier claim was lost.
    """
    is_free = or_(StepRecord.slot_id.is_(None), StepRecord.slot_id == slot_id)
    first = db.execute(
        select(StepRecord.job_id, StepRecord.place, StepRecord.priority)
        .join(JobRecord)
        .where(StepRecord.priority <= lowest, is_free)
        .order_by(StepRecord.priority, StepRecord.turn, StepRecord.place.desc())
        .limit(1)
        .with_for_update(of=JobRecord, key_share=True, skip_locked=True)
    ).first()
    if first is None:
        return None
    step = Step(first.job_id, first.place)
    service.change(db, step.job_id, state="running", started_at=func.coalesce(JobRecord.started_at, now()))
    record = pending(db, step)
    if record is None or record.slot_id not in (None, slot_id):
        return None
    if record.slot_id is None:
        if record.attempts >= _MOST_DEATHS or record.setbacks >= _MOST_SETBACKS:
            fail(db, step, _DIED if record.attempts >= _MOST_DEATHS else _SET_BACK)
            return None
        record.slot_id, record.attempts = slot_id, record.attempts + 1
    return step, Priority(first.priority)


def is_held(db: Session, step: Step, slot_id: str) -> bool:
    record = pending(db, step)
    return record is not None and record.slot_id == slot_id


def release(db: Session, step: Step, slot_id: str, outcome: Outcome) -> None:
    """Put a step back, unless it has ended. An attempt counts as a death until its slot says otherwise."""
    if not (pending(db, step) and service.lock(db, step.job_id) and (record := pending(db, step))):
        return
    if outcome != "died":
        record.attempts = max(record.attempts - 1, 0)
    if outcome == "returned":
        record.setbacks += 1
    if record.slot_id == slot_id:
        record.slot_id = None
        if step.is_final:
            service.change(db, step.job_id, state="queued")


def fail(db: Session, step: Step, reason: str) -> None:
    """A part that fails does not fail its job: the final step decides."""
    if step.is_final:
        service.end(db, step.job_id, "failed", error=reason)
    else:
        end_part(db, step, error=reason)


def end_part(db: Session, step: Step, result: Any = None, error: str | None = None) -> None:
    """The part that ends last queues the final step, so nothing waits on anything."""
    if not (service.lock(db, step.job_id) and (record := pending(db, step))):
        return
    record.is_done, record.result, record.error = True, result, error
    record.priority = record.slot_id = None
    counts = select(func.count().filter(StepRecord.is_done), func.count()).where(
        StepRecord.job_id == step.job_id, StepRecord.place > 0
    )
    done, total = db.execute(counts).one()
    service.change(db, step.job_id, progress={"stage": "cross-validating", "done": done, "total": total})
    if done == total:
        db.get_one(StepRecord, (step.job_id, 0)).priority = Priority.ordinary


def parts_of(db: Session, job_id: str) -> list[StepRecord]:
    parts = select(StepRecord).filter_by(job_id=job_id).where(StepRecord.place > 0)
    return list(db.scalars(parts.order_by(StepRecord.place)))
