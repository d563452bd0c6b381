from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from starlette.concurrency import run_in_threadpool

from app.errors import ConflictError, NotFoundError
from app.http.dependencies import Configuration, Database, SessionSource
from app.http.spreadsheets import CSV_TOO, WantsCsv, csv_download
from app.jobs.endpoints import Starter, Wait
from app.jobs.following import wait_for
from app.jobs.schemas import Job
from app.schemas import Name, Page, Paging
from app.studies import plots, service
from app.studies.schemas import Findings, Study, StudyRequest

router = APIRouter(tags=["studies"])

_SVG = "image/svg+xml"
_DRAWING: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {_SVG: {}}}}}


@router.post(
    "/studies", response_model=Study, responses={202: {"model": Study, "description": "Not yet ended."}}
)
async def start_study(body: StudyRequest, starter: Starter, settings: Configuration) -> Job:
    """Cross-validate algorithms × datasets × levels of noise, on all workers. Cancel it as any other job."""
    return await starter.start(partial(service.start, settings), body, "/studies")


@router.get("/studies")
def list_studies(db: Database, pager: Paging) -> Page[Study]:
    return pager.read(db, service.ALL, Study)


@router.get("/studies/{id}", response_model=Study, responses=CSV_TOO)
async def get_study(
    id: Name,
    sessions: SessionSource,
    as_csv: WantsCsv,
    wait: Wait = 0,
    table: Annotated[service.TableName, Query(description="Which one the CSV holds.")] = "cells",
) -> Any:
    def read() -> Study:
        with sessions() as db:
            return service.find(db, id)

    if wait and (await run_in_threadpool(read)).finished_at is None:
        await wait_for(sessions, id, wait)
    study = await run_in_threadpool(read)
    if not as_csv:
        return study
    return csv_download(service.table_of(_findings_of(study), table), f"{table}.csv")


@router.get("/studies/{id}/accuracy.svg", **_DRAWING)
def draw_accuracy(id: Name, db: Database) -> Response:
    """Mean accuracy against noise, or against the swept parameter."""
    study = service.find(db, id)
    return Response(
        plots.accuracy_curves(StudyRequest.model_validate(study.request), _findings_of(study)),
        media_type=_SVG,
    )


@router.get("/studies/{id}/ranks.svg", **_DRAWING)
def draw_ranks(
    id: Name,
    db: Database,
    level: Annotated[float | None, Query(description="By default, the highest.")] = None,
) -> Response:
    """The critical-difference diagram at one level of noise."""
    rankings = [each for each in _findings_of(service.find(db, id)).rankings if level in (None, each.level)]
    if not rankings:
        raise NotFoundError(f"The study has no noise level {level}.")
    return Response(plots.critical_difference(rankings[-1]), media_type=_SVG)


def _findings_of(study: Study) -> Findings:
    if study.result is None:
        raise ConflictError(f"The study has no results: it is {study.state}.")
    return study.result
