from contextlib import suppress

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric

from app.http.dependencies import Configuration, Database, Lookups
from app.monitoring import drift, metrics
from app.registry import service as registry
from app.registry.endpoints import Ref
from app.registry.references import Reference
from app.runtime.lanes import UNANSWERED
from app.storage.database import ping

router = APIRouter(tags=["monitoring"])


async def _flush_traffic(request: Request) -> None:
    await request.state.traffic.flush()


FLUSH_TRAFFIC = Depends(_flush_traffic)


@router.get("/healthz")
async def is_alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz")
async def is_ready(db: Lookups) -> dict[str, str]:
    """The database answers too."""
    await db.run(ping)
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request, db: Database, settings: Configuration) -> Response:
    """For Prometheus. While the database is down, the jobs' metrics are left out."""
    request.state.traffic.count_predictions()
    of_jobs: list[Metric] = []
    with suppress(*UNANSWERED):
        of_jobs = await db.run(metrics.of_jobs, settings.worker_timeout)
    return Response(metrics.render(of_jobs), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/models/{ref}/drift", dependencies=[FLUSH_TRAFFIC])
async def get_drift(ref: Ref, db: Database) -> drift.Drift:
    """How the last few thousand rows predicted, in batch jobs too, differ from the training data."""
    return await db.run(lambda db: drift.summarise(db, registry.find(db, Reference.parse(ref))))
