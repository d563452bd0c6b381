"""A version's pages, one for each tab."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from sqlalchemy.orm import Session

from app.console import model_charts, model_reading, verdicts
from app.console.filters import segment
from app.console.pages import allows, page
from app.console.views.lists import offered_datasets
from app.datasets import service as datasets
from app.decisions import service as decisions
from app.diagnostics.suspects import Kind, SuspectQuery
from app.errors import ConflictError, NotFoundError
from app.http.dependencies import Database, StoreReaders
from app.http.paging import Page, Pager, Paging
from app.monitoring import drift
from app.monitoring.endpoints import FLUSH_TRAFFIC
from app.outcomes import performance
from app.registry import service as registry
from app.registry.references import LIVE, Reference
from app.registry.schemas import Card, Version
from core.errors import DataError

router = APIRouter(prefix="/console/models/{ref}")

_MOST_SUSPECTS = 500
"""More than anyone reviews at a sitting. The CSV file has them all."""


@dataclass
class Shown:
    """What every tab has at its head. All that a tab shows is of this one version, whatever is promoted."""

    request: Request
    version: Version
    values: dict[str, Any]

    @property
    def reference(self) -> Reference:
        return Reference(self.version.model, self.version.version, None)

    async def tab(self, name: str, **values: Any) -> Response:
        return await page(
            self.request, f"model/{name}", tab=name, version=self.version, **self.values, **values
        )


def _head(db: Session, request: Request, ref: str) -> Shown:
    version = Version.model_validate(registry.find(db, Reference.parse(ref)))
    aliases, source, is_revised = registry.aliases_of(db, version.model).items, None, False
    with suppress(NotFoundError):
        source = datasets.find(db, version.dataset.id).id
        is_revised = datasets.find(db, version.dataset.name).id != source
    values = {
        "aliases": aliases,
        "live": next(each for each in aliases if each.alias == LIVE),
        "source": source,
        "is_revised": is_revised,
        "model_path": f"models/{segment(version.model)}",
        "path": f"models/{segment(version.model)}:{version.version}",
    }
    return Shown(request, version, values)


async def _shown(ref: str, request: Request, db: Database) -> Shown:
    return await db.run(_head, request, ref)


Head = Annotated[Shown, Depends(_shown)]


def _card(db: Session, reference: Reference) -> Card:
    return Card.model_validate(registry.find(db, reference))


@router.get("")
async def overview(shown: Head, db: Database) -> Response:
    card = await db.run(_card, shown.reference)
    charts = model_charts.of_card(card, shown.version.classes)
    return await shown.tab(
        "overview", verdict=verdicts.of_version(shown.version), importance=card.importance, charts=charts
    )


@router.get("/threshold")
async def threshold(shown: Head, readers: StoreReaders, label: str | None = None) -> Response:
    decision = shown.version.decision
    if label is None:
        rarest = min(shown.version.metrics.per_class, key=lambda each: each.rows or float("inf"))
        label = str(decision.label if decision and decision.label is not None else rarest.label)
    try:
        table = await readers.run(decisions.thresholds_of, shown.reference, label)
    except (ConflictError, DataError) as error:
        return await shown.tab("threshold", label=label, absent=str(error))
    in_use = decision.threshold if decision and decision.label == table.label else None
    start = min(table.items, key=lambda each: abs(each.threshold - (in_use or 0.5)))
    return await shown.tab(
        "threshold",
        label=label,
        absent=None,
        table=table,
        start=table.items.index(start),
        points=[each.model_dump() for each in table.items],
        chart=model_charts.precision_and_recall(table),
    )


@router.get("/predict")
async def predict(shown: Head, db: Database, readers: StoreReaders) -> Response:
    # The values that the form offers come from training rows, which not every key may see.
    sees_data = allows(shown.request, "GET datasets")
    return await shown.tab(
        "predict",
        samples=await readers.run(model_reading.sample_values, shown.reference) if sees_data else {},
        datasets=await db.run(offered_datasets),
    )


@router.get("/suspects")
async def suspects(
    shown: Head,
    db: Database,
    readers: StoreReaders,
    kind: Kind = "label",
    label: str = "",
    limit: Annotated[int, Query(ge=1, le=_MOST_SUSPECTS)] = 20,
) -> Response:
    query = SuspectQuery(kind=kind, label=label or None, limit=limit, values=True)
    try:
        found = await readers.run(model_reading.suspect_rows, shown.reference, query, limit)
    except NotFoundError as error:
        return await shown.tab("suspects", absent=str(error))
    by_importance = [each.name for each in (await db.run(_card, shown.reference)).importance]
    return await shown.tab("suspects", absent=None, query=query, found=found, by_importance=by_importance)


@router.get("/versions")
async def versions(shown: Head, db: Database, pager: Paging) -> Response:
    return await shown.tab(
        "versions",
        versions=await db.run(_versions, pager, shown.version.model),
        datasets=await db.run(offered_datasets),
    )


def _versions(db: Session, pager: Pager, name: str) -> Page[Version]:
    return pager.read(db, registry.versions_of(db, name), Version)


@router.get("/live", dependencies=[FLUSH_TRAFFIC])
async def live(shown: Head, db: Database, readers: StoreReaders) -> Response:
    days = (await readers.run(performance.by_day, shown.version.model)).items
    moved = await db.run(lambda db: drift.summarise(db, registry.find(db, shown.reference)))
    return await shown.tab("live", days=days, drift=moved)
