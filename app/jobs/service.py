"""A job's life. Every change of state is conditional, so a job ends once however many workers hold it."""

import hashlib
import json
from typing import Any

from pydantic import BaseModel
from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.database import now
from app.errors import ConflictError, InvalidError, NotFoundError
from app.jobs.queue import Queue
from app.jobs.schemas import OPEN_STATES, Progress, State
from app.jobs.tables import JobRecord
from core.errors import quote

_MOST_ATTEMPTS = 3
_QUEUED = Progress(stage="queued", done=0, total=1).model_dump()


def find_retried(db: Session, key: str | None, request: BaseModel) -> JobRecord | None:
    """The job that an earlier call with this `Idempotency-Key` started."""
    job = db.scalar(select(JobRecord).where(JobRecord.idempotency_key == key)) if key else None
    if job and job.fingerprint != _fingerprint(request):
        raise InvalidError(f"The Idempotency-Key {quote(key)} was used for another request. Use a new key.")
    return job


def submit(
    db: Session, queue: Queue, kind: str, request: BaseModel, dataset_id: str, key: str | None
) -> JobRecord:
    job = JobRecord(
        kind=kind,
        request=request.model_dump(mode="json"),
        idempotency_key=key,
        fingerprint=_fingerprint(request),
        dataset_id=dataset_id,
        progress=_QUEUED,
    )
    try:
        db.add(job)
        db.flush()
    except IntegrityError:
        db.rollback()
        if twin := find_retried(db, key, request):
            return twin
        raise NotFoundError("The dataset has just been deleted.") from None
    queue.put(db, job.id)
    db.commit()
    return job


def find(db: Session, job_id: str) -> JobRecord:
    if job := db.scalar(
        select(JobRecord).where(JobRecord.id == job_id).execution_options(populate_existing=True)
    ):
        return job
    raise NotFoundError(f"There is no job {quote(job_id)}. GET /jobs lists them.")


def cancel(db: Session, job_id: str) -> JobRecord:
    end(db, job_id, "cancelled")
    job = find(db, job_id)
    if job.state != "cancelled":
        raise ConflictError(f"The job cannot be cancelled: it has already {job.state}.")
    return job


def begin_attempt(db: Session, job_id: str) -> bool:
    """Mark the job as running. False if it has ended, or has now failed for dying too often."""
    if find(db, job_id).attempts >= _MOST_ATTEMPTS:
        reason = (
            f"The process running this job died {_MOST_ATTEMPTS} times, most likely for lack of memory. "
            "Lower TWINSERVE_MEMORY_BUDGET, use fewer nodes, or give the worker more memory."
        )
        end(db, job_id, "failed", error=reason)
    return _change(db, job_id, state="running", attempts=JobRecord.attempts + 1, started_at=now())


def hand_back(db: Session, job_id: str) -> None:
    """Undo `begin_attempt`, for a job that was stopped through no fault of its own."""
    _change(db, job_id, state="queued", attempts=JobRecord.attempts - 1, started_at=None, progress=_QUEUED)


def report(db: Session, job_id: str, progress: Progress) -> None:
    _change(db, job_id, progress=progress.model_dump())


def end(db: Session, job_id: str, state: State, **values: Any) -> bool:
    """False if the job had already ended."""
    return _change(db, job_id, state=state, finished_at=now(), dataset_id=None, **values)


def _change(db: Session, job_id: str, **values: Any) -> bool:
    if_open = update(JobRecord).where(JobRecord.id == job_id, JobRecord.state.in_(OPEN_STATES))
    return db.scalar(if_open.values(**values).returning(JobRecord.id)) is not None


def _fingerprint(request: BaseModel) -> str:
    return hashlib.sha256(json.dumps(request.model_dump(mode="json"), sort_keys=True).encode()).hexdigest()
