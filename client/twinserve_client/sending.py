"""What every call rests on: requests that are retried, and jobs that are started once and waited for.

A call is a generator that yields what to send or how long to pause. `Client` and `AsyncClient` differ only in
how they carry that out.
"""

import random
import time
import uuid
from collections.abc import Generator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import rich.console
import rich.progress

from twinserve_client.errors import ApiError, JobFailedError, JobTimeoutError, UnreachableError
from twinserve_client.replies import Dataset, Job, Reply
from twinserve_client.tables import json_of

Result = TypeVar("Result")
Call = Generator[dict[str, Any] | float, httpx.Response | httpx.TransportError | None, Result]
"""Yields httpx's `request` arguments, and is sent the outcome; or yields seconds to pause."""
Shape = TypeVar("Shape", bound=Reply)

_RETRIED = (429, 502, 503, 504)
_POLL_SECONDS = 1.0


@dataclass
class Sender:
    retries: int

    def wait(self, job: Job, *, timeout: float | None = None) -> Call[Job]:
        """Until the job succeeds, with a progress bar on a terminal."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        console = rich.console.Console(stderr=True)
        bar = rich.progress.Progress(
            console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
        )
        with bar if console.is_terminal else nullcontext():
            task = bar.add_task(job.progress.stage)
            while job.state in ("queued", "running"):
                if (left := deadline - time.monotonic()) <= 0:
                    raise JobTimeoutError(job)
                reply = yield from self._send(
                    "GET", f"/jobs/{job.id}", params={"wait": min(left, _POLL_SECONDS)}
                )
                job = Job.model_validate_json(reply.content)
                bar.update(
                    task,
                    description=job.progress.stage,
                    completed=job.progress.done,
                    total=job.progress.total,
                )
        if job.state != "succeeded":
            raise JobFailedError(job)
        return job

    def cancel(self, job: Job) -> Call[Job]:
        return (yield from self._read(Job, "POST", f"/jobs/{job.id}/cancel"))

    def _result(self, path: str, request: dict[str, Any], timeout: float | None) -> Call[Any]:
        job = yield from self._start(path, request)
        return (yield from self.wait(job, timeout=timeout)).result

    def _read(self, shape: type[Shape], method: str, url: str, **arguments: Any) -> Call[Shape]:
        return shape.model_validate_json((yield from self._send(method, url, **arguments)).content)

    def _items(self, shape: type[Shape], url: str, **query: Any) -> Call[list[Shape]]:
        """From every page."""
        found: list[Shape] = []
        while True:
            page = (yield from self._send("GET", url, params=given(query))).json()
            found += map(shape.model_validate, page["items"])
            if not page.get("next"):
                return found
            query["cursor"] = page["next"]

    def _start(self, path: str, request: dict[str, Any]) -> Call[Job]:
        # Every retry carries the same key, so the job starts once even if a reply is lost.
        reply = yield from self._send(
            "POST", path, **json_body(given(request), {"Idempotency-Key": uuid.uuid4().hex})
        )
        return Job.model_validate_json(reply.content)

    def _send(self, method: str, url: str, **arguments: Any) -> Call[httpx.Response]:
        attempt = 0
        while True:
            outcome = yield {"method": method, "url": url, **arguments}
            pause, is_last = random.uniform(0.5, 1) * min(0.25 * 2**attempt, 8), attempt >= self.retries
            if not isinstance(outcome, httpx.Response):
                if is_last:
                    raise UnreachableError(
                        f"The server did not answer {method} {url}: {outcome!r}"
                    ) from outcome
            elif outcome.is_success or (attempt and method == "DELETE" and outcome.status_code == 404):
                return outcome
            elif is_last or outcome.status_code not in _RETRIED:
                is_problem = outcome.headers.get("content-type") == "application/problem+json"
                raise ApiError(
                    outcome.status_code, outcome.json()["detail"] if is_problem else outcome.text[:500]
                )
            elif (asked := outcome.headers.get("retry-after", "")).isdigit():
                pause = min(int(asked), 60)
            yield pause
            attempt += 1


def json_body(document: Any, headers: Mapping[str, str] | None = None) -> dict[str, Any]:
    return {"content": json_of(document), "headers": {"Content-Type": "application/json", **(headers or {})}}


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Those that have a value, so that the server's defaults stand for the rest. A dataset is its id."""
    return {name: id_of(value) for name, value in fields.items() if value is not None}


def id_of(value: Any) -> Any:
    return value.id if isinstance(value, Dataset) else value


def path_of(*parts: Dataset | str) -> str:
    return "".join(f"/{quote(id_of(each), safe='')}" for each in parts)
