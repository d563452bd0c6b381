import re
from functools import lru_cache, partial
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response

from app.http.gateway import Shortcut
from app.predictions import bodies
from app.predictions.dispatch import dispatch
from app.predictions.schemas import FileOptions, Prediction, PredictRequest
from app.schemas import validated
from app.uploads import is_form

router = APIRouter(tags=["predictions"])

_FILE = {"schema": {"type": "string", "format": "binary"}}
_OPENAPI = {
    "parameters": [
        {"name": name, "in": "query", "schema": schema, "description": schema.get("description", "")}
        for name, schema in reversed(FileOptions.model_json_schema()["properties"].items())
    ],
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {"schema": PredictRequest.model_json_schema()},
            "text/csv": _FILE,
            "application/vnd.apache.arrow.stream": _FILE,
        },
    },
}


@router.post("/predict", response_model=Prediction, openapi_extra=_OPENAPI)
async def predict(request: Request) -> Response:
    """Classify rows. Null is a missing value, and keys that the model does not use are ignored.

    With `?model=`, the body may instead be a file in any format that `/datasets` takes, bare or in a form.
    """
    query = request.scope["query_string"]
    content_type = dict(request.scope["headers"]).get(b"content-type", b"").decode("latin-1")
    if is_form(content_type):
        return await dispatch(request, partial(bodies.read_form, _options_of(query), content_type))
    if not query:
        return await dispatch(request, bodies.read_json)
    options = _options_of(query)
    if options.model and not content_type.startswith("application/json"):
        return await dispatch(request, partial(bodies.FileQuery.of, options))
    return await dispatch(request, partial(bodies.read_json, options=options))


SHORTCUT = Shortcut("/predict", re.compile("/predict"), predict)


@lru_cache(256)
def _options_of(query: bytes) -> FileOptions:
    return validated(FileOptions, dict(parse_qsl(query.decode(errors="replace"))))
