"""Every job, and one job while it runs and once it has ended."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from app.console.filters import segment
from app.console.pages import page
from app.datasets.tables import DatasetRecord
from app.errors import NotFoundError
from app.http.addresses import relative_root
from app.http.dependencies import Database
from app.http.paging import Pager, Paging
from app.jobs import service
from app.jobs.schemas import State
from app.jobs.tables import JobRecord
from app.registry import service as registry
from app.registry.references import Reference
from app.schemas import Name, Reply

router = APIRouter(prefix="/console/jobs")


class JobSummary(Reply):
    """A study's result may be megabytes, which a list has no use for."""

    id: str
    kind: str
    state: State
    error: str | None
    request: dict[str, Any]
    inputs: dict[str, list[str]]
    created_at: datetime


def listed(db: Session, pager: Pager, filters: dict[str, str]) -> dict[str, Any]:
    jobs = pager.read(db, select(JobRecord).options(defer(JobRecord.result)).filter_by(**filters), JobSummary)
    return {"jobs": jobs, "dataset_names": dataset_names(db, jobs.items)}


def dataset_names(db: Session, jobs: Sequence[JobSummary | JobRecord]) -> dict[str, str]:
    """By id, for those that have not been removed."""
    ids = {each for job in jobs for each in job.inputs["datasets"]}
    found = db.execute(select(DatasetRecord.id, DatasetRecord.name).where(DatasetRecord.id.in_(ids)))
    return {each.id: each.name for each in found}


@router.get("")
async def jobs_page(request: Request, db: Database, pager: Paging, state: State | None = None) -> Response:
    return await page(
        request, "jobs", state=state, **await db.run(listed, pager, {"state": state} if state else {})
    )


@router.get("/{id}")
async def job_page(id: Name, request: Request, db: Database) -> Response:
    job = await db.run(service.find, id)
    console = f"{relative_root(request)}console"
    if job.result and job.kind == "train":
        made = Reference(job.result["model"], job.result["version"], None)
        with suppress(NotFoundError):
            await db.run(registry.find, made)
            return RedirectResponse(f"{console}/models/{segment(job.result['model'])}:{made.version}")
    if job.result and job.kind == "study":
        return RedirectResponse(f"{console}/studies/{job.id}")
    return await page(request, "job", job=job, dataset_names=await db.run(dataset_names, [job]))
