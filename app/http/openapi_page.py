"""The OpenAPI page. It is served from our own files, and all its addresses are relative."""

from functools import cache
from importlib.resources import files

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.openapi.models import Example
from fastapi.staticfiles import StaticFiles

from app.http.addresses import relative_root
from app.http.openapi_document import for_generators

_STATIC = "static-offline-docs"


def add_to(api: FastAPI) -> None:
    plain = api.openapi
    api.openapi = cache(lambda: for_generators(plain()))  # type: ignore[method-assign]
    api.mount(f"/{_STATIC}", StaticFiles(directory=str(files("fastapi_offline") / "static")))

    @api.get("/docs", include_in_schema=False)
    async def show_page(request: Request) -> Response:
        root = relative_root(request)
        return get_swagger_ui_html(
            title=api.title,
            openapi_url=f"{root}openapi.json",
            swagger_js_url=f"{root}{_STATIC}/swagger-ui-bundle.js",
            swagger_css_url=f"{root}{_STATIC}/swagger-ui.css",
            swagger_favicon_url=f"{root}{_STATIC}/favicon.png",
            swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        )


def example(value: object) -> dict[str, Example]:
    """The value with which the page fills in a parameter."""
    return {str(value): Example(value=value)}
