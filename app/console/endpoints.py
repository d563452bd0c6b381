"""The console's pages. They read through the services, and their script changes things through the API."""

from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from app.auth.guard import COOKIE
from app.console import model_view
from app.console.pages import page
from app.datasets import service as datasets
from app.datasets.schemas import Dataset, DatasetSummary
from app.http.addresses import checked_prefix, relative_root
from app.http.dependencies import Database, StoreReaders
from app.http.paging import Pager
from app.jobs.endpoints import Existing
from app.jobs.schemas import OPEN_STATES, Job
from app.jobs.tables import JobRecord
from app.monitoring.endpoints import FLUSH_TRAFFIC
from app.registry import service as registry
from app.registry.references import Reference
from app.registry.schemas import Version
from app.schemas import Name
from app.studies import plots
from app.studies import service as studies
from app.studies.schemas import Study, StudyRequest
from app.training.service import algorithms

router = APIRouter(include_in_schema=False)


@router.get("/")
async def home(request: Request, db: Database) -> Response:
    return page(
        request,
        "home",
        models=await db.run(Pager().read, registry.live_versions(), Version),
        datasets=await db.run(Pager().read, datasets.SUMMARIES, DatasetSummary),
        jobs=await db.run(Pager().read, select(JobRecord).where(JobRecord.state.in_(OPEN_STATES)), Job),
    )


@router.post("/console/key", status_code=204)
async def remember_key(request: Request, response: Response, root: str = "/") -> None:
    """The gateway has accepted the key. As a cookie, it goes with later requests under `root`."""
    key = request.headers.get("authorization", "").partition(" ")[2]
    response.set_cookie(
        COOKIE,
        key.strip().encode("latin-1").hex(),
        path=f"{checked_prefix(root)}/",
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="strict",
    )


@router.get("/console/datasets/{ref}")
async def dataset_page(ref: Name, request: Request, db: Database) -> Response:
    dataset = Dataset.model_validate(await db.run(datasets.find, ref))
    return page(request, "dataset", dataset=dataset, algorithms=algorithms())


@router.get("/console/jobs/{id}")
async def job_page(job: Existing, request: Request) -> Response:
    console = f"{relative_root(request)}console"
    if job.result and job.kind == "train":
        return RedirectResponse(
            f"{console}/models/{quote(job.result['model'], safe='')}:{job.result['version']}"
        )
    if job.result and job.kind == studies.KIND:
        return RedirectResponse(f"{console}/studies/{job.id}")
    return page(request, "job", job=job)


@router.get("/console/models/{ref}", dependencies=[FLUSH_TRAFFIC])
async def model_page(ref: str, request: Request, readers: StoreReaders) -> Response:
    shown = await readers.run(model_view.view_of, Reference.parse(ref))
    return page(request, "model", is_keyed=COOKIE in request.cookies, **shown)


@router.get("/console/studies")
async def studies_page(request: Request, db: Database) -> Response:
    uploads = await db.run(Pager().read, datasets.SUMMARIES, DatasetSummary)
    newest = {each.name: each for each in reversed(uploads.items)}
    return page(
        request,
        "studies",
        studies=(await db.run(Pager().read, studies.ALL, Study)).items,
        datasets=[each for each in newest.values() if each.target],
        algorithms=algorithms(),
    )


@router.get("/console/studies/{id}")
async def study_page(id: Name, request: Request, db: Database) -> Response:
    study = await db.run(studies.find, id)
    if study.result is None:
        return page(request, "job", job=study)
    asked = StudyRequest.model_validate(study.request)
    return page(
        request,
        "study",
        study=study,
        request=asked,
        curves=plots.accuracy_curves(asked, study.result),
        diagrams=list(map(plots.critical_difference, study.result.rankings)),
    )
