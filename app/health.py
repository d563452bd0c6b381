"""Probes for a load balancer or an orchestrator."""

from fastapi import APIRouter
from sqlalchemy import select

from app.dependencies import Database

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def is_alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz")
def is_ready(db: Database) -> dict[str, str]:
    """The database answers too."""
    db.execute(select(1))
    return {"status": "ok"}
