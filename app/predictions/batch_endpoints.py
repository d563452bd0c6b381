from typing import Annotated

import pyarrow as pa
import pyarrow.parquet
from fastapi import APIRouter, Header, Response
from fastapi.responses import StreamingResponse

from app.http.dependencies import Database
from app.http.spreadsheets import csv_of
from app.jobs.endpoints import Starter
from app.jobs.schemas import Job
from app.predictions import batch
from app.predictions.schemas import BatchRequest, OutputFormat
from app.schemas import Name

router = APIRouter(tags=["predictions"])

_PARQUET = "application/vnd.apache.parquet"


@router.post("/predict/batch", responses={202: {"model": Job, "description": "Not yet ended."}})
async def predict_batch(body: BatchRequest, starter: Starter) -> Job:
    """Start a job that scores every row of a dataset. `GET /jobs/{id}/output` has the result."""
    return await starter.start(batch.start, body)


@router.get(
    "/jobs/{id}/output", response_class=Response, responses={200: {"content": {"text/csv": {}, _PARQUET: {}}}}
)
def download_output(
    id: Name,
    db: Database,
    format: OutputFormat | None = None,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """One row for each row of the dataset, in its order."""
    request, stored = batch.output_of(db, id)
    format = format or ("parquet" if "parquet" in accept else request.format)
    headers = {"Content-Disposition": f'attachment; filename="predictions.{format}"'}
    if format == "parquet":
        return Response(stored, headers=headers, media_type=_PARQUET)
    batches = pyarrow.parquet.ParquetFile(pa.BufferReader(stored)).iter_batches()
    return StreamingResponse(csv_of(batches), headers=headers, media_type="text/csv")
