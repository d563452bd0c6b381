from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from sqlalchemy import select

from app.http.dependencies import Database, SessionSource
from app.monitoring import drift, metrics
from app.registry import service as registry
from app.registry.endpoints import Ref
from app.registry.references import Reference

router = APIRouter(tags=["monitoring"])


async def _flush_traffic(request: Request) -> None:
    await request.state.traffic.flush()


FLUSH_TRAFFIC = Depends(_flush_traffic)


@router.get("/healthz")
async def is_alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz")
def is_ready(db: Database) -> dict[str, str]:
    """The database answers too."""
    db.execute(select(1))
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse, dependencies=[FLUSH_TRAFFIC])
def get_metrics(sessions: SessionSource) -> Response:
    """For Prometheus."""
    return Response(metrics.render(sessions), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/models/{ref}/drift", dependencies=[FLUSH_TRAFFIC])
def get_drift(ref: Ref, db: Database) -> drift.Drift:
    """How the last few thousand rows sent to `/predict` and `/v2` differ from the training data."""
    return drift.summarise(db, registry.find(db, Reference.parse(ref)))
