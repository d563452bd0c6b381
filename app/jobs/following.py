"""Follow a job from the API. The worker may be on another machine, so this polls the database."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from app.jobs import service
from app.jobs.schemas import OPEN_STATES, Job
from app.runtime.lanes import UNANSWERED
from app.runtime.transactions import Transactions


async def read(database: Transactions, job_id: str) -> Job:
    return Job.model_validate(await database.run(service.find, job_id))


async def follow(database: Transactions, job: Job, seconds: float) -> AsyncIterator[Job]:
    """The job as given, and after each change until it ends or the time is up. It waits out an outage."""
    yield job
    started = looked_at = time.monotonic()
    while job.state in OPEN_STATES and (waited := time.monotonic() - started) < seconds:
        # Looking less often as time passes adds at most a twentieth to the wait. And when looks are slow,
        # because many callers are waiting, each leaves room for the server's other work.
        pause = max(min(waited / 20, 0.5), 0.02, min(4 * (time.monotonic() - looked_at), 2))
        await asyncio.sleep(min(pause, seconds - waited))
        last, looked_at = job, time.monotonic()
        with suppress(*UNANSWERED):
            job = await read(database, job.id)
        if job != last:
            yield job


async def wait_for(database: Transactions, job: Job, seconds: float) -> Job:
    async for later in follow(database, job, seconds):
        job = later
    return job
