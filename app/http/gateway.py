"""What every request passes through: its id, the key check, the size limit, metrics and the log.

The two prediction routes are called from here directly. FastAPI's routing and its middleware would cost
several times what the model does.
"""

import itertools
import re
import secrets
import time
from collections.abc import Awaitable, Callable

import structlog
from pydantic import ByteSize
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.auth.scopes import needed_for
from app.console.pages import error_page
from app.http import problems
from app.limits import too_large
from app.monitoring.metrics import request_meters
from app.open_inference.endpoints import infer
from app.predictions.endpoints import predict
from app.settings import Settings

Endpoint = Callable[[Request], Awaitable[Response]]

_INFER = re.compile(r"/v2/models/(?P<name>[^/]+)(/versions/(?P<version>[^/]+))?/infer")
_UPLOAD = re.compile(r"/datasets|/models/[^/]+/artifact")
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_METHODS = {"GET", "POST", "PUT", "DELETE"}
_QUIET = {"/healthz", "/readyz", "/metrics"}
_OTHER_LIMIT = ByteSize(2**20)

_log = structlog.get_logger()


class Gateway:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._logs_everything = settings.log_level == "debug"
        self._id_prefix, self._numbers = secrets.token_hex(4).encode(), itertools.count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, headers = time.perf_counter(), dict(scope["headers"])
        method, path, request_id = scope["method"], scope["path"], self._id_of(headers)
        endpoint, route = _shortcut(scope) if method == "POST" else (None, None)
        status = 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            client = scope["client"][0] if scope["client"] else ""
            await scope["state"]["guard"].check(needed_for(method, path), headers, client)
            receive = self._limited(receive, headers, path, is_prediction=endpoint is not None)
            if endpoint:
                await (await endpoint(Request(scope, receive)))(scope, receive, send_with_id)
            else:
                with structlog.contextvars.bound_contextvars(request_id=request_id.decode()):
                    await self._app(scope, receive, send_with_id)
        except Exception as error:
            if not isinstance(error, problems.EXPECTED):
                _log.exception("Unexpected error", request_id=request_id.decode())
            if not status:
                await refusal(Request(scope), error)(scope, receive, send_with_id)

        seconds, route = time.perf_counter() - started, route or getattr(scope.get("route"), "path", "(none)")
        counter, latency = request_meters(method if method in _METHODS else "(other)", route, status)
        counter.inc()
        latency.observe(seconds)
        # A line for each prediction would cost more than the prediction.
        if status >= 400 or self._logs_everything or not (endpoint or path in _QUIET):
            outcome = {"status": status, "milliseconds": round(1000 * seconds, 1)}
            _log.info("Request", request_id=request_id.decode(), method=method, path=path[:300], **outcome)
        return None

    def _id_of(self, headers: dict[bytes, bytes]) -> bytes:
        if (given := headers.get(b"x-request-id")) and _REQUEST_ID.fullmatch(given):
            return given
        return b"%b-%x" % (self._id_prefix, next(self._numbers))

    def _limited(
        self, receive: Receive, headers: dict[bytes, bytes], path: str, *, is_prediction: bool
    ) -> Receive:
        """Starlette's own refusal does not name the limit."""
        setting = None
        if is_prediction:
            setting = "max_predict_size"
        elif _UPLOAD.fullmatch(path):
            setting = "max_upload_size"
        limit = getattr(self._settings, setting) if setting else _OTHER_LIMIT
        if (declared := headers.get(b"content-length")) is not None:
            if int(declared) > limit:
                raise too_large("The request", limit, setting)
            return receive
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large("The request", limit, setting)
            return message

        return receive_within_limit


def refusal(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    is_page = request.method == "GET" and (path in ("/", "/docs") or path.startswith("/console/"))
    if is_page and "text/html" in request.headers.get("accept", ""):
        return error_page(error)
    return problems.response_for(error, path)


def _shortcut(scope: Scope) -> tuple[Endpoint, str] | tuple[None, None]:
    if scope["path"] == "/predict":
        return predict, "/predict"
    if match := _INFER.fullmatch(scope["path"]):
        scope["path_params"] = match.groupdict()
        return infer, "/v2/models/{name}/infer"
    return None, None
