"""A refusal as the console shows it: a page for a person, or a message that a form can point with."""

import json

from fastapi import Request, Response

from app.auth.guard import COOKIE
from app.console import pages
from app.console.wording import reworded
from app.http import problems


def response_for(request: Request, error: Exception) -> Response | None:
    """None for a request that is not the console's."""
    is_call, path = "x-twinserve-console" in request.headers, request.scope["path"]
    is_page = request.method == "GET" and (path in ("/", "/docs") or path.startswith("/console/"))
    if not (is_call or (is_page and "text/html" in request.headers.get("accept", ""))):
        return None
    status, detail, headers = problems.diagnose(error)
    # The form that tries a prediction has one row, which needs no number.
    message = reworded(detail.replace("Row 0, column", "Column") if path == "/predict" else detail)
    if status == 401:
        message.text = _why_unknown(request)
    if is_call:
        body = {"status": status, "detail": message.text, "fields": message.fields}
        return Response(json.dumps(body), status, headers, problems.MEDIA_TYPE)
    needs_key = status == 401 or (status == 403 and pages.granted(request) is not None)
    return pages.render(request, "key" if needs_key else "error", {"detail": message.text}, status)


def _why_unknown(request: Request) -> str:
    if "authorization" in request.headers:
        return "This key is wrong or has been revoked. Paste it with nothing around it, such as quotes."
    if COOKIE in request.cookies:
        return "The key that you signed in with has been revoked or replaced. Sign in with another."
    return "This server needs a key. Sign in with yours."
