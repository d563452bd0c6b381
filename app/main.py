"""The HTTP application."""

import asyncio
import resource
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.security import HTTPBearer
from threadpoolctl import threadpool_limits

from app.auth.guard import Guard
from app.comparisons import endpoints as comparisons
from app.console import endpoints as console
from app.console import refusals
from app.datasets import endpoints as datasets
from app.decisions import endpoints as decisions
from app.diagnostics import endpoints as diagnostics
from app.http import openapi_page, problems
from app.http.gateway import Gateway
from app.jobs import endpoints as jobs
from app.monitoring import endpoints as monitoring
from app.monitoring.traffic import Traffic
from app.open_inference import endpoints as open_inference
from app.outcomes import endpoints as outcomes
from app.outcomes.log import FLUSH_SECONDS, PredictionLog
from app.outcomes.service import remove_expired
from app.predictions import batch_endpoints as batches
from app.predictions import endpoints as predictions
from app.predictions.service import Predictions
from app.registry import endpoints as registry
from app.registry.served import ModelCache
from app.runtime import logs
from app.runtime.lanes import UNANSWERED
from app.runtime.offload import Readers
from app.runtime.processes import keep_freed_memory, keep_imports, warm_up
from app.runtime.transactions import Transactions
from app.settings import Settings
from app.storage import database
from app.studies import endpoints as studies
from app.training import endpoints as training

_DESCRIPTION = """Classifiers for tables with wrong labels and outliers.

The examples work as they stand, in this order: `POST /datasets`, `POST /train`, `POST /predict`."""

_KEY_SECONDS = 0.5
_TRAFFIC_SECONDS = 2
_EXPIRY_SECONDS = 10


def create_app() -> Gateway:
    settings = Settings()
    logs.configure(settings)
    return Gateway(create_api(settings), settings, [predictions.SHORTCUT, open_inference.SHORTCUT], _refusal)


def create_api(settings: Settings) -> FastAPI:
    api = FastAPI(
        title="twinserve",
        version=version("twinserve"),
        description=_DESCRIPTION,
        # Wherever the document itself was found, which a proxy may have put under a sub-path.
        servers=[{"url": "."}],
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lambda _: _running(settings),
        responses=problems.responses(),
        # The gateway checks keys. This only tells the OpenAPI page how to send one.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
    )
    for kind in (*problems.EXPECTED, Exception):
        api.add_exception_handler(kind, _refusal)
    api.include_router(datasets.router)
    for router in (training.router, jobs.router, registry.router):
        api.include_router(router, dependencies=[Depends(_then_recheck_models, scope="function")])
    for router in (
        predictions.router,
        batches.router,
        diagnostics.router,
        decisions.router,
        comparisons.router,
        studies.router,
        open_inference.router,
        monitoring.router,
        outcomes.router,
    ):
        api.include_router(router)
    console.add_to(api)
    openapi_page.add_to(api)
    return api


@asynccontextmanager
async def _running(settings: Settings) -> AsyncIterator[dict[str, Any]]:
    """What a process holds while it serves. Endpoints find it in `request.state`."""
    # pyarrow imports pandas on first use, where it is installed.
    warm_up("app.cli", __name__, "pandas")
    engine = database.connect(settings)
    sessions = database.open_sessions(engine)
    # More threads would only take the interpreter's lock from the event loop.
    requests, lookups = Transactions(sessions, threads=4), Transactions(sessions, threads=2)
    background = Transactions(sessions, threads=1)
    guard, traffic, log = Guard(lookups, settings), Traffic(background), PredictionLog(background)
    models = ModelCache(lookups, requests, settings.model_cache_size)
    await guard.reload()
    chores = asyncio.gather(
        _repeat(guard.reload, _KEY_SECONDS),
        _repeat(traffic.flush, _TRAFFIC_SECONDS),
        _repeat(log.flush, FLUSH_SECONDS),
        _repeat(lambda: remove_expired(background, settings), _EXPIRY_SECONDS),
    )
    _tune_process()
    with (
        # Predictions are small products, which BLAS threads only slow down.
        threadpool_limits(1, user_api="blas"),
        closing(Predictions(models, traffic, log, settings)) as prediction_service,
        closing(Readers(settings)) as upload_readers,
        closing(Readers(settings)) as store_readers,
    ):
        yield {
            "settings": settings,
            "database": requests,
            "lookups": lookups,
            "guard": guard,
            "models": models,
            "traffic": traffic,
            "prediction_log": log,
            "predictions": prediction_service,
            "upload_readers": upload_readers,
            "store_readers": store_readers,
        }
    chores.cancel()
    with suppress(asyncio.CancelledError):
        await chores
    await log.close()
    engine.dispose()


def _tune_process() -> None:
    # A waiting upload holds a socket and a file, and many systems start a process with room for only 1,024.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    keep_imports()
    keep_freed_memory()


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            with suppress(*UNANSWERED):
                await chore()
        except Exception as error:
            logs.report(error, "Unexpected error in a background chore")


async def _refusal(request: Request, error: Exception) -> Response:
    return refusals.response_for(request, error) or problems.response_for(error, request.scope["path"])


async def _then_recheck_models(request: Request) -> AsyncIterator[None]:
    """A client that has seen a change to the registry finds it in its very next prediction."""
    try:
        yield
    except database.OUTAGES:
        # A change may have been committed although the reply to the commit was lost.
        if request.method != "GET":
            request.state.models.expire()
        raise
    request.state.models.expire()
