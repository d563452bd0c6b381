"""A job as its client sees it. Every change of state is conditional, so a job ends exactly once."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import BaseModel
from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.errors import BusyError, ConflictError, InvalidError, NotFoundError
from app.jobs import totals
from app.jobs.schemas import OPEN_STATES, State
from app.jobs.tables import Hold, JobRecord, Priority, StepRecord
from app.storage import blobs
from app.storage.database import now
from core.errors import quote


@dataclass(frozen=True)
class Inputs:
    datasets: list[str]
    versions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    """A request that has passed its feature's checks."""

    kind: str
    inputs: Inputs
    parts: int = 0
    """They run first, on any workers. The final step is queued when the last of them ends."""
    priority: Priority = Priority.ordinary
    """Of the parts."""


def find_retried(db: Session, key: str | None, request: BaseModel) -> JobRecord | None:
    """The job that an earlier call with this `Idempotency-Key` started."""
    job = db.scalar(select(JobRecord).where(JobRecord.idempotency_key == key)) if key else None
    if job and job.fingerprint != _fingerprint(request):
        raise InvalidError(f"The Idempotency-Key {quote(key)} was used for another request. Use a new key.")
    return job


def check_room(db: Session, capacity: int) -> None:
    if (db.scalar(select(func.count()).where(JobRecord.state.in_(OPEN_STATES))) or 0) >= capacity:
        raise BusyError(
            f"The queue is full, with {capacity:,} jobs. "
            "Try again later, add workers, or raise TWINSERVE_MAX_OPEN_JOBS."
        )


def submit(db: Session, request: BaseModel, plan: Plan, key: str | None) -> JobRecord:
    job = JobRecord(
        kind=plan.kind,
        request=request.model_dump(mode="json"),
        idempotency_key=key,
        fingerprint=_fingerprint(request),
        inputs=asdict(plan.inputs),
        progress={"stage": "queued", "done": 0, "total": plan.parts or 1},
    )
    try:
        db.add(job)
        db.flush()
        held = [{"dataset_id": each} for each in plan.inputs.datasets]
        held += [{"version_id": each} for each in plan.inputs.versions]
        db.add_all(Hold(job_id=job.id, place=place, **each) for place, each in enumerate(held))
        db.flush()
    except IntegrityError:
        db.rollback()
        if twin := find_retried(db, key, request):
            return twin
        raise NotFoundError("The dataset or the model has just been deleted.") from None
    priorities = [None, *[plan.priority] * plan.parts] if plan.parts else [Priority.ordinary]
    steps = [
        {"job_id": job.id, "place": place, "priority": each, "turn": job.sequence + place}
        for place, each in enumerate(priorities)
    ]
    db.execute(insert(StepRecord), steps)
    return job


def find(db: Session, job_id: str) -> JobRecord:
    if job := db.scalar(select(JobRecord).filter_by(id=job_id).execution_options(populate_existing=True)):
        return job
    raise NotFoundError(f"There is no job {quote(job_id)}. GET /jobs lists them.")


def cancel(db: Session, job_id: str) -> JobRecord:
    end(db, job_id, "cancelled")
    job = find(db, job_id)
    if job.state != "cancelled":
        raise ConflictError(f"The job cannot be cancelled: it has already {job.state}.")
    return job


def remove(db: Session, job_id: str) -> None:
    job = find(db, job_id)
    if job.state in OPEN_STATES:
        raise ConflictError(f"The job is {job.state}. Cancel it first.")
    db.delete(job)
    blobs.remove(db, job.id)


def end(db: Session, job_id: str, state: State, **values: Any) -> None:
    """Unless the job has already ended."""
    if not lock(db, job_id):
        return
    job, ended_at = find(db, job_id), now()
    change(db, job_id, state=state, finished_at=ended_at, **values)
    for table in (StepRecord, Hold):
        db.execute(delete(table).filter_by(job_id=job_id))
    # The job may have started by another machine's clock, and a total must never fall.
    totals.count(db, job.kind, state, max((ended_at - (job.started_at or ended_at)).total_seconds(), 0))


def lock(db: Session, job_id: str) -> bool:
    """False if the job has ended. A write takes the lock on both databases."""
    return change(db, job_id, state=JobRecord.state)


def change(db: Session, job_id: str, **values: Any) -> bool:
    """Change a job unless it has ended, and hold its row's lock until the transaction does."""
    if_open = update(JobRecord).where(JobRecord.id == job_id, JobRecord.state.in_(OPEN_STATES))
    return db.scalar(if_open.values(**values).returning(JobRecord.id)) is not None


def _fingerprint(request: BaseModel) -> str:
    return hashlib.sha256(json.dumps(request.model_dump(mode="json"), sort_keys=True).encode()).hexdigest()
