"""Render the console's templates."""

import asyncio
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.auth.scopes import Scope, needed_for
from app.console import fields
from app.console.filters import FILTERS
from app.http.addresses import relative_root

STATIC_FOLDER = Path(__file__).parent / "static"
_DIGEST = hashlib.sha256(b"".join(each.read_bytes() for each in sorted(STATIC_FOLDER.iterdir()))).hexdigest()
STATIC_PATH = f"console/static/{_DIGEST[:12]}"
"""It changes with the files, so a browser never runs an old script on a new page."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
        "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
}


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("app.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"words": fields, "static": STATIC_PATH, "zip": zip}
    environment.filters |= FILTERS
    return environment


def granted(request: Request) -> Scope | None:
    """The scope of the request's key, if it has one."""
    return getattr(request.state, "granted", None)


def allows(request: Request, call: str) -> bool:
    """Whether the guard would let this request's key make a call, such as "POST train"."""
    if not hasattr(request.state, "granted"):
        return call.endswith(" console/key")
    method, _, path = call.partition(" ")
    return (granted(request) or Scope.admin) >= needed_for(method, f"/{path.partition('?')[0]}")


def render(request: Request, template: str, values: dict[str, Any], status: int = 200) -> HTMLResponse:
    shared = {
        "root": relative_root(request),
        "here": request.scope["path"][1:],
        "granted": granted(request),
        "allows": lambda call: allows(request, call),
    }
    text = _templates().get_template(f"{template}.html").render(shared | values)
    return HTMLResponse(text.encode(errors="replace"), status, _HEADERS)


async def page(request: Request, template: str, /, **values: Any) -> HTMLResponse:
    """On a thread, since a dataset may have thousands of columns."""
    return await asyncio.to_thread(render, request, template, values)
