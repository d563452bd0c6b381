"""Addresses that hold behind a proxy, which may serve everything under a sub-path and strip it."""

import re

from starlette.requests import Request

_PREFIX = re.compile(r"(/[\w~%-][\w.~%-]*)*", re.ASCII)


def checked_prefix(text: str) -> str:
    """A sub-path with no closing slash. Anything else, which could name another site, counts as none."""
    prefix = text.removesuffix("/")
    return prefix if _PREFIX.fullmatch(prefix) else ""


def location(request: Request, path: str) -> str:
    """For the Location header."""
    return checked_prefix(request.headers.get("x-forwarded-prefix", "")) + path


def relative_root(request: Request) -> str:
    """The service's root as seen from the requested page. It needs no word from the proxy."""
    depth: int = request.scope["raw_path"].count(b"/") - 1
    return "../" * depth or "./"
