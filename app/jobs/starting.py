"""Accept a request for a job. Its checks may read a dataset, so this runs in a reading process."""

from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel

from app.jobs import service
from app.jobs.schemas import Job
from app.runtime.offload import Context

Request = TypeVar("Request", bound=BaseModel)
Planner = Callable[[Context, Request], service.Plan]
"""Raises for whatever can be known to stop the job."""


def start(context: Context, planner: Planner[Request], request: Request, key: str | None) -> Job:
    with context.sessions() as db:
        if earlier := service.find_retried(db, key, request):
            return Job.model_validate(earlier)
        service.check_room(db, context.settings.max_open_jobs)
    plan = planner(context, request)
    with context.sessions() as db:
        job = service.submit(db, request, plan, key)
        db.commit()
        return Job.model_validate(job)
