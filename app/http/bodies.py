"""Bounds on a request's body: its size, its encoding, and how long it may stall."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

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


class Stalls:
    """Ends waits that last too long. They share a timer: one each would slow a prediction by a tenth."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._is_armed = seconds, False
        self._deadlines: dict[asyncio.Task[Any], float] = {}

    async def receive(self, receive: Receive) -> Message:
        task = asyncio.current_task()
        assert task
        self._deadlines[task] = time.monotonic() + self._seconds
        if not self._is_armed:
            self._sweep()
        try:
            return await receive()
        except asyncio.CancelledError:
            if task in self._deadlines or task.uncancel():
                raise
            detail = (
                f"No more of the body came for {self._seconds:g} s (TWINSERVE_STALL_TIMEOUT). Send it again."
            )
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        finally:
            self._deadlines.pop(task, None)

    def _sweep(self) -> None:
        now = time.monotonic()
        for task in [task for task, deadline in self._deadlines.items() if deadline <= now]:
            del self._deadlines[task]
            task.cancel()
        self._is_armed = bool(self._deadlines)
        if self._is_armed:
            asyncio.get_running_loop().call_later(min(self._deadlines.values()) - now, self._sweep)


@dataclass(slots=True)
class BoundedBody:
    """Stands in for ASGI's `receive`. It raises HTTPException, since FastAPI rewords any other error."""

    _receive: Receive
    _stalls: Stalls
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
        message = await self._stalls.receive(self._receive)
        self._received += len(message.get("body", b""))
        self._is_whole = not message.get("more_body")
        self.check_size(self._received)
        return message
