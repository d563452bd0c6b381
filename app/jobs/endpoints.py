import math
from collections.abc import AsyncIterable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from app.http.dependencies import Database, SessionSource
from app.jobs import service
from app.jobs.following import follow, wait_for
from app.jobs.queue import Queue
from app.jobs.schemas import OPEN_STATES, Job, State
from app.jobs.tables import JobRecord
from app.schemas import Body, Name, Page, Paging

router = APIRouter(tags=["jobs"])


Wait = Annotated[
    float,
    Query(
        ge=0, le=3600, description="Seconds to wait for the job to end.", json_schema_extra={"example": 60}
    ),
]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=200, description="A retry with this key starts no second job."),
]


@dataclass
class JobStarter:
    """What every call that starts a job takes, and how it answers."""

    request: Request
    response: Response
    wait: Wait = 0
    idempotency_key: IdempotencyKey = None

    async def start(
        self, submit: Callable[[Session, Queue, Any, str | None], str], body: Body, path: str = "/jobs"
    ) -> Job:
        """200 if the job has ended, else 202. `submit` returns the job's id."""
        state = self.request.state

        def in_session() -> str:
            with state.sessions() as db:
                return submit(db, state.queue, body, self.idempotency_key)

        job = await wait_for(state.sessions, await run_in_threadpool(in_session), self.wait)
        self.response.status_code = 202 if job.state in OPEN_STATES else 200
        self.response.headers["Location"] = f"{path}/{job.id}"
        return job


Starter = Annotated[JobStarter, Depends()]


@router.get("/jobs")
def list_jobs(db: Database, pager: Paging, state: State | None = None) -> Page[Job]:
    return pager.read(db, select(JobRecord).filter_by(**{"state": state} if state else {}), Job)


@router.get("/jobs/{id}")
async def get_job(id: Name, sessions: SessionSource, wait: Wait = 0) -> Job:
    return await wait_for(sessions, id, wait)


def _existing_id(id: Name, db: Database) -> str:
    """Checked before a stream starts, while the reply can still be a 404."""
    return service.find(db, id).id


@router.get("/jobs/{id}/events", response_class=EventSourceResponse)
async def stream_job(
    id: Annotated[str, Depends(_existing_id)], sessions: SessionSource
) -> AsyncIterable[Job]:
    """The job as server-sent events: one now and one at each change, until it ends."""
    async for job in follow(sessions, id, math.inf):
        yield job


@router.post("/jobs/{id}/cancel")
def cancel_job(id: Name, db: Database) -> Job:
    """Stop a queued or running job. It leaves no model behind."""
    return Job.model_validate(service.cancel(db, id))


@router.delete("/jobs/{id}", status_code=204)
def delete_job(id: Name, db: Database) -> None:
    """Remove a job that has ended, with its output. A model that it trained stays."""
    service.remove(db, id)
