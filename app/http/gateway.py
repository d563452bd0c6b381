"""What every request passes through: its id, the key check, the bounds on its body, metrics and the log."""

import asyncio
import itertools
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import structlog
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import UnavailableError
from app.http import problems
from app.http.bodies import BoundedBody, Stalls, is_compressed
from app.http.meters import count_request
from app.limits import SizeSetting
from app.settings import Settings

Refusal = Callable[[Request, Exception], Awaitable[Response]]

_UPLOAD = re.compile(r"/datasets|/models/[^/]+/artifact")
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_QUIET = {"/healthz", "/readyz", "/metrics"}

_log = structlog.get_logger()


@dataclass(frozen=True)
class Shortcut:
    """A prediction route, called directly. FastAPI's routing would cost several times what the model does."""

    route: str
    pattern: re.Pattern[str]
    endpoint: Callable[[Request], Awaitable[Response]]


class Gateway:
    def __init__(
        self, app: ASGIApp, settings: Settings, shortcuts: Sequence[Shortcut], refusal: Refusal
    ) -> None:
        self._app, self._settings, self._shortcuts, self._refusal = app, settings, shortcuts, refusal
        self._stalls = Stalls(settings.stall_timeout)
        self._logs_everything = settings.log_level == "debug"
        self._id_prefix, self._numbers = secrets.token_hex(4).encode(), itertools.count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._start_and_stop(scope, receive, send)
        started, headers, method = time.perf_counter(), dict(scope["headers"]), scope["method"]
        scope = _canonical(scope)
        path, request_id, shortcut = scope["path"], self._id_of(headers), self._shortcut_of(scope)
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
            await scope["state"]["guard"].check(scope, headers)
            receive = self._bounded(scope, receive, headers, shortcut)
            if shortcut:
                await (await shortcut.endpoint(Request(scope, receive)))(scope, receive, send_with_id)
            else:
                with structlog.contextvars.bound_contextvars(request_id=request_id.decode()):
                    await self._app(scope, receive, send_with_id)
        except asyncio.CancelledError:
            # uvicorn cuts off the requests that outlast its time for stopping.
            if not status:
                stopping = UnavailableError("The server is stopping. Try again shortly.")
                await (await self._refusal(Request(scope), stopping))(scope, receive, send_with_id)
        except Exception as error:
            if not problems.is_expected(error):
                _log.exception("Unexpected error", request_id=request_id.decode())
            if not status:
                await (await self._refusal(Request(scope), error))(scope, receive, send_with_id)

        seconds = time.perf_counter() - started
        route = shortcut.route if shortcut else getattr(scope.get("route"), "path", "(none)")
        count_request(method, route, status, seconds)
        # A line for each prediction would cost more than the prediction.
        if status >= 400 or self._logs_everything or not (shortcut or path in _QUIET):
            outcome = {"status": status, "milliseconds": round(1000 * seconds, 1)}
            _log.info("Request", request_id=request_id.decode(), method=method, path=path[:300], **outcome)
        return None

    async def _start_and_stop(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except Exception:
            _log.exception("Unexpected error in starting or stopping")
            raise

    def _id_of(self, headers: dict[bytes, bytes]) -> bytes:
        if (given := headers.get(b"x-request-id")) and _REQUEST_ID.fullmatch(given):
            return given
        return b"%b-%x" % (self._id_prefix, next(self._numbers))

    def _shortcut_of(self, scope: Scope) -> Shortcut | None:
        for shortcut in self._shortcuts if scope["method"] == "POST" else ():
            if match := shortcut.pattern.fullmatch(scope["path"]):
                scope["path_params"] = match.groupdict()
                return shortcut
        return None

    def _bounded(
        self, scope: Scope, receive: Receive, headers: dict[bytes, bytes], shortcut: Shortcut | None
    ) -> Receive:
        setting: SizeSetting | None = None
        if shortcut:
            setting = "max_predict_size"
        elif _UPLOAD.fullmatch(scope["path"]):
            setting = "max_upload_size"
        scope["state"]["is_compressed"] = is_compressed(headers, may_be=setting is not None)
        body = BoundedBody(receive, self._stalls, self._settings, setting)
        body.check_size(int(headers.get(b"content-length", 0)))
        return body


def _canonical(scope: Scope) -> Scope:
    """HEAD is a GET whose body the server drops, and a closing slash changes nothing.

    A redirect for the slash would have to name the service's public address, which a proxy may hide.
    """
    if scope["method"] == "HEAD":
        scope = {**scope, "method": "GET"}
    scope["path"] = scope["path"].rstrip("/") or "/"
    return scope
