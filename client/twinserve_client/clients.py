"""The two clients. `twinserve_client.calls` has what each method does."""

import asyncio
import os
import time
from collections.abc import Callable, Coroutine
from contextlib import closing
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, cast

import httpx

from twinserve_client.calls import Calls
from twinserve_client.sending import Call, Result

Arguments = ParamSpec("Arguments")

DEFAULT_URL = "http://localhost:8000"


def _options(url: str, api_key: str | None, timeout: float) -> dict[str, Any]:
    key = api_key or os.environ.get("TWINSERVE_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return {"base_url": url, "headers": headers, "timeout": httpx.Timeout(timeout, connect=min(timeout, 5))}


def _blocking(
    make: Callable[Concatenate[Calls, Arguments], Call[Result]],
) -> Callable[Concatenate["Client", Arguments], Result]:
    @wraps(make)
    def method(self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        outcome: httpx.Response | httpx.TransportError | None = None
        with closing(make(self._calls, *args, **kwargs)) as call:
            while True:
                try:
                    step, outcome = call.send(outcome), None
                    if isinstance(step, dict):
                        outcome = self._http.request(**step)
                    else:
                        time.sleep(step)
                except httpx.TransportError as error:
                    outcome = error
                except StopIteration as end:
                    return cast(Result, end.value)

    return method


def _awaitable(
    make: Callable[Concatenate[Calls, Arguments], Call[Result]],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Result]]:
    @wraps(make)
    async def method(self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        outcome: httpx.Response | httpx.TransportError | None = None
        with closing(make(self._calls, *args, **kwargs)) as call:
            while True:
                try:
                    step, outcome = call.send(outcome), None
                    if isinstance(step, dict):
                        outcome = await self._http.request(**step)
                    else:
                        await asyncio.sleep(step)
                except httpx.TransportError as error:
                    outcome = error
                except StopIteration as end:
                    return cast(Result, end.value)

    return method


class Client:
    """`api_key` defaults to TWINSERVE_API_KEY. `timeout` is for each request, not for a whole job."""

    def __init__(
        self, url: str = DEFAULT_URL, *, api_key: str | None = None, timeout: float = 120, retries: int = 4
    ) -> None:
        self._http, self._calls = httpx.Client(**_options(url, api_key, timeout)), Calls(retries)

    upload = _blocking(Calls.upload)
    dataset = _blocking(Calls.dataset)
    revise = _blocking(Calls.revise)
    download = _blocking(Calls.download)
    delete_dataset = _blocking(Calls.delete_dataset)
    train = _blocking(Calls.train)
    start_training = _blocking(Calls.start_training)
    thresholds = _blocking(Calls.thresholds)
    decide = _blocking(Calls.decide)
    predict = _blocking(Calls.predict)
    score = _blocking(Calls.score)
    outcomes = _blocking(Calls.outcomes)
    performance = _blocking(Calls.performance)
    suspects = _blocking(Calls.suspects)
    importance = _blocking(Calls.importance)
    drift = _blocking(Calls.drift)
    evaluate = _blocking(Calls.evaluate)
    study = _blocking(Calls.study)
    start_study = _blocking(Calls.start_study)
    model = _blocking(Calls.model)
    models = _blocking(Calls.models)
    promote = _blocking(Calls.promote)
    aliases = _blocking(Calls.aliases)
    export_model = _blocking(Calls.export_model)
    import_model = _blocking(Calls.import_model)
    delete_model = _blocking(Calls.delete_model)
    wait = _blocking(Calls.wait)
    cancel = _blocking(Calls.cancel)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client`, with every method a coroutine."""

    def __init__(
        self, url: str = DEFAULT_URL, *, api_key: str | None = None, timeout: float = 120, retries: int = 4
    ) -> None:
        self._http, self._calls = httpx.AsyncClient(**_options(url, api_key, timeout)), Calls(retries)

    upload = _awaitable(Calls.upload)
    dataset = _awaitable(Calls.dataset)
    revise = _awaitable(Calls.revise)
    download = _awaitable(Calls.download)
    delete_dataset = _awaitable(Calls.delete_dataset)
    train = _awaitable(Calls.train)
    start_training = _awaitable(Calls.start_training)
    thresholds = _awaitable(Calls.thresholds)
    decide = _awaitable(Calls.decide)
    predict = _awaitable(Calls.predict)
    score = _awaitable(Calls.score)
    outcomes = _awaitable(Calls.outcomes)
    performance = _awaitable(Calls.performance)
    suspects = _awaitable(Calls.suspects)
    importance = _awaitable(Calls.importance)
    drift = _awaitable(Calls.drift)
    evaluate = _awaitable(Calls.evaluate)
    study = _awaitable(Calls.study)
    start_study = _awaitable(Calls.start_study)
    model = _awaitable(Calls.model)
    models = _awaitable(Calls.models)
    promote = _awaitable(Calls.promote)
    aliases = _awaitable(Calls.aliases)
    export_model = _awaitable(Calls.export_model)
    import_model = _awaitable(Calls.import_model)
    delete_model = _awaitable(Calls.delete_model)
    wait = _awaitable(Calls.wait)
    cancel = _awaitable(Calls.cancel)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
