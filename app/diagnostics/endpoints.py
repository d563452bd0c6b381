from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.diagnostics import suspects
from app.http.dependencies import Database, StoreReaders
from app.http.files import Scratch, attachment, file_response
from app.http.spreadsheets import CSV_TOO, WantsCsv
from app.registry import service as registry
from app.registry.endpoints import Ref
from app.registry.references import Reference
from app.schemas import Reply
from core.insights.importance import Importance

router = APIRouter(tags=["diagnostics"])


class Importances(Reply):
    items: list[Importance]


@router.get("/models/{ref}/suspects", response_model=suspects.Suspects, responses=CSV_TOO)
async def list_suspects(
    ref: Ref,
    readers: StoreReaders,
    file: Scratch,
    as_csv: WantsCsv,
    query: Annotated[suspects.SuspectQuery, Query()],
) -> Response:
    """Training rows that are probably mislabelled, or whose values are outlying. The worst come first."""
    await readers.run(suspects.write, Reference.parse(ref), query, file, as_csv=as_csv)
    if as_csv:
        return file_response(file, "text/csv", attachment("suspects.csv"))
    return file_response(file, "application/json")


@router.get("/models/{ref}/importance")
async def list_importance(ref: Ref, db: Database) -> Importances:
    """How much the log loss on held-out rows rises when each column is shuffled."""
    return Importances(items=await db.run(lambda db: registry.find(db, Reference.parse(ref)).importance))
