"""The HTTP application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi_offline import FastAPIOffline
from threadpoolctl import threadpool_limits

from app import database, health, logs, problems
from app.body_limits import BodyLimits
from app.datasets import endpoints as datasets
from app.jobs import endpoints as jobs
from app.jobs.queue import Queue
from app.predictions import endpoints as predictions
from app.predictions.cache import ModelCache
from app.registry import endpoints as registry
from app.settings import Settings
from app.training import endpoints as training

_DESCRIPTION = """Classifiers for tables with wrong labels and outliers.

The examples work as they stand, in this order: `POST /datasets`, `POST /train`, `POST /predict`."""


def create_app() -> FastAPI:
    settings = Settings()
    logs.configure(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        engine = database.connect(settings)
        sessions = database.open_sessions(engine)
        # Predictions are small products, which BLAS threads only slow down.
        with threadpool_limits(1, user_api="blas"):
            yield {
                "settings": settings,
                "sessions": sessions,
                "queue": Queue(engine),
                "models": ModelCache(sessions),
            }
        engine.dispose()

    app = FastAPIOffline(
        title="twinserve",
        version=version("twinserve"),
        description=_DESCRIPTION,
        redoc_url=None,
        lifespan=lifespan,
        responses=problems.RESPONSES,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
    app.add_middleware(BodyLimits, settings=settings)
    problems.install(app)
    app.include_router(predictions.router)
    app.include_router(datasets.router)
    for router in (training.router, jobs.router, registry.router):
        app.include_router(router, dependencies=[Depends(_then_recheck_models, scope="function")])
    app.include_router(health.router)
    return app


async def _then_recheck_models(request: Request) -> AsyncIterator[None]:
    """A client that has made or seen a change to the registry finds it in its very next prediction."""
    yield
    request.state.models.expire()
