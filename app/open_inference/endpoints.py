"""The Open Inference Protocol, which KServe, Triton and Seldon share."""

import re
from functools import partial
from importlib.metadata import version as installed
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from app.http import problems
from app.http.dependencies import Database, Lookups
from app.http.gateway import Shortcut
from app.open_inference import tensors
from app.open_inference.inference import HEADER_LENGTH, Inference, InferenceRequest
from app.predictions.dispatch import dispatch
from app.registry import service as registry
from app.registry.served import Served
from app.schemas import inline_schema
from app.storage.database import ping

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
    extensions = ["binary_tensor_data", "classification"]
    return {"name": "twinserve", "version": installed("twinserve"), "extensions": extensions}


@router.get("/health/live")
async def is_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready")
async def is_ready(db: Lookups) -> dict[str, bool]:
    await db.run(ping)
    return {"ready": True}


@router.get(_MODEL, openapi_extra=_OF_MODEL)
@router.get(_VERSION, openapi_extra=_OF_VERSION)
async def describe_model(served: Model, db: Database) -> dict[str, Any]:
    """The inputs are listed one for each feature. One tensor of rows × features is taken too."""
    model = served.model
    versions = await db.run(registry.version_numbers, served.name)
    return {
        "name": served.name,
        "versions": list(map(str, versions)),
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


SHORTCUT = Shortcut(
    f"/v2{_MODEL}/infer",
    re.compile(r"/v2/models/(?P<name>[^/]+)(/versions/(?P<version>[^/]+))?/infer"),
    infer,
)
