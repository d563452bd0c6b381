from typing import Annotated

from fastapi import APIRouter, Header, Response

from app.http.dependencies import StoreReaders
from app.http.files import TABLE_TYPES, Scratch, attachment, file_response
from app.jobs.endpoints import Starter
from app.jobs.schemas import Job
from app.predictions import batch
from app.predictions.schemas import BatchRequest, OutputFormat
from app.schemas import Name

router = APIRouter(tags=["predictions"])


@router.post("/predict/batch", responses={202: {"model": Job, "description": "Not yet ended."}})
async def predict_batch(body: BatchRequest, starter: Starter) -> Job:
    """Start a job that scores every row of a dataset. `GET /jobs/{id}/output` has the result."""
    return await starter.start(batch.plan, body)


@router.get(
    "/jobs/{id}/output",
    response_class=Response,
    responses={200: {"content": {each: {} for each in TABLE_TYPES.values()}}},
)
async def download_output(
    id: Name,
    readers: StoreReaders,
    file: Scratch,
    format: OutputFormat | None = None,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """One row for each row of the uploaded file, blank ones too, in its order."""
    format = await readers.run(
        batch.write_output, id, format or ("parquet" if "parquet" in accept else None), file
    )
    return file_response(file, TABLE_TYPES[format], attachment(f"predictions.{format}"))
