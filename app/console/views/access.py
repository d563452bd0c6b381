"""Sign in, change the key and sign out."""

from fastapi import APIRouter, Request, Response

from app.auth.guard import COOKIE
from app.console.pages import page
from app.http.addresses import checked_prefix

router = APIRouter(prefix="/console/key")


@router.get("")
async def key_page(request: Request) -> Response:
    return await page(request, "key", detail="")


@router.post("", status_code=204)
async def remember_key(request: Request, response: Response, root: str = "/") -> None:
    """The gateway has accepted the key. As a cookie, it goes with later requests under `root`."""
    key = request.headers.get("authorization", "").partition(" ")[2]
    response.set_cookie(
        COOKIE,
        key.encode("latin-1").strip().hex(),
        path=f"{checked_prefix(root)}/",
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="strict",
    )


@router.delete("", status_code=204)
async def forget_key(response: Response, root: str = "/") -> None:
    response.delete_cookie(COOKIE, path=f"{checked_prefix(root)}/")
