"""The console's pages. They read through the services, and their script changes things through the API."""

from urllib.parse import quote

import pyarrow.compute as pc
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from app.auth.guard import COOKIE
from app.console import model_view
from app.console.pages import page
from app.datasets import service as datasets
from app.datasets.schemas import Dataset, DatasetSummary
from app.datasets.tables import DatasetRecord
from app.diagnostics import suspects
from app.errors import NotFoundError
from app.http.dependencies import Database
from app.jobs import service as jobs
from app.jobs.schemas import OPEN_STATES, Job
from app.jobs.tables import JobRecord
from app.monitoring import drift
from app.monitoring.endpoints import FLUSH_TRAFFIC
from app.registry import service as registry
from app.registry.references import Reference
from app.registry.schemas import Card, Version
from app.schemas import Name, Pager
from app.studies import plots
from app.studies import service as studies
from app.studies.schemas import Study, StudyRequest
from app.training.service import algorithms

router = APIRouter(include_in_schema=False)

_SUSPECTS_SHOWN = 10


@router.get("/")
def home(db: Database) -> Response:
    return page(
        "home",
        models=Pager().read(db, registry.live_versions(), Version),
        datasets=Pager().read(db, select(DatasetRecord), DatasetSummary),
        jobs=Pager().read(db, select(JobRecord).where(JobRecord.state.in_(OPEN_STATES)), Job),
    )


@router.post("/console/key", status_code=204)
def remember_key(request: Request, response: Response) -> None:
    """The gateway has accepted the key. As a cookie, it goes with the browser's later requests."""
    key = request.headers.get("authorization", "").partition(" ")[2]
    is_secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        COOKIE, key.strip().encode("latin-1").hex(), httponly=True, samesite="strict", secure=is_secure
    )


@router.get("/console/datasets/{ref}")
def dataset_page(ref: Name, db: Database) -> Response:
    return page("dataset", dataset=Dataset.model_validate(datasets.find(db, ref)), algorithms=algorithms())


@router.get("/console/jobs/{id}")
def job_page(id: Name, db: Database) -> Response:
    job = Job.model_validate(jobs.find(db, id))
    if job.result and job.kind == "train":
        return RedirectResponse(
            f"/console/models/{quote(job.result['model'], safe='')}:{job.result['version']}"
        )
    if job.result and job.kind == studies.KIND:
        return RedirectResponse(f"/console/studies/{id}")
    return page("job", job=job)


@router.get("/console/models/{ref}", dependencies=[FLUSH_TRAFFIC])
def model_page(ref: str, db: Database, request: Request) -> Response:
    record = registry.find(db, Reference.parse(ref))
    version, card = Version.model_validate(record), Card.model_validate(record)
    try:
        found = {kind: suspects.load(db, record, kind) for kind in suspects.KINDS}
    except NotFoundError:
        found = {}
    if found:
        found["label"] = found["label"].filter(pc.field("score") > 0.5)
    return page(
        "model",
        version=version,
        versions=Pager().read(db, registry.versions_of(db, version.model), Version).items,
        importance=card.importance,
        charts=model_view.charts_of(version, card),
        fields=model_view.fields_of(registry.load(db, record)),
        suspects={
            kind: (len(table), suspects.as_items(table[:_SUSPECTS_SHOWN]).items)
            for kind, table in found.items()
        },
        is_keyed=COOKIE in request.cookies,
        drift=drift.summarise(db, record),
    )


@router.get("/console/studies")
def studies_page(db: Database) -> Response:
    uploads = Pager().read(db, select(DatasetRecord), DatasetSummary).items
    newest = {each.name: each for each in reversed(uploads)}
    return page(
        "studies",
        studies=Pager().read(db, studies.ALL, Study).items,
        datasets=[each for each in newest.values() if each.target],
        algorithms=algorithms(),
    )


@router.get("/console/studies/{id}")
def study_page(id: Name, db: Database) -> Response:
    study = studies.find(db, id)
    if study.result is None:
        return page("job", job=study)
    request = StudyRequest.model_validate(study.request)
    diagrams = list(map(plots.critical_difference, study.result.rankings))
    return page(
        "study",
        study=study,
        request=request,
        curves=plots.accuracy_curves(request, study.result),
        diagrams=diagrams,
    )
