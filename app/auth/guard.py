"""Decide whether a request may proceed, without waiting for the database."""

import re
import time
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool

from app.auth import service
from app.auth.scopes import Scope
from app.errors import ForbiddenError, UnauthorizedError
from app.settings import Settings
from app.storage.database import OUTAGES, Sessions

Headers = dict[bytes, bytes]

COOKIE = "twinserve_key"
"""Holds the console's key, in hexadecimal."""

_COOKIE = re.compile(rb"\b%b=((?:[0-9a-f]{2})+)" % COOKIE.encode())
_FORWARDED = frozenset(
    {b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip", b"via"}
)
_RELOAD_GAP_SECONDS = 0.1
_KEY_REMEDY = "Make a key with `twinserve keys create`, and send it as Authorization: Bearer KEY."


@lru_cache(256)
def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ip_address(host)
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback
    return host.lower() == "localhost"


class Guard:
    def __init__(self, sessions: Sessions, settings: Settings) -> None:
        self._sessions = sessions
        secret = settings.api_key.get_secret_value().encode()
        self._configured = {service.digest_of(secret): Scope.admin} if secret else {}
        self.reload()

    def reload(self) -> None:
        self._loaded_at = time.monotonic()
        with self._sessions() as db:
            keys = service.all_keys(db)
        self._scopes = {key.digest: Scope[key.scope] for key in keys if not key.revoked_at} | self._configured
        # Revoking the last key must not open the service.
        self._needs_key = bool(keys or self._configured)

    async def check(self, needed: Scope, headers: Headers, client: str) -> None:
        if needed is Scope.public:
            return
        if not self._needs_key:
            _check_direct(headers, client)
            return
        digest = service.digest_of(_key_in(headers))
        if digest not in self._scopes and time.monotonic() > self._loaded_at + _RELOAD_GAP_SECONDS:
            # The key may be brand new.
            self._loaded_at = time.monotonic()
            with suppress(*OUTAGES):
                await run_in_threadpool(self.reload)
        if (scope := self._scopes.get(digest)) is None:
            raise UnauthorizedError(
                "The API key is missing, wrong or revoked. Send Authorization: Bearer KEY."
            )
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
        _check_same_site(headers)
        return bytes.fromhex(cookie[1].decode())
    return b""


def _check_direct(headers: Headers, client: str) -> None:
    """With no key, only this machine's user may call, and not through a proxy or another site's page."""
    if not is_loopback(client) or not _FORWARDED.isdisjoint(headers):
        raise ForbiddenError(
            f"With no API key set, only direct calls on loopback are answered. {_KEY_REMEDY}"
        )
    if not _names_loopback(headers.get(b"host", b"")):
        raise ForbiddenError(f"With no API key set, the Host header must be localhost. {_KEY_REMEDY}")
    _check_same_site(headers)


@lru_cache(64)
def _names_loopback(host: bytes) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    return False


def _check_same_site(headers: Headers) -> None:
    origin, site = headers.get(b"origin"), headers.get(b"sec-fetch-site")
    is_foreign = origin is not None and origin.partition(b"://")[2] != headers.get(b"host")
    # Following a link sends no Origin and changes nothing.
    is_link = origin is None and headers.get(b"sec-fetch-dest") == b"document"
    if site != b"same-origin" and (is_foreign or (site not in (None, b"none") and not is_link)):
        raise ForbiddenError(f"A request from another site's page is refused. {_KEY_REMEDY}")
