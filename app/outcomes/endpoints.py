from typing import Annotated

from fastapi import APIRouter

from app.http.dependencies import Configuration, Database, StoreReaders, from_state
from app.outcomes import performance, service
from app.outcomes.log import PredictionLog
from app.outcomes.schemas import Outcomes, Performance, Receipt
from app.registry.endpoints import ModelName

router = APIRouter(tags=["outcomes"])

Log = Annotated[PredictionLog, from_state("prediction_log")]


@router.post("/models/{name}/outcomes")
async def add_outcomes(
    name: ModelName, body: Outcomes, db: Database, log: Log, settings: Configuration
) -> Receipt:
    """Give the true labels of rows that were sent to `/predict` with `ids`."""
    return await service.receive(db, log, settings, name, body)


@router.get("/models/{name}/performance")
async def get_performance(name: ModelName, readers: StoreReaders) -> Performance:
    """Each version's metrics on the predictions whose outcomes are known, by day, the latest first."""
    return await readers.run(performance.by_day, name)
