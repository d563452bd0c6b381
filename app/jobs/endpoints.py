import math
from collections.abc import AsyncIterable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse
from sqlalchemy import select

from app.http.addresses import location
from app.http.dependencies import Database, StoreReaders
from app.http.paging import Page, Paging
from app.jobs import following, service, starting
from app.jobs.schemas import OPEN_STATES, Job, State
from app.jobs.tables import JobRecord
from app.schemas import Body, Name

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
    readers: StoreReaders
    wait: Wait = 0
    idempotency_key: IdempotencyKey = None

    async def start(self, planner: starting.Planner[Any], body: Body, path: str = "/jobs") -> Job:
        """200 if the job has ended, else 202."""
        job = await self.readers.run(starting.start, planner, body, self.idempotency_key)
        job = await following.wait_for(self.request, job, self.wait)
        self.response.status_code = 202 if job.state in OPEN_STATES else 200
        self.response.headers["Location"] = location(self.request, f"{path}/{job.id}")
        return job


Starter = Annotated[JobStarter, Depends()]


async def _existing(id: Name, db: Database) -> Job:
    """Read before a stream starts, while the reply can still be a 404."""
    return await following.read(db, id)


Existing = Annotated[Job, Depends(_existing)]


@router.get("/jobs")
async def list_jobs(db: Database, pager: Paging, state: State | None = None) -> Page[Job]:
    return await db.run(pager.read, select(JobRecord).filter_by(**{"state": state} if state else {}), Job)


@router.get("/jobs/{id}")
async def get_job(job: Existing, request: Request, wait: Wait = 0) -> Job:
    return await following.wait_for(request, job, wait)


@router.get("/jobs/{id}/events", response_class=EventSourceResponse)
async def stream_job(job: Existing, request: Request) -> AsyncIterable[Job]:
    """The job as server-sent events: one now and one at each change, until it ends."""
    async for later in following.follow(request, job, math.inf):
        yield later


@router.post("/jobs/{id}/cancel")
async def cancel_job(id: Name, db: Database) -> Job:
    """Stop a queued or running job. It leaves no model behind."""
    return Job.model_validate(await db.run(service.cancel, id))


@router.delete("/jobs/{id}", status_code=204)
async def delete_job(id: Name, db: Database) -> None:
    """Remove a job that has ended, with its output. A model that it trained stays."""
    await db.run(service.remove, id)
