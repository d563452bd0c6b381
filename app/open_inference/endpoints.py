"""The Open Inference Protocol, which KServe, Triton and Seldon share."""

from functools import partial
from importlib.metadata import version as installed
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy import select

from app.http import problems
from app.http.dependencies import Database
from app.open_inference import tensors
from app.open_inference.inference import HEADER_LENGTH, Inference, InferenceRequest
from app.predictions.dispatch import dispatch
from app.registry import service as registry
from app.registry.served import Served
from app.registry.tables import VersionRecord
from app.schemas import inline_schema

router = APIRouter(
    prefix="/v2",
    tags=["open inference protocol"],
    responses=problems.responses("application/json", problems.ProtocolError),
)

_MODEL, _VERSION = "/models/{name}", "/models/{name}/versions/{version}"
_NAME = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}, "example": "iris"}
_OF_MODEL = {"parameters": [_NAME]}
_OF_VERSION = {"parameters": [_NAME, _NAME | {"name": "version", "example": "1"}]}
_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": inline_schema(InferenceRequest)}},
    }
}


def _reference(request: Request) -> str:
    name, version = request.path_params["name"], request.path_params.get("version")
    return f"{name}:{version}" if version else str(name)


async def _served(request: Request) -> Served:
    served: Served = await request.state.models.get(_reference(request))
    return served


Model = Annotated[Served, Depends(_served)]


@router.get("")
async def describe_server() -> dict[str, Any]:
    return {"name": "twinserve", "version": installed("twinserve"), "extensions": ["binary_tensor_data"]}


@router.get("/health/live")
async def is_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready")
def is_ready(db: Database) -> dict[str, bool]:
    db.execute(select(1))
    return {"ready": True}


@router.get(_MODEL, openapi_extra=_OF_MODEL)
@router.get(_VERSION, openapi_extra=_OF_VERSION)
def describe_model(served: Model, db: Database) -> dict[str, Any]:
    """The inputs are listed one for each feature. One tensor of rows × features is taken too."""
    model = served.model
    versions = db.scalars(registry.versions_of(db, served.name).with_only_columns(VersionRecord.version))
    return {
        "name": served.name,
        "versions": list(map(str, sorted(versions))),
        "platform": "twinserve",
        "inputs": [
            {"name": each.name, "datatype": "FP64" if each.type == "number" else "BYTES", "shape": [-1]}
            for each in model.encoder.features
        ],
        "outputs": [
            {"name": "predictions", "datatype": tensors.datatype_of(model.class_array), "shape": [-1]},
            {"name": "probabilities", "datatype": "FP64", "shape": [-1, len(model.classes)]},
        ],
    }


@router.get(f"{_MODEL}/ready", openapi_extra=_OF_MODEL)
@router.get(f"{_VERSION}/ready", openapi_extra=_OF_VERSION)
async def is_model_ready(served: Model) -> dict[str, Any]:
    return {"name": served.name, "ready": True}


@router.post(f"{_MODEL}/infer", openapi_extra=_OF_MODEL | _BODY)
@router.post(f"{_VERSION}/infer", openapi_extra=_OF_VERSION | _BODY)
async def infer(request: Request) -> Response:
    """Classify rows, sent as JSON or as binary tensors. The outputs are `predictions` and `probabilities`."""
    return await dispatch(
        request, partial(Inference.of, _reference(request), request.headers.get(HEADER_LENGTH))
    )
