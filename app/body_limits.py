"""Refuse a request body past its limit before it is read. Starlette's own refusal does not name the limit."""

from pydantic import ByteSize
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import OverLimitError
from app.settings import Settings

_SETTING_OF_PATH = {"/datasets": "max_upload_size", "/predict": "max_predict_size"}
_OTHER_LIMIT = ByteSize(2**20)


class BodyLimits:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        setting = _SETTING_OF_PATH.get(scope["path"].removeprefix(scope.get("root_path", "")))
        limit = getattr(self._settings, setting) if setting else _OTHER_LIMIT
        declared = int(dict(scope["headers"]).get(b"content-length", 0))
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise over_limit("The request", limit, setting)

        return await self._app(scope, receive_within_limit, send)


def over_limit(what: str, limit: ByteSize, setting: str | None) -> OverLimitError:
    remedy = f" Send less, or raise TWINSERVE_{setting.upper()}." if setting else ""
    return OverLimitError(
        f"{what} is larger than the limit of {limit.human_readable(separator=' ')}.{remedy}"
    )
