"""Every failure as an RFC 9457 problem document."""

import errno
import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.errors import ServiceError
from app.runtime import logs
from app.schemas import describe_faults
from app.storage.database import OUTAGES, UNAVAILABLE
from core.errors import ArtifactError, CoreError, FileLimitError

MEDIA_TYPE = "application/problem+json"
EXPECTED = (ServiceError, HTTPException, RequestValidationError, CoreError, ClientDisconnect, *OUTAGES)

_SHORTAGES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "disk is full"),
    **dict.fromkeys((errno.EMFILE, errno.ENFILE), "limit on open files has been reached"),
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "2"}}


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


def is_expected(error: Exception) -> bool:
    return isinstance(error, EXPECTED) or (isinstance(error, OSError) and error.errno in _SHORTAGES)


def diagnose(error: Exception) -> tuple[int, str, Mapping[str, str] | None]:
    status, detail = _status_and_detail(error)
    return status, detail, error.headers if isinstance(error, HTTPException) else _HEADERS.get(status)


def _status_and_detail(error: Exception) -> tuple[int, str]:
    match error:
        case ServiceError():
            return error.status, str(error)
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 422, describe_faults(error.errors())
        case ArtifactError():
            return 409, f"{error} Train the model again, or restore it from a backup."
        case FileLimitError():
            return 413, str(error)
        case CoreError():
            return 422, str(error)
        case ClientDisconnect():
            return 400, "The request ended before its body did."
        case OSError(errno=int(number)) if number in _SHORTAGES:
            return 503, f"The server's {_SHORTAGES[number]}. Nothing was stored. Try again later."
    if isinstance(error, OUTAGES):
        logs.report_outage(error)
        return 503, UNAVAILABLE
    return 500, "The server failed. Its log names the error, under this request's id."
