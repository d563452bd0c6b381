"""The console. Its pages read through the services, and their scripts change things through the API."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from app.console.pages import STATIC_FOLDER, STATIC_PATH
from app.console.views import access, datasets, jobs, lists, models, studies, training


def add_to(api: FastAPI) -> None:
    api.mount(f"/{STATIC_PATH}", StaticFiles(directory=STATIC_FOLDER))
    for view in (access, lists, datasets, training, jobs, models, studies):
        api.include_router(view.router, include_in_schema=False)
