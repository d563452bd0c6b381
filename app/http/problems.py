"""Every failure as an RFC 9457 problem document."""

import errno
import json
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.storage.database import OUTAGES
from core.errors import ArtifactError, CoreError, quote

MEDIA_TYPE = "application/problem+json"
EXPECTED = (HTTPException, RequestValidationError, CoreError, ClientDisconnect, *OUTAGES)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


class ProtocolError(BaseModel):
    error: str


def responses(
    media_type: str = MEDIA_TYPE, model: type[BaseModel] = Problem
) -> dict[int | str, dict[str, Any]]:
    return {
        statuses: {"description": meaning, "content": {media_type: {"schema": model.model_json_schema()}}}
        for statuses, meaning in {"4XX": "The request was refused.", "503": "The database is down."}.items()
    }


def response_for(error: Exception, path: str) -> Response:
    status, detail, headers = diagnose(error)
    # json escapes the lone surrogates that a user's text may hold. pydantic's encoder refuses them.
    if path.startswith("/v2"):
        # The Open Inference Protocol has an error format of its own.
        return Response(
            json.dumps({"error": detail}), 400 if status == 422 else status, headers, "application/json"
        )
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return Response(json.dumps(dict(problem)), status, headers, MEDIA_TYPE)


def describe_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    """pydantic's findings, as sentences."""
    return " ".join(map(_describe, faults[:5]))


def diagnose(error: Exception) -> tuple[int, str, Mapping[str, str] | None]:
    match error:
        case HTTPException():
            return error.status_code, error.detail, error.headers
        case RequestValidationError():
            return 422, describe_faults(error.errors()), None
        case ArtifactError():
            return 409, f"{error} Train the model again, or restore it from a backup.", None
        case CoreError():
            return 422, str(error), None
        case ClientDisconnect():
            return 400, "The request ended before its body did.", None
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return (
                503,
                "The server's disk is full. Nothing was stored. Try again once there is room.",
                {"Retry-After": "30"},
            )
    if isinstance(error, OUTAGES):
        structlog.get_logger().warning("The database is unavailable", cause=str(error).partition("\n")[0])
        return (
            503,
            "The database is unavailable, or its disk is full. Try again shortly.",
            {"Retry-After": "2"},
        )
    return 500, "The server failed. Its log names the error, under this request's id.", None


def _describe(fault: Mapping[str, Any]) -> str:
    place, *path = fault["loc"]
    name = ".".join(map(str, path))
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']} at character {name}."
    if fault["type"] == "value_error":
        return f"{quote(name)}: {fault['ctx']['error']}" if name else str(fault["ctx"]["error"])
    if not name:
        return 'The body must be a JSON object, sent with "Content-Type: application/json".'
    if fault["type"] == "missing":
        return f"The {place} needs {quote(name)}."
    return f"{quote(name)} cannot be {quote(fault['input'])}. {fault['msg']}."
