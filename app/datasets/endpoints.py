from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from app.datasets import download, revisions, service
from app.datasets.ingest import ingest
from app.datasets.schemas import Dataset, DatasetSummary, FileFormat, RevisionRequest, UploadOptions
from app.http.addresses import location
from app.http.dependencies import Database, StoreReaders, UploadReaders
from app.http.files import TABLE_TYPES, Received, Scratch, attachment, file_response
from app.http.openapi_page import example
from app.http.paging import Page, Paging
from app.schemas import Name

router = APIRouter(tags=["datasets"])

Ref = Annotated[
    Name,
    Path(description="An id, or a name for its newest upload or revision.", openapi_examples=example("iris")),
]

# Rows of Fisher's iris data, which data/README.md credits.
_EXAMPLE = {
    "columns": ["sepal_length", "sepal_width", "petal_length", "petal_width", "class"],
    "data": [
        [5.1, 3.5, 1.4, 0.2, "setosa"],
        [4.9, 3.0, 1.4, 0.2, "setosa"],
        [4.7, 3.2, 1.3, 0.2, "setosa"],
        [4.6, 3.1, 1.5, 0.2, "setosa"],
        [5.0, 3.6, 1.4, 0.2, "setosa"],
        [7.0, 3.2, 4.7, 1.4, "versicolor"],
        [6.4, 3.2, 4.5, 1.5, "versicolor"],
        [6.9, 3.1, 4.9, 1.5, "versicolor"],
        [5.5, 2.3, 4.0, 1.3, "versicolor"],
        [6.5, 2.8, 4.6, 1.5, "versicolor"],
        [6.3, 3.3, 6.0, 2.5, "virginica"],
        [5.8, 2.7, 5.1, 1.9, "virginica"],
        [7.1, 3.0, 5.9, 2.1, "virginica"],
        [6.3, 2.9, 5.6, 1.8, "virginica"],
        [6.5, 3.0, 5.8, 2.2, "virginica"],
    ],
}
_TABLE = {
    "title": "Table",
    "type": "object",
    "properties": {
        "columns": {"type": "array", "items": {"type": "string"}},
        "data": {"type": "array", "items": {"type": "array", "items": {}}},
    },
}
_FILE = {"type": "string", "format": "binary"}
_FORM = {"title": "UploadForm", "type": "object", "properties": {"file": _FILE}, "required": ["file"]}
_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": _TABLE, "example": _EXAMPLE},
        "multipart/form-data": {"schema": _FORM},
        "application/octet-stream": {"schema": _FILE},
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
    return _created(request, *await readers.run(ingest, upload, dict(request.query_params)))


@router.post("/datasets/{ref}/revisions", status_code=201, response_model=Dataset)
async def revise_dataset(
    ref: Ref, body: RevisionRequest, request: Request, readers: UploadReaders
) -> Response:
    """Make a new dataset under the same name, with other labels, rows, types, target or options."""
    return _created(request, *await readers.run(revisions.revise, ref, body))


def _created(request: Request, identity: str, reply: str) -> Response:
    return Response(reply, 201, {"Location": location(request, f"/datasets/{identity}")}, "application/json")


@router.get("/datasets")
async def list_datasets(db: Database, pager: Paging) -> Page[DatasetSummary]:
    return await db.run(pager.read, service.SUMMARIES, DatasetSummary)


@router.get("/datasets/{ref}")
async def get_dataset(ref: Ref, db: Database) -> Dataset:
    """A profile of each column, and the first rows."""
    return Dataset.model_validate(await db.run(service.find, ref))


@router.get(
    "/datasets/{ref}/file",
    response_class=Response,
    responses={200: {"content": {each: {} for each in TABLE_TYPES.values()}}},
)
async def download_dataset(
    ref: Ref, readers: StoreReaders, file: Scratch, format: FileFormat = "csv"
) -> Response:
    """The rows, with plain numbers and ISO dates, and without blank ones."""
    name = await readers.run(download.write, ref, format, file)
    return file_response(file, TABLE_TYPES[format], attachment(f"{name}.{format}"))


@router.delete("/datasets/{ref}", status_code=204)
async def delete_dataset(ref: Ref, db: Database) -> None:
    """Remove one upload or revision. Its revisions, and models that were trained on it, go on working."""
    await db.run(service.remove, ref)
