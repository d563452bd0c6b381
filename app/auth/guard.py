"""Decide whether a request may proceed. A known key never waits for the database."""

import asyncio
import re
import time
from contextlib import suppress

from starlette.types import Scope as Request

from app.auth import service
from app.auth.keyless import KeylessAccess
from app.auth.origins import Headers, is_cross_site
from app.auth.scopes import Scope, needed_for
from app.errors import ForbiddenError, UnauthorizedError, UnavailableError
from app.runtime.lanes import UNANSWERED
from app.runtime.transactions import Transactions
from app.settings import Settings
from app.storage.database import UNAVAILABLE

COOKIE = "twinserve_key"
"""Holds the console's key, in hexadecimal."""

_COOKIE = re.compile(rb"\b%b=((?:[0-9a-f]{2})+)" % COOKIE.encode())


class Guard:
    def __init__(self, database: Transactions, settings: Settings) -> None:
        self._database, self._keyless = database, KeylessAccess()
        secret = settings.api_key.get_secret_value().encode()
        self._scopes = self._configured = {service.digest_of(secret): Scope.admin} if secret else {}
        # Until the keys have been read, the service is shut.
        self._needs_key, self._read_at = True, 0.0
        self._reading = asyncio.Lock()

    async def reload(self) -> None:
        """Read the keys as they are now. Callers who wait together share one read."""
        asked_at = time.monotonic()
        was_down = self._database.lane.is_down
        async with self._reading:
            if self._read_at > asked_at or (self._database.lane.is_down and not was_down):
                return
            started = time.monotonic()
            with suppress(*UNANSWERED):
                keys = await self._database.run(service.all_keys)
                active = {key.digest: Scope[key.scope] for key in keys if not key.revoked_at}
                self._scopes, self._read_at = active | self._configured, started
                # Revoking the last key must not open the service.
                self._needs_key = bool(keys or self._configured)

    async def check(self, request: Request, headers: Headers) -> None:
        """Leaves the key's scope in the request's state, as `granted`. That is None where none is needed."""
        if (needed := needed_for(request["method"], request["path"])) is Scope.public:
            return
        if not self._needs_key and not self._keyless.broken_rule(request, headers):
            request["state"]["granted"] = None
            return
        digest = service.digest_of(key := _key_in(headers))
        if key and digest not in self._scopes and not self._database.lane.is_down:
            # The key may be brand new.
            await self.reload()
        if not self._needs_key:
            raise ForbiddenError(
                f"With no API key set, {self._keyless.broken_rule(request, headers)}. "
                "Make a key with `twinserve keys create`, and send it as Authorization: Bearer KEY."
            )
        if (scope := self._scopes.get(digest)) is None:
            if not self._read_at:
                raise UnavailableError(UNAVAILABLE)
            raise UnauthorizedError(
                "The API key is missing, wrong or revoked. Send Authorization: Bearer KEY."
            )
        request["state"]["granted"] = scope
        if scope < needed:
            raise ForbiddenError(
                f'This call needs a key of the scope "{needed.name}", and this one has "{scope.name}".'
            )


def _key_in(headers: Headers) -> bytes:
    kind, _, credentials = headers.get(b"authorization", b"").partition(b" ")
    if kind.lower() == b"bearer":
        return credentials.strip()
    if cookie := _COOKIE.search(headers.get(b"cookie", b"")):
        # A browser would send it on another site's behalf too.
        if is_cross_site(headers):
            raise ForbiddenError("A request from another site's page needs Authorization: Bearer KEY.")
        return bytes.fromhex(cookie[1].decode())
    return b""
