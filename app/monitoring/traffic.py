"""Note what is predicted, cheaply, and account for it later."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np
from sqlalchemy import delete
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.monitoring import metrics
from app.monitoring.tables import TrafficRecord
from app.registry.served import Served
from app.runtime.transactions import Transactions
from app.storage.database import new_id, now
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
    counted: Ints
    """How many of those Prometheus has been told of."""
    samples: list[Floats] = field(default_factory=list)
    cells: int = 0


def sample_of(codes: Floats) -> Floats:
    return codes[:: max(codes.size // _SAMPLE_CELLS, 1)].copy()


class Traffic:
    def __init__(self, database: Transactions) -> None:
        """`database` must run one transaction at a time, since each adds to what the last one stored."""
        self._database, self._process_id = database, new_id()
        self._pending: dict[str, _Pending] = {}

    def note(self, served: Served, codes: Floats, labels: Ints) -> None:
        """`codes` may be a sample of the rows."""
        if (pending := self._pending.get(served.id)) is None:
            pending = self._pending[served.id] = _Pending(
                served, *np.zeros((2, len(served.model.classes)), int)
            )
        pending.predicted += np.bincount(labels, minlength=len(pending.predicted))
        if pending.cells < _SAMPLE_CELLS:
            pending.samples.append(sample_of(codes))
            pending.cells += pending.samples[-1].size

    def count_predictions(self) -> None:
        """Bring Prometheus's counters up to date, which needs no database."""
        for each in self._pending.values():
            served, fresh, each.counted = each.served, each.predicted - each.counted, each.predicted.copy()
            for index in np.flatnonzero(fresh):
                metrics.count_predictions(served.name, str(served.model.classes[index]), int(fresh[index]))

    async def flush(self) -> None:
        """Drift is a summary, so it can do without what an outage loses."""
        self.count_predictions()
        pending, self._pending = list(self._pending.values()), {}
        await self._database.run(self._store_all, pending)

    def _store_all(self, db: Session, pending: list[_Pending]) -> None:
        # Counting comes first, so that the database is not locked meanwhile.
        counted = [(each.served.id, _counts_of(each)) for each in pending if each.cells]
        if counted:
            db.execute(delete(TrafficRecord).where(TrafficRecord.updated_at < now() - KEPT_FOR))
        for version_id, counts in counted:
            # The version may have been deleted since.
            with suppress(IntegrityError), db.begin_nested():
                self._store(db, version_id, counts)

    def _store(self, db: Session, version_id: str, fresh: list[Any]) -> None:
        if old := db.get(TrafficRecord, (version_id, self._process_id)):
            fade = np.clip((_WINDOW_ROWS - sum(fresh[-1])) / sum(old.classes), 0, 1)
            fresh = [
                new + fade * np.array(past)
                for new, past in zip(fresh, [*old.features, old.classes], strict=True)
            ]
        *features, classes = (each.tolist() for each in fresh)
        db.merge(
            TrafficRecord(
                version_id=version_id,
                process_id=self._process_id,
                features=features,
                classes=classes,
                updated_at=now(),
            )
        )


def _counts_of(pending: _Pending) -> list[Any]:
    """The sample's counts in each feature's bins, and last in the predicted classes."""
    codes = np.concatenate(pending.samples)
    return [*pending.served.baseline.count(codes), pending.predicted * len(codes) / pending.predicted.sum()]
