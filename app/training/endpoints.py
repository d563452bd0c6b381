from fastapi import APIRouter

from app.jobs.endpoints import Starter
from app.jobs.schemas import Job
from app.training import service
from app.training.schemas import Algorithm, TrainJob, TrainRequest

router = APIRouter(tags=["training"])


@router.post(
    "/train", response_model=TrainJob, responses={202: {"model": TrainJob, "description": "Not yet ended."}}
)
async def train(body: TrainRequest, starter: Starter) -> Job:
    """Start a job that trains a new version of a model. `Location` is where to follow it."""
    return await starter.start(service.plan, body)


@router.get("/algorithms")
async def list_algorithms() -> list[Algorithm]:
    return service.algorithms()
