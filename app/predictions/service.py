"""Predict with a loaded model. Knows nothing of the transport."""

import asyncio
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.monitoring.traffic import Traffic
from app.registry.served import Served
from core.arrays import Floats, Ints


@dataclass(slots=True)
class Answers:
    labels: Ints
    """Each row's place in the model's classes."""
    probabilities: Floats | None


def answer(served: Served, codes: Floats, *, probabilities: bool) -> Answers:
    if probabilities:
        return Answers(*served.model.labels_and_probabilities(codes))
    return Answers(served.model.labels(codes), None)


_Waiting = list[tuple[Any, asyncio.Future[Answers]]]


class Coalescer:
    """Requests that arrive in one turn of the event loop share one pass through the model.

    For a few rows the cost is all in the calls to NumPy, so sixteen cost little more than one. Nobody waits
    for others to arrive.
    """

    def __init__(self, traffic: Traffic) -> None:
        self._traffic, self._loop = traffic, asyncio.get_running_loop()
        self._waiting: dict[tuple[str, bool, type], _Waiting] = {}

    def answer(
        self, served: Served, rows: list[Any] | Floats, *, probabilities: bool
    ) -> asyncio.Future[Answers]:
        """`rows` are JSON rows, or codes."""
        key, future = (served.id, probabilities, type(rows)), self._loop.create_future()
        if key not in self._waiting:
            self._waiting[key] = []
            self._loop.call_soon(lambda: self._answer_all(served, self._waiting.pop(key), probabilities))
        self._waiting[key].append((rows, future))
        return future

    def _answer_all(self, served: Served, waiting: _Waiting, probabilities: bool) -> None:
        waiting = [each for each in waiting if not each[1].cancelled()]
        try:
            codes = _codes_of(served, [rows for rows, _ in waiting])
            answers = answer(served, codes, probabilities=probabilities)
        except Exception as error:
            # Each request is told only of its own faults, with its own row numbers.
            for each in waiting:
                if len(waiting) > 1:
                    self._answer_all(served, [each], probabilities)
                else:
                    each[1].set_exception(error)
            return
        self._traffic.note(served, codes, answers.labels)
        labels, chances, end = answers.labels, answers.probabilities, 0
        for rows, future in waiting:
            start, end = end, end + len(rows)
            future.set_result(Answers(labels[start:end], None if chances is None else chances[start:end]))


def _codes_of(served: Served, requests: list[Any]) -> Floats:
    if type(requests[0]) is list:
        return served.model.encoder.read_rows([row for rows in requests for row in rows])
    codes: Floats = requests[0] if len(requests) == 1 else np.concatenate(requests)
    return codes
