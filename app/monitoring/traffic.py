"""Note what is predicted, cheaply, and account for it later."""

import random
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
from core.insights.drift import Baseline
from core.models.model import Model

KEPT_FOR = timedelta(days=1)

_SAMPLE_CELLS, _SAMPLE_ROWS = 20_000, 200
"""A sample has the larger of these: few enough cells to count in a millisecond, and rows to show a shift."""
_THINNING = 4
"""With each sample's worth of rows kept, later ones are this much less likely to be, until the next flush."""
_WINDOW_ROWS = 5000
"""Older rows fade so that a process's counts add up to at most this."""
_BATCH_JOBS = "batch jobs"
"""They share one record, so that a day of them weighs as much as one API process."""
_RNG = np.random.default_rng()


@dataclass(slots=True)
class Sample:
    codes: Floats
    weight: float = 1.0
    """How many rows each stands for."""

    def thinned(self, weight: float = 1.0) -> "Sample":
        """At random, since traffic has periods, until a row stands for `weight` and few enough are left."""
        rows = len(self.codes)
        weight = max(weight, self.weight, self.weight * rows / _sample_rows(self.codes))
        if weight == self.weight:
            return Sample(self.codes.copy(), weight)
        kept = int(rows * self.weight / weight + random.random())
        return Sample(self.codes[_RNG.choice(rows, min(kept, rows), replace=False, shuffle=False)], weight)


def _sample_rows(codes: Floats) -> int:
    return max(_SAMPLE_CELLS // int(codes.shape[1]), _SAMPLE_ROWS)


@dataclass(frozen=True)
class Counts:
    """Of real rows, as estimated from a sample for the features."""

    features: list[Floats]
    classes: Floats
    squared_weights: float

    @classmethod
    def of(cls, model: Model, baseline: Baseline, samples: list[Sample], predicted: Ints) -> "Counts":
        weights = np.repeat([each.weight for each in samples], [len(each.codes) for each in samples])
        weights *= predicted.sum() / weights.sum()
        codes = np.concatenate([each.codes for each in samples])
        return cls(baseline.count(model.encoder, codes, weights), 1.0 * predicted, float(weights @ weights))

    def store(self, db: Session, version_id: str, process_id: str = _BATCH_JOBS) -> None:
        """Add these to what the process has stored, which fades to make room for them."""
        # This write also takes SQLite's lock, before the old counts are read.
        db.execute(delete(TrafficRecord).where(TrafficRecord.updated_at < now() - KEPT_FOR))
        rows = self.classes.sum()
        parts: list[tuple[float, Any]] = [(min(_WINDOW_ROWS / rows, 1), self)]
        if old := db.get(TrafficRecord, (version_id, process_id), with_for_update=True):
            parts.append((np.clip((_WINDOW_ROWS - rows) / sum(old.classes), 0, 1), old))
        fades = np.array([fade for fade, _ in parts])
        *features, classes = (
            (fades @ np.array(column)).tolist()
            for column in zip(*([*each.features, each.classes] for _, each in parts), strict=True)
        )
        record = TrafficRecord(
            version_id=version_id,
            process_id=process_id,
            features=features,
            classes=classes,
            squared_weights=float(fades**2 @ [each.squared_weights for _, each in parts]),
            updated_at=now(),
        )
        # The version may have been deleted since.
        with suppress(IntegrityError), db.begin_nested():
            db.merge(record)


@dataclass
class _Pending:
    served: Served
    predicted: Ints
    counted: Ints
    """How many of those Prometheus has been told of."""
    samples: list[Sample] = field(default_factory=list)
    weight: float = 1.0
    """What the next sampled row will stand for."""
    rows_at_weight: int = 0


class Traffic:
    def __init__(self, database: Transactions) -> None:
        """`database` must run one transaction at a time, since each adds to what the last one stored."""
        self._database, self._process_id = database, new_id()
        self._pending: dict[str, _Pending] = {}

    def note(self, served: Served, rows: Sample, labels: Ints) -> None:
        if (pending := self._pending.get(served.id)) is None:
            pending = self._pending[served.id] = _Pending(
                served, *np.zeros((2, len(served.model.classes)), int)
            )
        pending.predicted += np.bincount(labels, minlength=len(pending.predicted))
        # Most small requests of a burst end here, at the cost of one random number.
        if len(labels) <= pending.weight:
            if (drawn := random.random() * pending.weight) >= len(labels):
                return
            at = int(drawn / len(labels) * len(rows.codes))
            sample = Sample(rows.codes[at : at + 1].copy(), pending.weight)
        else:
            sample = rows.thinned(pending.weight)
        pending.samples.append(sample)
        pending.rows_at_weight += len(sample.codes)
        if pending.rows_at_weight >= _sample_rows(sample.codes):
            pending.weight, pending.rows_at_weight = _THINNING * pending.weight, 0

    def count_predictions(self) -> None:
        """Bring Prometheus's counters up to date, which needs no database."""
        for each in self._pending.values():
            served, fresh, each.counted = each.served, each.predicted - each.counted, each.predicted.copy()
            for index in np.flatnonzero(fresh):
                label = str(served.model.classes[index])
                metrics.count_predictions(served.name, served.version, label, int(fresh[index]))

    async def flush(self) -> None:
        """Drift is a summary, so it can do without what an outage loses."""
        self.count_predictions()
        pending, self._pending = list(self._pending.values()), {}
        await self._database.run(self._store_all, pending)

    def _store_all(self, db: Session, pending: list[_Pending]) -> None:
        # Counting comes first, so that the database is not locked meanwhile.
        counted = {
            each.served.id: Counts.of(each.served.model, each.served.baseline, each.samples, each.predicted)
            for each in pending
            if each.predicted.any()
        }
        for version_id, counts in counted.items():
            counts.store(db, version_id, self._process_id)
