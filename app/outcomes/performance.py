"""Each version's metrics by day, on predictions whose outcomes are known. It runs in a reading process."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

import numpy as np
import orjson
from sqlalchemy import select

from app.outcomes import store
from app.outcomes.schemas import DayPerformance, Performance
from app.outcomes.tables import OutcomeRecord, PredictionRecord
from app.registry import service as registry
from app.registry.tables import VersionRecord
from app.runtime.offload import Context
from core.evaluation.held_out import HeldOut
from core.evaluation.metrics import Metrics, measure
from core.tables.classes import ClassFinder
from core.tables.labels import Label


@dataclass
class _Day:
    """One version's rows of one day, packed, since there may be millions."""

    texts: dict[str, int] = field(default_factory=dict)
    """The distinct labels, numbered as they come."""
    labels: "array[int]" = field(default_factory=lambda: array("q"))
    predicted: "array[int]" = field(default_factory=lambda: array("q"))
    probabilities: "array[float]" = field(default_factory=lambda: array("d"))

    def add(self, label: str, predicted: int, probabilities: str) -> None:
        self.labels.append(self.texts.setdefault(label, len(self.texts)))
        self.predicted.append(predicted)
        self.probabilities.extend(orjson.loads(probabilities))

    def measure(self, classes: list[Label]) -> Metrics:
        """A class that only other versions know is one that this version always misses."""
        own = ClassFinder(classes)
        others = sorted(text for text in self.texts if own.index(text) is None)
        indices = [
            len(classes) + others.index(each) if each in others else own.index(each) for each in self.texts
        ]
        labels = np.array(indices, int)[self.labels]
        probabilities = np.pad(np.reshape(self.probabilities, (len(labels), -1)), [(0, 0), (0, len(others))])
        held_out = HeldOut(labels, np.ones(len(labels)), np.array(self.predicted), probabilities)
        return measure(held_out, [*classes, *others])


def by_day(context: Context, name: str) -> Performance:
    with context.sessions() as db:
        versions = registry.versions_of(db, name).with_only_columns(
            VersionRecord.version, VersionRecord.classes
        )
        classes = {version: each for version, each in db.execute(versions)}  # noqa: C416
    days, oldest = defaultdict[tuple[int, int], _Day](_Day), store.oldest_kept(context.settings)
    for _, label, version, predicted, probabilities, at in _joined(context, name):
        if version in classes and at >= oldest:
            days[int(at // 86_400), version].add(label, predicted, probabilities)
    return Performance(
        items=[
            DayPerformance(
                version=version,
                day=date(1970, 1, 1) + timedelta(day),
                rows=len(rows.labels),
                metrics=rows.measure(classes[version]),
            )
            for (day, version), rows in sorted(days.items(), reverse=True)
        ]
    )


def _joined(context: Context, name: str) -> Iterator[Sequence[Any]]:
    """Each outcome with each of its predictions, or with nulls. No statement reads more than a page."""
    outcome, prediction, after = OutcomeRecord, PredictionRecord, ""
    while True:
        following = select(outcome).where(outcome.model == name, outcome.id > after).order_by(outcome.id)
        page = following.limit(store.BATCH_ROWS).subquery()
        query = select(
            page.c.id,
            page.c.label,
            prediction.version,
            prediction.predicted,
            prediction.probabilities,
            prediction.at,
        ).outerjoin(
            prediction,
            (prediction.model == name) & (prediction.id == page.c.id) & (prediction.at <= page.c.at),
        )
        with context.sessions() as db:
            rows = db.execute(query.order_by(page.c.id)).all()
        if not rows:
            return
        yield from rows
        after = rows[-1].id
