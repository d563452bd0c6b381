"""Bounds on a request's body: its size, its encoding, and how long it may stall."""

import asyncio
from dataclasses import dataclass

from pydantic import ByteSize
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from app.limits import SizeSetting, too_large
from app.settings import Settings
from core.errors import quote

_ORDINARY_LIMIT = ByteSize(2**20)
_COMPRESSIONS = (b"gzip", b"x-gzip", b"deflate")


def is_compressed(headers: dict[bytes, bytes], *, may_be: bool) -> bool:
    encoding = headers.get(b"content-encoding", b"").lower()
    if encoding in (b"", b"identity"):
        return False
    if may_be and encoding in _COMPRESSIONS:
        return True
    remedy = "Use gzip, deflate or none." if may_be else "Only uploads and predictions may be compressed."
    raise HTTPException(415, f"The Content-Encoding cannot be {quote(encoding.decode('latin-1'))}. {remedy}")


@dataclass(slots=True)
class BoundedBody:
    """Stands in for ASGI's `receive`. It raises HTTPException, since FastAPI rewords any other error."""

    _receive: Receive
    _settings: Settings
    _setting: SizeSetting | None
    _received: int = 0
    _is_whole: bool = False

    def check_size(self, size: int) -> None:
        if size > (limit := getattr(self._settings, self._setting) if self._setting else _ORDINARY_LIMIT):
            raise HTTPException(413, too_large("The request", limit, self._setting))

    async def __call__(self) -> Message:
        if self._is_whole:
            # The caller is listening for the client to go away, which may take any time.
            return await self._receive()
        try:
            async with asyncio.timeout(seconds := self._settings.stall_timeout):
                message = await self._receive()
        except TimeoutError:
            detail = f"No more of the body came for {seconds:g} s (TWINSERVE_STALL_TIMEOUT). Send it again."
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        self._received += len(message.get("body", b""))
        self._is_whole = not message.get("more_body")
        self.check_size(self._received)
        return message
