from datetime import datetime
from enum import IntEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.storage.database import Record, Table


class Priority(IntEnum):
    """Lower goes first."""

    ordinary = 0
    background = 1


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


class StepRecord(Table):
    """Kept only until its job ends."""

    __tablename__ = "steps"
    __table_args__ = (Index(None, "priority", "turn"),)

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    priority: Mapped[int | None]
    """None for a step that is not in the queue: it is done, or is a final step whose parts are not."""
    turn: Mapped[int] = mapped_column(server_default="0")
    """Its job's sequence number plus its place. A short job overtakes a long one, but not for ever."""
    slot_id: Mapped[str | None] = mapped_column(
        ForeignKey("heartbeats.slot_id", ondelete="SET NULL"), index=True
    )
    """The slot that is running it."""
    attempts: Mapped[int] = mapped_column(default=0)
    """Those that ended in a death, and the one that is running."""
    setbacks: Mapped[int] = mapped_column(server_default="0")
    """Attempts that came back without the step's end on record."""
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


class JobTotal(Table):
    __tablename__ = "job_totals"

    kind: Mapped[str] = mapped_column(primary_key=True)
    state: Mapped[str] = mapped_column(primary_key=True)
    bucket: Mapped[int] = mapped_column(primary_key=True)
    jobs: Mapped[int] = mapped_column(BigInteger)
    seconds: Mapped[float]


class Heartbeat(Table):
    __tablename__ = "heartbeats"

    slot_id: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[int] = mapped_column(BigInteger)
    """Seconds since 1970 on the database's clock."""
