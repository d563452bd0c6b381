"""Score rows with a loaded model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from app import container
from app.monitoring.traffic import Sample, Traffic
from app.registry.served import Served
from core.arrays import Floats, Ints, Mask
from core.insights.explanations import Explanations
from core.models.model import Model

_CORES = min(container.cores(), 8)
_WORK_PER_THREAD = 1e6
"""Rows × the model's cost of a row: a few milliseconds, beside which starting a thread is cheap."""


@dataclass(slots=True)
class Scores:
    labels: Ints
    """Each row's index in the model's classes."""
    probabilities: Floats | None
    findings: Mask | None
    """Of the encoder's `screen`."""
    explanations: Explanations | None = None

    def part(self, rows: slice) -> "Scores":
        return Scores(
            self.labels[rows],
            None if self.probabilities is None else self.probabilities[rows],
            None if self.findings is None else self.findings[rows],
        )


def score(model: Model, codes: Floats, *, probabilities: bool) -> Scores:
    return Scores(*_predict(model, codes, probabilities=probabilities), model.encoder.screen.check(codes))


def score_on_threads(model: Model, codes: Floats, *, probabilities: bool) -> Scores:
    """For a process that has nothing else to answer meanwhile."""
    if (threads := min(_CORES, int(len(codes) * model.row_cost / _WORK_PER_THREAD))) < 2:
        return score(model, codes, probabilities=probabilities)
    with ThreadPoolExecutor(threads) as pool:
        parts = list(
            pool.map(partial(_predict, model, probabilities=probabilities), np.array_split(codes, threads))
        )
    labels, shares = zip(*parts, strict=True)
    findings = model.encoder.screen.check(codes)
    return Scores(np.concatenate(labels), np.concatenate(shares) if probabilities else None, findings)


def _predict(model: Model, codes: Floats, *, probabilities: bool) -> tuple[Ints, Floats | None]:
    return model.labels_and_probabilities(codes) if probabilities else (model.labels(codes), None)


_Waiting = list[tuple[Any, asyncio.Future[Scores]]]


class Coalescer:
    """Requests that arrive in one turn of the event loop share one pass through the model.

    For a few rows the cost is all in the calls to NumPy, so sixteen cost little more than one. Nobody waits
    for others to arrive.
    """

    def __init__(self, traffic: Traffic) -> None:
        self._traffic, self._loop = traffic, asyncio.get_running_loop()
        self._waiting: dict[tuple[str, bool, type], _Waiting] = {}

    def score(
        self, served: Served, rows: list[Any] | Floats, *, probabilities: bool
    ) -> asyncio.Future[Scores]:
        """`rows` are JSON rows, or codes."""
        key, future = (served.id, probabilities, type(rows)), self._loop.create_future()
        if key not in self._waiting:
            self._waiting[key] = []
            self._loop.call_soon(lambda: self._score_all(served, self._waiting.pop(key), probabilities))
        self._waiting[key].append((rows, future))
        return future

    def _score_all(self, served: Served, waiting: _Waiting, probabilities: bool) -> None:
        waiting = [each for each in waiting if not each[1].cancelled()]
        try:
            codes = _codes_of(served, [rows for rows, _ in waiting])
            scores = score(served.model, codes, probabilities=probabilities)
        except Exception as error:
            # Each request is told only of its own faults, with its own row numbers.
            for each in waiting:
                if len(waiting) > 1:
                    self._score_all(served, [each], probabilities)
                else:
                    each[1].set_exception(error)
            return
        self._traffic.note(served, Sample(codes), scores.labels)
        end = 0
        for rows, future in waiting:
            start, end = end, end + len(rows)
            future.set_result(scores if len(waiting) == 1 else scores.part(slice(start, end)))


def _codes_of(served: Served, requests: list[Any]) -> Floats:
    if type(requests[0]) is list:
        encoder, joined = served.model.encoder, [row for rows in requests for row in rows]
        if len(requests) > 1 and (plain := encoder.read_plain_rows(joined)) is not None:
            return plain
        # One request's cells must not settle what another's mean.
        requests = list(map(encoder.read_rows, requests))
    codes: Floats = requests[0] if len(requests) == 1 else np.concatenate(requests)
    return codes
