from datetime import datetime
from typing import Any, Literal

from app.schemas import Reply

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
OPEN_STATES = ("queued", "running")


class Progress(Reply):
    stage: str
    done: int
    total: int


class Job(Reply):
    id: str
    kind: str
    state: State
    progress: Progress
    error: str | None
    result: dict[str, Any] | None
    request: dict[str, Any]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
