from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.storage.database import Record, Table


class JobRecord(Record):
    __tablename__ = "jobs"

    kind: Mapped[str]
    state: Mapped[str] = mapped_column(default="queued", index=True)
    request: Mapped[dict[str, Any]]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    fingerprint: Mapped[str]
    """Of the request as it was sent, to tell a retry from a key used twice."""
    inputs: Mapped[dict[str, Any]]
    """The ids that the request's names meant when it was accepted."""
    progress: Mapped[dict[str, Any]]
    result: Mapped[dict[str, Any] | None]
    error: Mapped[str | None] = mapped_column(JSON)
    """JSON, because it can quote a user's text, and Postgres holds no NUL in a text column."""
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    run_seconds: Mapped[float] = mapped_column(default=0)


class StepRecord(Table):
    """Kept only until its job ends."""

    __tablename__ = "steps"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    attempts: Mapped[int] = mapped_column(default=0)
    is_done: Mapped[bool] = mapped_column(default=False)
    result: Mapped[Any] = mapped_column(JSON, nullable=True)
    error: Mapped[str | None] = mapped_column(JSON)


class Hold(Table):
    """Keeps one of a job's inputs from being deleted, until the job ends."""

    __tablename__ = "holds"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"))
    version_id: Mapped[str | None] = mapped_column(ForeignKey("versions.id"))


class Heartbeat(Table):
    __tablename__ = "heartbeats"

    slot_id: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[int] = mapped_column(BigInteger)
    """Seconds since 1970 on the database's clock."""
