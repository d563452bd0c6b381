from typing import Annotated

from fastapi import APIRouter, Query

from app.decisions import service
from app.decisions.schemas import NewDecision, Thresholds
from app.http.dependencies import StoreReaders
from app.http.openapi_page import example
from app.registry.endpoints import Models, Ref
from app.registry.references import LIVE, Reference
from app.registry.schemas import Version

router = APIRouter(tags=["models"])


@router.post("/models/{ref}/versions", status_code=201)
async def add_version(ref: Ref, body: NewDecision, readers: StoreReaders, models: Models) -> Version:
    """Make a version that gives the same probabilities and decides differently. Nothing is fitted again."""
    version = await readers.run(service.add_version, Reference.parse(ref), body)
    if version.live:
        models.point(version.model, LIVE, version.version)
    return version


@router.get("/models/{ref}/thresholds")
async def list_thresholds(
    ref: Ref,
    readers: StoreReaders,
    label: Annotated[
        str | None,
        Query(
            alias="class",
            description="By default, that of the version's threshold.",
            openapi_examples=example("setosa"),
        ),
    ] = None,
) -> Thresholds:
    """What each threshold on a class's probability gives on the held-out rows."""
    return await readers.run(service.thresholds_of, Reference.parse(ref), label)
