"""Follow a job from the API. The worker may be on another machine, so this polls the database."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.requests import Request

from app.jobs import service
from app.jobs.schemas import OPEN_STATES, Job
from app.runtime.lanes import UNANSWERED
from app.runtime.transactions import Transactions


async def read(database: Transactions, job_id: str) -> Job:
    return Job.model_validate(await database.run(service.find, job_id))


async def follow(request: Request, job: Job, seconds: float) -> AsyncIterator[Job]:
    """The job as given, and after each change until it ends or the time is up. It waits out an outage."""
    yield job
    started = looked_at = time.monotonic()
    while job.state in OPEN_STATES and (waited := time.monotonic() - started) < seconds:
        # Looking less often as time passes adds at most a twentieth to the wait. And when looks are slow,
        # because many callers are waiting, each leaves room for the server's other work.
        pause = max(min(waited / 20, 0.5), 0.02, min(4 * (time.monotonic() - looked_at), 2))
        await asyncio.sleep(min(pause, seconds - waited))
        if await request.is_disconnected():
            return
        last, looked_at = job, time.monotonic()
        with suppress(*UNANSWERED):
            job = await read(request.state.database, job.id)
        if job != last:
            yield job


async def wait_for(request: Request, job: Job, seconds: float) -> Job:
    """The job as it is when it ends, the time is up or the caller goes away."""
    async for later in follow(request, job, seconds):
        job = later
    return job
