import math
from collections.abc import AsyncIterable, Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from app.database import Sessions
from app.dependencies import Database, SessionSource
from app.jobs import service
from app.jobs.following import follow, wait_for
from app.jobs.queue import Queue
from app.jobs.schemas import OPEN_STATES, Job, State
from app.jobs.tables import JobRecord
from app.schemas import Name, Page, Paging

router = APIRouter(tags=["jobs"])


async def _queue(request: Request) -> Queue:
    queue: Queue = request.state.queue
    return queue


JobQueue = Annotated[Queue, Depends(_queue)]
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


async def start_job(
    sessions: Sessions, start: Callable[[Session], str], wait: float, response: Response
) -> Job:
    """The reply of any call that starts a job: 200 if it has ended, else 202. `start` returns its id."""

    def in_session() -> str:
        with sessions() as db:
            return start(db)

    job = await wait_for(sessions, await run_in_threadpool(in_session), wait)
    response.status_code = 202 if job.state in OPEN_STATES else 200
    response.headers["Location"] = f"/jobs/{job.id}"
    return job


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
