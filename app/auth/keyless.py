"""With no key, only the user who started the service gets in: not through a proxy or another site's page."""

import os
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.types import Scope

from app.auth import peers
from app.auth.origins import Headers, is_cross_site

_FORWARDED = frozenset(
    {b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip", b"via"}
)
_MOST_CONNECTIONS = 4096


@lru_cache(256)
def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ip_address(host)
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback
    return host.lower() == "localhost"


class KeylessAccess:
    def __init__(self) -> None:
        self._users = (0, os.geteuid()) if peers.can_tell_owners() else None
        self._ours: dict[peers.Address, peers.Address] = {}

    def broken_rule(self, scope: Scope, headers: Headers) -> str | None:
        """None for a request that may proceed."""
        # A proxy that adds no header may still show itself by speaking HTTP/1.0, as nginx does by default.
        is_direct = _FORWARDED.isdisjoint(headers) and scope["http_version"] != "1.0"
        if not (is_direct and scope["client"] and is_loopback(scope["client"][0])):
            return "only direct calls on loopback, in HTTP/1.1, are answered"
        if not self._is_ours(scope["client"], scope["server"]):
            return "only the user who started the service may call it"
        if not _names_loopback(headers.get(b"host", b"")):
            return "the Host header must be localhost"
        if is_cross_site(headers):
            return "a request from another site's page is refused"
        return None

    def _is_ours(self, client: peers.Address, server: peers.Address) -> bool:
        # The kernel is asked once for each connection. uvicorn gives all of a connection's requests the same
        # tuple, whereas an equal one may be another user's, on a port that has been used again.
        if self._users is None or self._ours.get(client) is client:
            return True
        if peers.owner_of(client, server) not in self._users:
            return False
        if len(self._ours) >= _MOST_CONNECTIONS:
            self._ours.clear()
        self._ours[client] = client
        return True


@lru_cache(64)
def _names_loopback(host: bytes) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    return False
