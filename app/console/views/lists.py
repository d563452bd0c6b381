"""The first page, and the lists that it shows the start of."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from app.console.pages import allows, page
from app.console.views import jobs
from app.datasets import service as datasets
from app.datasets.schemas import DatasetSummary
from app.datasets.tables import DatasetRecord
from app.http.dependencies import Database
from app.http.paging import Pager, Paging
from app.registry import service as registry
from app.registry.schemas import Version

router = APIRouter()

_RECENT = Pager(6)
_NEWEST_OF_EACH_NAME: Select[DatasetRecord] = datasets.SUMMARIES.where(
    DatasetRecord.sequence.in_(select(func.max(DatasetRecord.sequence)).group_by(DatasetRecord.name))
)


def offered_datasets(db: Session) -> list[DatasetSummary]:
    """Those that a form lets one choose from: none that was uploaded only to be scored."""
    usable = DatasetRecord.options["as_written"].as_boolean().is_not(True)
    return Pager(1000).read(db, _NEWEST_OF_EACH_NAME.where(usable), DatasetSummary).items


@router.get("/")
async def home(request: Request, db: Database) -> Response:
    if not allows(request, "GET datasets"):
        return await models_page(request, db, Pager())
    return await page(
        request,
        "home",
        models=await db.run(_RECENT.read, registry.live_versions(), Version),
        datasets=await db.run(_RECENT.read, _NEWEST_OF_EACH_NAME, DatasetSummary),
        **await db.run(jobs.listed, _RECENT, {}),
    )


@router.get("/console/datasets")
async def datasets_page(request: Request, db: Database, pager: Paging) -> Response:
    return await page(
        request, "datasets", datasets=await db.run(pager.read, _NEWEST_OF_EACH_NAME, DatasetSummary)
    )


@router.get("/console/models")
async def models_page(request: Request, db: Database, pager: Paging) -> Response:
    return await page(request, "models", models=await db.run(pager.read, registry.live_versions(), Version))
