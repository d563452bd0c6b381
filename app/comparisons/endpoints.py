from fastapi import APIRouter

from app.comparisons import task
from app.comparisons.schemas import EvaluateJob, EvaluateRequest
from app.jobs.endpoints import Starter
from app.jobs.schemas import Job

router = APIRouter(tags=["models"])


@router.post(
    "/evaluate",
    response_model=EvaluateJob,
    responses={202: {"model": EvaluateJob, "description": "Not yet ended."}},
)
async def evaluate(body: EvaluateRequest, starter: Starter) -> Job:
    """Start a job that measures versions on a labelled dataset, and says whether they really differ."""
    return await starter.start(task.plan, body)
