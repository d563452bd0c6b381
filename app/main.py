"""The HTTP application."""

import asyncio
import gc
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

import structlog
from fastapi import Depends, FastAPI, Request
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.concurrency import run_in_threadpool
from threadpoolctl import threadpool_limits

from app.auth.guard import Guard
from app.console import endpoints as console
from app.datasets import endpoints as datasets
from app.diagnostics import endpoints as diagnostics
from app.http import problems
from app.http.gateway import Gateway, refusal
from app.jobs import endpoints as jobs
from app.jobs.queue import Queue
from app.monitoring import endpoints as monitoring
from app.monitoring.traffic import Traffic
from app.open_inference import endpoints as open_inference
from app.predictions import batch_endpoints as batches
from app.predictions import endpoints as predictions
from app.predictions.service import Coalescer
from app.registry import endpoints as registry
from app.registry.served import ModelCache
from app.runtime import logs
from app.runtime.offload import Offload, warm_up
from app.settings import Settings
from app.storage import database
from app.studies import endpoints as studies
from app.training import endpoints as training

_DESCRIPTION = """Classifiers for tables with wrong labels and outliers.

The examples work as they stand, in this order: `POST /datasets`, `POST /train`, `POST /predict`."""


def create_app() -> Gateway:
    settings = Settings()
    logs.configure(settings)
    return Gateway(create_api(settings), settings)


def create_api(settings: Settings) -> FastAPI:
    api = FastAPIOffline(
        title="twinserve",
        version=version("twinserve"),
        description=_DESCRIPTION,
        redoc_url=None,
        lifespan=lambda _: _running(settings),
        responses=problems.responses(),
        # The gateway checks keys. This only tells the OpenAPI page how to send one.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
    for kind in (*problems.EXPECTED, Exception):
        api.add_exception_handler(kind, refusal)
    api.include_router(datasets.router)
    for router in (training.router, jobs.router, registry.router):
        api.include_router(router, dependencies=[Depends(_then_recheck_models, scope="function")])
    for router in (
        predictions.router,
        batches.router,
        diagnostics.router,
        studies.router,
        open_inference.router,
        monitoring.router,
    ):
        api.include_router(router)
    api.include_router(console.router)
    return api


@asynccontextmanager
async def _running(settings: Settings) -> AsyncIterator[dict[str, Any]]:
    """What a process holds while it serves. Endpoints find it in `request.state`."""
    # pyarrow imports pandas on first use, where it is installed.
    warm_up("app.cli", "app.datasets.ingest", "pandas")
    engine = database.connect(settings)
    sessions = database.open_sessions(engine)
    guard, traffic, large_predictions = Guard(sessions, settings), Traffic(sessions), Offload(2, reuse=True)
    chores = asyncio.create_task(_do_chores(guard, traffic))
    # The libraries' objects live for good. Searching them for garbage would pause requests for 50 ms.
    gc.freeze()
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise each request's
    # arrays would be fresh pages, and the faults would cost as much as the model.
    bytes(24 * 2**20)
    # Predictions are small products, which BLAS threads only slow down.
    with threadpool_limits(1, user_api="blas"):
        yield {
            "settings": settings,
            "sessions": sessions,
            "guard": guard,
            "queue": Queue(engine, settings),
            "models": ModelCache(sessions, settings.model_cache_size),
            "traffic": traffic,
            "coalescer": Coalescer(traffic),
            "uploads": Offload(2, reuse=False),
            "large_predictions": large_predictions,
        }
    chores.cancel()
    large_predictions.close()
    engine.dispose()


async def _do_chores(guard: Guard, traffic: Traffic) -> None:
    async def reload_keys() -> None:
        with suppress(*database.OUTAGES):
            await run_in_threadpool(guard.reload)

    async def repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            try:
                await chore()
            except Exception:
                structlog.get_logger().exception("Unexpected error in a background chore")

    await asyncio.gather(repeat(reload_keys, 0.5), repeat(traffic.flush, 2))


async def _then_recheck_models(request: Request) -> AsyncIterator[None]:
    """A client that has made or seen a change to the registry finds it in its very next prediction."""
    yield
    request.state.models.expire()
