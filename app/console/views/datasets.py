"""A dataset's page: how it was read, its columns and revisions, and the form that trains on it."""

from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.console.pages import page
from app.console.views import training
from app.console.views.lists import offered_datasets
from app.datasets import service as datasets
from app.datasets.rereading import has_its_uploaded_rows
from app.datasets.schemas import Change, Dataset
from app.datasets.tables import DatasetRecord
from app.http.dependencies import Database
from app.http.paging import Pager
from app.jobs.tables import Hold
from app.registry import service as registry
from app.registry.references import Reference
from app.registry.schemas import Version
from app.registry.tables import VersionRecord
from app.schemas import Name
from app.training.service import algorithms

router = APIRouter()


@router.get("/console/datasets/{ref}")
async def dataset_page(ref: Name, request: Request, db: Database, like: str | None = None) -> Response:
    """The training form starts as for the version `like`, or else the last one trained on this dataset."""
    return await page(request, "dataset", algorithms=algorithms(), **await db.run(_view, ref, like))


def _view(db: Session, ref: str, like: str | None) -> dict[str, Any]:
    dataset = Dataset.model_validate(datasets.find(db, ref))
    trained = _trained_on(db, [dataset.id])
    earlier = trained or _trained_on(db, [each.parent for each in dataset.lineage])
    example = (
        Version.model_validate(registry.find(db, Reference.parse(like)))
        if like
        else next(iter(earlier), None)
    )
    namesakes = (
        datasets.SUMMARIES.filter_by(name=dataset.name).order_by(DatasetRecord.sequence.desc()).limit(100)
    )
    return {
        "dataset": dataset,
        "can_reread": has_its_uploaded_rows(dataset.lineage),
        "history": [
            {"id": each.id, "rows": each.rows, "created_at": each.created_at, "change": _last_change(each)}
            for each in db.scalars(namesakes)
        ],
        "trained": trained,
        "open_jobs": db.scalars(select(Hold.job_id).filter_by(dataset_id=dataset.id)).all(),
        "others": [each for each in offered_datasets(db) if each.name != dataset.name],
        "example": example,
        "start": training.starting_values(db, dataset, example),
    }


def _trained_on(db: Session, ids: list[str]) -> list[Version]:
    return (
        Pager()
        .read(db, select(VersionRecord).where(VersionRecord.dataset["id"].as_string().in_(ids)), Version)
        .items
    )


def _last_change(dataset: DatasetRecord) -> str:
    return Change.model_validate(dataset.lineage[-1]).summary if dataset.lineage else "Uploaded."
