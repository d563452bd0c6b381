"""`/predict` reads and writes its own JSON, because FastAPI's handling costs more than the model does."""

import json

import orjson
from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from app.errors import InvalidError
from app.predictions import service
from app.predictions.cache import Served
from app.predictions.schemas import Prediction, PredictRequest

router = APIRouter(tags=["predictions"])

_SMALL_BODY = 64 * 2**10
"""A request up to this size is done sooner than a thread could be handed it."""

_BODY = {"required": True, "content": {"application/json": {"schema": PredictRequest.model_json_schema()}}}


@router.post("/predict", response_model=Prediction, openapi_extra={"requestBody": _BODY})
async def predict(request: Request) -> Response:
    """Classify rows. Null is a missing value, and keys that the model does not use are ignored."""
    body = await request.body()
    is_small = len(body) <= _SMALL_BODY
    asked = _parse(body) if is_small else await run_in_threadpool(_parse, body)
    served = await request.state.models.get(asked.model)
    return _answer(served, asked) if is_small else await run_in_threadpool(_answer, served, asked)


def _parse(body: bytes) -> PredictRequest:
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        try:
            # json lets NaN and Infinity through, so that the encoder can name their row and column.
            document = json.loads(body)
        except (ValueError, RecursionError):
            raise InvalidError(f"The body is not valid JSON: {error}.") from None
    return PredictRequest.read(document)


def _answer(served: Served, asked: PredictRequest) -> Response:
    answer = service.predict(served, asked.rows, probabilities=asked.probabilities)
    return Response(orjson.dumps(answer), media_type="application/json")
