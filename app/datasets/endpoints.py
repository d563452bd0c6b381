from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from app.datasets import service
from app.datasets.ingest import ingest
from app.datasets.schemas import Dataset, DatasetSummary, UploadOptions
from app.http.addresses import location
from app.http.dependencies import Database, UploadReaders
from app.http.files import Received
from app.http.openapi_page import example
from app.http.paging import Page, Paging
from app.schemas import Name

router = APIRouter(tags=["datasets"])

Ref = Annotated[
    Name, Path(description="An id, or a name for its newest upload.", openapi_examples=example("iris"))
]

# Rows of Fisher's iris data, which data/README.md credits.
_EXAMPLE = """sepal_length,sepal_width,petal_length,petal_width,class
5.1,3.5,1.4,0.2,setosa
4.9,3.0,1.4,0.2,setosa
4.7,3.2,1.3,0.2,setosa
4.6,3.1,1.5,0.2,setosa
5.0,3.6,1.4,0.2,setosa
7.0,3.2,4.7,1.4,versicolor
6.4,3.2,4.5,1.5,versicolor
6.9,3.1,4.9,1.5,versicolor
5.5,2.3,4.0,1.3,versicolor
6.5,2.8,4.6,1.5,versicolor
6.3,3.3,6.0,2.5,virginica
5.8,2.7,5.1,1.9,virginica
7.1,3.0,5.9,2.1,virginica
6.3,2.9,5.6,1.8,virginica
6.5,3.0,5.8,2.2,virginica
"""
_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "content": {
        "text/csv": {"schema": {"type": "string"}, "example": _EXAMPLE},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
        "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
    },
}


@router.post("/datasets", status_code=201, response_model=Dataset, openapi_extra={"requestBody": _BODY})
async def upload_dataset(
    request: Request,
    _: Annotated[UploadOptions, Query()],
    upload: Received,
    readers: UploadReaders,
) -> Response:
    """Store a table, sent as the form field `file` or as the whole body. Options go in the query or the form.

    It may be CSV, TSV, Excel, Parquet, Arrow, JSON, JSON Lines, ARFF or LIBSVM, plain or gzipped.
    """
    identity, reply = await readers.run(ingest, upload, dict(request.query_params))
    return Response(reply, 201, {"Location": location(request, f"/datasets/{identity}")}, "application/json")


@router.get("/datasets")
async def list_datasets(db: Database, pager: Paging) -> Page[DatasetSummary]:
    return await db.run(pager.read, service.SUMMARIES, DatasetSummary)


@router.get("/datasets/{ref}")
async def get_dataset(ref: Ref, db: Database) -> Dataset:
    """A profile of each column, and the first rows."""
    return Dataset.model_validate(await db.run(service.find, ref))


@router.delete("/datasets/{ref}", status_code=204)
async def delete_dataset(ref: Ref, db: Database) -> None:
    """Remove one upload. Models that were trained on it go on working."""
    await db.run(service.remove, ref)
