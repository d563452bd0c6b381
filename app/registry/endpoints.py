from typing import Annotated, Any

from fastapi import APIRouter, Path, Response

from app.http.dependencies import Database, StoreReaders, UploadReaders, from_state
from app.http.files import Received, Scratch, attachment, file_response
from app.http.openapi_page import example
from app.http.paging import Page, Paging
from app.registry import service, transfer
from app.registry.alias_schemas import Alias, Aliases, AliasTarget
from app.registry.references import LIVE, Reference
from app.registry.schemas import Version
from app.registry.served import ModelCache
from app.schemas import Name

router = APIRouter(tags=["models"])

_BYTES = "application/octet-stream"
_DOWNLOAD: dict[int | str, dict[str, Any]] = {
    200: {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}
}

Ref = Annotated[str, Path(description="NAME, NAME:VERSION or NAME@ALIAS.", openapi_examples=example("iris"))]
ModelName = Annotated[Name, Path(openapi_examples=example("iris"))]
AliasName = Annotated[Name, Path(openapi_examples=example("staging"))]
Models = Annotated[ModelCache, from_state("models")]


@router.get("/models")
async def list_models(db: Database, pager: Paging) -> Page[Version]:
    """The live version of each model."""
    return await db.run(pager.read, service.live_versions(), Version)


@router.get("/models/{ref}")
async def get_model(ref: Ref, db: Database) -> Version:
    return Version.model_validate(await db.run(service.find, Reference.parse(ref)))


@router.get("/models/{name}/versions")
async def list_versions(name: ModelName, db: Database, pager: Paging) -> Page[Version]:
    return await db.run(lambda db: pager.read(db, service.versions_of(db, name), Version))


@router.get("/models/{ref}/artifact", response_class=Response, responses=_DOWNLOAD)
async def export_artifact(ref: Ref, readers: StoreReaders, file: Scratch) -> Response:
    """The version as one safetensors file, which another server can import."""
    await readers.run(transfer.export_artifact, Reference.parse(ref), file)
    return file_response(file, _BYTES, attachment("model.safetensors"))


@router.get("/models/{ref}/onnx", response_class=Response, responses=_DOWNLOAD)
async def export_onnx(ref: Ref, readers: StoreReaders, file: Scratch) -> Response:
    """The version as an ONNX graph with one input for each feature, encoding and calibration included."""
    await readers.run(transfer.export_onnx, Reference.parse(ref), file)
    return file_response(file, _BYTES, attachment("model.onnx"))


@router.post("/models/{name}/artifact", status_code=201, openapi_extra={"requestBody": _DOWNLOAD[200]})
async def import_artifact(
    name: ModelName, upload: Received, readers: UploadReaders, models: Models, promote: bool = False
) -> Version:
    """Add an exported file, sent as the body or as the form field `file`, as the model's next version."""
    version = await readers.run(transfer.import_artifact, name, upload, promote=promote)
    if version.live:
        models.point(name, LIVE, version.version)
    return version


@router.get("/models/{name}/aliases")
async def list_aliases(name: ModelName, db: Database) -> Aliases:
    """Each with its version, and its canary if it has one."""
    return await db.run(service.aliases_of, name)


@router.put("/models/{name}/aliases/{alias}")
async def move_alias(
    name: ModelName, alias: AliasName, body: AliasTarget, db: Database, models: Models
) -> Alias:
    """Promote, roll back, or give a canary a share of requests. Other processes follow within a second."""
    moved = await db.run(service.move_alias, name, alias, body)
    models.point(name, alias, body.version, body.canary)
    return moved


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
async def delete_alias(name: ModelName, alias: AliasName, db: Database, models: Models) -> None:
    await db.run(service.remove_alias, name, alias)
    models.point(name, alias, None)


@router.delete("/models/{ref}", status_code=204)
async def delete_model(ref: Ref, db: Database, models: Models) -> None:
    """Remove a version that no alias points to or, given a bare name, the model with all its versions."""
    reference = Reference.parse(ref)
    await db.run(service.remove, reference)
    models.forget(reference)
