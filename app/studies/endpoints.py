from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from app.errors import ConflictError, NotFoundError
from app.http.dependencies import Database
from app.http.files import attachment
from app.http.paging import Page, Paging
from app.http.spreadsheets import CSV_TOO, WantsCsv, csv_bytes
from app.jobs.endpoints import Starter, Wait
from app.jobs.following import wait_for
from app.jobs.schemas import Job
from app.schemas import Name
from app.studies import plots, service
from app.studies.schemas import Findings, Study, StudyRequest

router = APIRouter(tags=["studies"])

_SVG = "image/svg+xml"
_DRAWING: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {_SVG: {}}}}}


@router.post(
    "/studies", response_model=Study, responses={202: {"model": Study, "description": "Not yet ended."}}
)
async def start_study(body: StudyRequest, starter: Starter) -> Job:
    """Cross-validate algorithms × datasets × levels of noise, on all workers. Cancel it as any other job."""
    return await starter.start(service.plan_job, body, "/studies")


@router.get("/studies")
async def list_studies(db: Database, pager: Paging) -> Page[Study]:
    return await db.run(pager.read, service.ALL, Study)


@router.get("/studies/{id}", response_model=Study, responses=CSV_TOO)
async def get_study(
    id: Name,
    request: Request,
    db: Database,
    as_csv: WantsCsv,
    wait: Wait = 0,
    table: Annotated[service.TableName, Query(description="Which one the CSV holds.")] = "cells",
) -> Any:
    study = await db.run(service.find, id)
    if wait and study.finished_at is None:
        study = Study.model_validate(await wait_for(request, study, wait))
    if not as_csv:
        return study
    content = csv_bytes(service.table_of(_findings_of(study), table))
    return Response(content, headers=attachment(f"{table}.csv"), media_type="text/csv")


@router.get("/studies/{id}/accuracy.svg", **_DRAWING)
async def draw_accuracy(id: Name, db: Database) -> Response:
    """Mean accuracy against noise, or against the swept parameter."""
    study = await db.run(service.find, id)
    return Response(
        plots.accuracy_curves(StudyRequest.model_validate(study.request), _findings_of(study)).standalone(),
        media_type=_SVG,
    )


@router.get("/studies/{id}/ranks.svg", **_DRAWING)
async def draw_ranks(
    id: Name,
    db: Database,
    level: Annotated[float | None, Query(description="By default, the highest.")] = None,
) -> Response:
    """The critical-difference diagram at one level of noise."""
    findings = _findings_of(await db.run(service.find, id))
    rankings = [each for each in findings.rankings if level in (None, each.level)]
    if not rankings:
        raise NotFoundError(f"The study has no noise level {level}.")
    return Response(plots.critical_difference(rankings[-1]), media_type=_SVG)


def _findings_of(study: Study) -> Findings:
    if study.result is None:
        raise ConflictError(f"The study has no results: it is {study.state}.")
    return study.result
