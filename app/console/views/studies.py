"""Start a study, and read one."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.console import verdicts
from app.console.pages import page
from app.console.views import jobs
from app.console.views.lists import offered_datasets
from app.datasets.tables import DatasetRecord
from app.http.addresses import relative_root
from app.http.dependencies import Database
from app.http.paging import Paging
from app.schemas import Name
from app.studies import plots
from app.studies import service as studies
from app.studies.schemas import StudyRequest
from app.training.service import algorithms

router = APIRouter(prefix="/console/studies")


@router.get("")
async def studies_page(request: Request, db: Database, pager: Paging) -> Response:
    return await page(
        request,
        "studies",
        algorithms=algorithms(),
        parameters=sorted(
            {name for each in algorithms() for name in each.params["properties"]}, key=str.lower
        ),
        **await db.run(_choices),
        **await db.run(jobs.listed, pager, {"kind": studies.KIND}),
    )


def _choices(db: Session) -> dict[str, Any]:
    """The datasets, and the columns of each that has no target."""
    offered = offered_datasets(db)
    open_ids = [each.id for each in offered if not each.target]
    found = db.execute(select(DatasetRecord.id, DatasetRecord.columns).where(DatasetRecord.id.in_(open_ids)))
    return {"datasets": offered, "columns": {id: [each["name"] for each in columns] for id, columns in found}}


@router.get("/{id}")
async def study_page(id: Name, request: Request, db: Database) -> Response:
    study = await db.run(studies.find, id)
    if study.result is None:
        return RedirectResponse(f"{relative_root(request)}console/jobs/{study.id}")
    asked = StudyRequest.model_validate(study.request)
    curves = plots.accuracy_curves(asked, study.result)
    return await page(
        request, "study", study=study, asked=asked, curves=curves, winner_of=verdicts.of_ranking
    )
