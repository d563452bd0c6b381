from fastapi import APIRouter, Response

from app.dependencies import Configuration, SessionSource
from app.jobs.endpoints import IdempotencyKey, JobQueue, Wait, start_job
from app.jobs.schemas import Job
from app.training import service
from app.training.schemas import Algorithm, TrainJob, TrainRequest

router = APIRouter(tags=["training"])


@router.post(
    "/train", response_model=TrainJob, responses={202: {"model": TrainJob, "description": "Not yet ended."}}
)
async def train(
    body: TrainRequest,
    sessions: SessionSource,
    queue: JobQueue,
    settings: Configuration,
    response: Response,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Start a job that trains a new version of a model. `Location` is where to follow it."""
    return await start_job(
        sessions, lambda db: service.start(db, queue, settings, body, idempotency_key), wait, response
    )


@router.get("/algorithms")
def list_algorithms() -> list[Algorithm]:
    return service.algorithms()
