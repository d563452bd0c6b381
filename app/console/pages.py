"""Render the console's templates. A page carries its own style and script, so it needs nothing else."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from app.http import problems
from app.http.addresses import relative_root

_STYLE, _SCRIPT = (
    (Path(__file__).parent / name).read_text("utf-8") for name in ("console.css", "console.js")
)


def _allow(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


_POLICY = (
    f"default-src 'none'; style-src {_allow(_STYLE)}; script-src {_allow(_SCRIPT)}; connect-src 'self'; "
    "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.6g}"
    return "" if cell is None else str(cell).removesuffix("T00:00:00")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("app.console"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals |= {"style": Markup(_STYLE), "script": Markup(_SCRIPT)}
    environment.filters |= {
        "percent": lambda share: f"{100 * share:.1f}%",
        "count": lambda number: f"{number:,}",
        "cell": _shown,
        "moment": lambda time: f"{time:%Y-%m-%d %H:%M} UTC",
        "zip": lambda first, second: list(zip(first, second, strict=False)),
        "segment": lambda name: quote(name, safe=""),
    }
    return environment


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    text = _templates().get_template(f"{template}.html").render(values, root=relative_root(request))
    headers = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"}
    return HTMLResponse(text.encode(errors="replace"), status, headers)


def is_wanted(request: Request) -> bool:
    """Whether a person is looking at the reply, in a browser."""
    path = request.scope["path"]
    is_page = request.method == "GET" and (path in ("/", "/docs") or path.startswith("/console/"))
    return is_page and "text/html" in request.headers.get("accept", "")


def error_page(request: Request, error: Exception) -> HTMLResponse:
    status, detail, _ = problems.diagnose(error)
    return page(
        request, "error", status, detail=detail, needs_key=status in (401, 403), is_unknown=status == 401
    )
