from typing import Annotated, Any

from fastapi import APIRouter, Path, Response

from app.http.dependencies import Database
from app.http.receiving import Received
from app.registry import service, transfer
from app.registry.references import Reference
from app.registry.schemas import Alias, AliasTarget, Version
from app.schemas import Name, Page, Paging, example
from core.models import onnx_export

router = APIRouter(tags=["models"])

_BYTES = "application/octet-stream"
_DOWNLOAD: dict[int | str, dict[str, Any]] = {
    200: {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}
}

Ref = Annotated[str, Path(description="NAME, NAME:VERSION or NAME@ALIAS.", openapi_examples=example("iris"))]
ModelName = Annotated[Name, Path(openapi_examples=example("iris"))]
AliasName = Annotated[Name, Path(openapi_examples=example("staging"))]


@router.get("/models")
def list_models(db: Database, pager: Paging) -> Page[Version]:
    """The live version of each model."""
    return pager.read(db, service.live_versions(), Version)


@router.get("/models/{ref}")
def get_model(ref: Ref, db: Database) -> Version:
    return Version.model_validate(service.find(db, Reference.parse(ref)))


@router.get("/models/{name}/versions")
def list_versions(name: ModelName, db: Database, pager: Paging) -> Page[Version]:
    return pager.read(db, service.versions_of(db, name), Version)


@router.get("/models/{ref}/artifact", response_class=Response, responses=_DOWNLOAD)
def export_artifact(ref: Ref, db: Database) -> Response:
    """The version as one safetensors file, which another server can import."""
    return _download(transfer.export(db, service.find(db, Reference.parse(ref))), "model.safetensors")


@router.get("/models/{ref}/onnx", response_class=Response, responses=_DOWNLOAD)
def export_onnx(ref: Ref, db: Database) -> Response:
    """The version as an ONNX graph with one input for each feature, encoding and calibration included."""
    return _download(
        onnx_export.export(service.load(db, service.find(db, Reference.parse(ref)))), "model.onnx"
    )


@router.post("/models/{name}/artifact", status_code=201, openapi_extra={"requestBody": _DOWNLOAD[200]})
def import_artifact(name: ModelName, upload: Received, db: Database, promote: bool = False) -> Version:
    """Add an exported file, sent as the body or as the form field `file`, as the model's next version."""
    return Version.model_validate(transfer.import_(db, name, upload.open().data, promote=promote))


def _download(data: bytes, filename: str) -> Response:
    return Response(
        data, headers={"Content-Disposition": f'attachment; filename="{filename}"'}, media_type=_BYTES
    )


@router.put("/models/{name}/aliases/{alias}")
def move_alias(name: ModelName, alias: AliasName, body: AliasTarget, db: Database) -> Alias:
    """Promote or roll back, by pointing an alias at a version. Other API processes follow within a second."""
    return Alias.model_validate(service.move_alias(db, name, alias, body.version))


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
def delete_alias(name: ModelName, alias: AliasName, db: Database) -> None:
    service.remove_alias(db, name, alias)


@router.delete("/models/{ref}", status_code=204)
def delete_model(ref: Ref, db: Database) -> None:
    """Remove a version that no alias points to or, given a bare name, the model with all its versions."""
    service.remove(db, Reference.parse(ref))
