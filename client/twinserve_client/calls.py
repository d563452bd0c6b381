"""Each call, written once as a generator that yields what to send or how long to pause.

`Client` and `AsyncClient` differ only in how they carry that out.
"""

import io
import json
import os
import random
import time
import uuid
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import httpx
import rich.console
import rich.progress

from twinserve_client.errors import ApiError, JobFailedError, JobTimeoutError, UnreachableError
from twinserve_client.replies import Dataset, Job, Prediction, Version
from twinserve_client.tables import DataFrame, Table, file_of, json_of, rows_of

Result = TypeVar("Result")
Call = Generator[dict[str, Any] | float, httpx.Response | httpx.TransportError | None, Result]
"""Yields httpx's `request` arguments, and is sent the outcome; or yields seconds to pause."""

OutputFormat = Literal["csv", "parquet"]

_RETRIED = (429, 502, 503, 504)
_POLL_SECONDS = 1.0


@dataclass
class Calls:
    retries: int

    def upload(
        self, /, table: Table, *, types: Mapping[str, str] | None = None, **options: str | bool | None
    ) -> Call[Dataset]:
        """Store a file or a data frame. The options are those of `POST /datasets`, such as `target`."""
        file, given = file_of(table), options | {"types": json.dumps(types) if types else None}
        params = {name: value for name, value in given.items() if value is not None}
        with file.open("rb") if isinstance(file, Path) else io.BytesIO(file) as stream:
            sent = {"files": {"file": (file.name, stream)}} if isinstance(file, Path) else {"content": file}
            reply = yield from self._send("POST", "/datasets", params=params, **sent)
        return Dataset.model_validate_json(reply.content)

    def train(
        self, /, dataset: Dataset | str, *, timeout: float | None = None, **request: Any
    ) -> Call[Version]:
        """Train and wait. The other arguments are those of `POST /train`, such as `model` and `params`."""
        job = yield from self.start_training(dataset, **request)
        return Version.model_validate((yield from self.wait(job, timeout=timeout)).result)

    def start_training(self, /, dataset: Dataset | str, **request: Any) -> Call[Job]:
        return (yield from self._start("/train", {"dataset": _id_of(dataset), **request}))

    def predict(
        self,
        /,
        model: str,
        rows: Table | Iterable[Any],
        *,
        probabilities: bool = False,
        **options: str | bool,
    ) -> Call[Prediction]:
        """`rows` are dicts, lists, an array, a data frame, or a file's path with `upload`'s options."""
        query = {"model": model, "probabilities": probabilities}
        if isinstance(rows, str | os.PathLike | DataFrame):
            file = file_of(rows)
            reply = yield from self._send(
                "POST",
                "/predict",
                params=query | options,
                content=file.read_bytes() if isinstance(file, Path) else file,
            )
        else:
            reply = yield from self._send("POST", "/predict", **_json({**query, "rows": rows_of(rows)}))
        return Prediction.model_validate_json(reply.content)

    def score(
        self,
        model: str,
        dataset: Dataset | str,
        *,
        probabilities: bool = False,
        keep: Sequence[str] = (),
        format: OutputFormat = "csv",
        timeout: float | None = None,
    ) -> Call[bytes]:
        """Score a stored dataset of any size on the workers, and return the output file."""
        request = {
            "model": model,
            "dataset": _id_of(dataset),
            "probabilities": probabilities,
            "keep": keep,
            "format": format,
        }
        job = yield from self._start("/predict/batch", request)
        yield from self.wait(job, timeout=timeout)
        output = yield from self._send("GET", f"/jobs/{job.id}/output")
        yield from self._send("DELETE", f"/jobs/{job.id}")
        return output.content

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
        return Job.model_validate_json((yield from self._send("POST", f"/jobs/{job.id}/cancel")).content)

    def model(self, ref: str) -> Call[Version]:
        return Version.model_validate_json(
            (yield from self._send("GET", f"/models/{quote(ref, safe='')}")).content
        )

    def models(self, name: str | None = None) -> Call[list[Version]]:
        """The live version of every model, or every version of the one named."""
        path = f"/models/{quote(name, safe='')}/versions" if name else "/models"
        query, found = dict[str, str](), list[Version]()
        while True:
            page = (yield from self._send("GET", path, params=query)).json()
            found += map(Version.model_validate, page["items"])
            if not page["next"]:
                return found
            query = {"cursor": page["next"]}

    def promote(self, model: str, version: int, alias: str = "live") -> Call[None]:
        """Point an alias at a version, which also rolls back."""
        path = f"/models/{quote(model, safe='')}/aliases/{quote(alias, safe='')}"
        yield from self._send("PUT", path, **_json({"version": version}))

    def delete_dataset(self, dataset: Dataset | str) -> Call[None]:
        yield from self._send("DELETE", f"/datasets/{quote(_id_of(dataset), safe='')}")

    def _start(self, path: str, request: dict[str, Any]) -> Call[Job]:
        # Every retry carries the same key, so the job starts once even if a reply is lost.
        reply = yield from self._send("POST", path, **_json(request, {"Idempotency-Key": uuid.uuid4().hex}))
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


def _id_of(dataset: Dataset | str) -> str:
    return dataset if isinstance(dataset, str) else dataset.id


def _json(document: Any, headers: Mapping[str, str] | None = None) -> dict[str, Any]:
    return {"content": json_of(document), "headers": {"Content-Type": "application/json", **(headers or {})}}
