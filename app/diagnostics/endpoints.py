from typing import Annotated, Any

from fastapi import APIRouter, Query

from app.diagnostics import suspects
from app.http.dependencies import Database
from app.http.spreadsheets import CSV_TOO, WantsCsv, csv_download
from app.registry import service as registry
from app.registry.endpoints import Ref
from app.registry.references import Reference
from app.schemas import Reply
from core.insights.importance import Importance

router = APIRouter(tags=["diagnostics"])

_USUAL_LIMIT = 100


class Importances(Reply):
    items: list[Importance]


@router.get("/models/{ref}/suspects", response_model=suspects.Suspects, responses=CSV_TOO)
def list_suspects(
    ref: Ref,
    db: Database,
    as_csv: WantsCsv,
    kind: suspects.Kind = "label",
    limit: Annotated[int | None, Query(ge=1, description="By default 100, or all of them as CSV.")] = None,
) -> Any:
    """Training rows that are probably mislabelled, or whose values are outlying. The worst come first."""
    table = suspects.load(db, registry.find(db, Reference.parse(ref)), kind)
    table = table[: min(limit or (len(table) if as_csv else _USUAL_LIMIT), len(table))]
    return csv_download(suspects.as_flat_table(table), "suspects.csv") if as_csv else suspects.as_items(table)


@router.get("/models/{ref}/importance")
def list_importance(ref: Ref, db: Database) -> Importances:
    """How much the log loss on held-out rows rises when each column is shuffled."""
    return Importances(items=registry.find(db, Reference.parse(ref)).importance)
