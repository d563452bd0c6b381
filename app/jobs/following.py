"""Follow a job from the API. The worker may be on another machine, so this polls the database."""

import asyncio
import time
from collections.abc import AsyncIterator

from starlette.concurrency import run_in_threadpool

from app.jobs import service
from app.jobs.schemas import OPEN_STATES, Job
from app.storage.database import Sessions


async def follow(sessions: Sessions, job_id: str, seconds: float) -> AsyncIterator[Job]:
    """The job now, and after each change until it ends or the time is up."""

    def read() -> Job:
        with sessions() as db:
            return Job.model_validate(service.find(db, job_id))

    started, last = time.monotonic(), None
    while True:
        if (job := await run_in_threadpool(read)) != last:
            yield (last := job)
        waited = time.monotonic() - started
        if job.state not in OPEN_STATES or waited >= seconds:
            return
        # Looking less often as time passes adds at most a twentieth to the wait.
        await asyncio.sleep(min(max(waited / 20, 0.02), 0.5, seconds - waited))


async def wait_for(sessions: Sessions, job_id: str, seconds: float) -> Job:
    return [job async for job in follow(sessions, job_id, seconds)][-1]
