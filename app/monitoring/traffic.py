"""Note what is predicted, cheaply, and account for it later."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
from sqlalchemy import delete
from sqlalchemy.exc import IntegrityError
from starlette.concurrency import run_in_threadpool

from app.monitoring import metrics
from app.monitoring.tables import TrafficRecord
from app.registry.served import Served
from app.storage.database import OUTAGES, Sessions, new_id, now
from core.arrays import Floats, Ints

KEPT_FOR = timedelta(days=1)

_SAMPLE_CELLS = 20_000
"""About how much of each version's traffic is sampled between one flush and the next."""
_WINDOW_ROWS = 5000
"""Older rows fade so that a process's counts add up to at most this."""


@dataclass
class _Pending:
    served: Served
    predicted: Ints
    samples: list[Floats] = field(default_factory=list)
    cells: int = 0


def sample_of(codes: Floats) -> Floats:
    return codes[:: max(codes.size // _SAMPLE_CELLS, 1)].copy()


class Traffic:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions, self._process_id = sessions, new_id()
        self._pending: dict[str, _Pending] = {}
        self._storing = asyncio.Lock()

    def note(self, served: Served, codes: Floats, labels: Ints) -> None:
        """`codes` may be a sample of the rows."""
        if (pending := self._pending.get(served.id)) is None:
            pending = self._pending[served.id] = _Pending(served, np.zeros(len(served.model.classes), int))
        pending.predicted += np.bincount(labels, minlength=len(pending.predicted))
        if pending.cells < _SAMPLE_CELLS:
            pending.samples.append(sample_of(codes))
            pending.cells += pending.samples[-1].size

    async def flush(self) -> None:
        pending, self._pending = list(self._pending.values()), {}
        for each in pending:
            for place in np.flatnonzero(each.predicted):
                metrics.count_predictions(
                    each.served.name, str(each.served.model.classes[place]), int(each.predicted[place])
                )
        async with self._storing:
            for each in pending:
                # A version may have been deleted since. Drift is a summary, so it can also miss an outage.
                with suppress(IntegrityError, *OUTAGES):
                    await run_in_threadpool(self._store, each)

    def _store(self, pending: _Pending) -> None:
        if not (rows := sum(map(len, pending.samples))):
            return
        fresh = [
            *pending.served.baseline.count(np.concatenate(pending.samples)),
            pending.predicted * rows / pending.predicted.sum(),
        ]
        with self._sessions.begin() as db:
            db.execute(delete(TrafficRecord).where(TrafficRecord.updated_at < now() - KEPT_FOR))
            if old := db.get(TrafficRecord, (pending.served.id, self._process_id)):
                fade = np.clip((_WINDOW_ROWS - rows) / sum(old.classes), 0, 1)
                fresh = [
                    new + fade * np.array(past)
                    for new, past in zip(fresh, [*old.features, old.classes], strict=True)
                ]
            *features, classes = (each.tolist() for each in fresh)
            db.merge(
                TrafficRecord(
                    version_id=pending.served.id,
                    process_id=self._process_id,
                    features=features,
                    classes=classes,
                    updated_at=now(),
                )
            )
