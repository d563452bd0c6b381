"""Take in outcomes, and say what became of each."""

import asyncio
import time
from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import InvalidError
from app.outcomes import store
from app.outcomes.log import FLUSH_SECONDS, PredictionLog
from app.outcomes.schemas import Outcomes, Receipt
from app.outcomes.tables import OutcomeRecord, PredictionRecord
from app.registry import service as registry
from app.registry.tables import VersionRecord
from app.runtime.transactions import Transactions
from app.settings import Settings
from core.errors import unknown
from core.tables.classes import ClassFinder, text_of


async def receive(
    db: Transactions, log: PredictionLog, settings: Settings, name: str, sent: Outcomes
) -> Receipt:
    labels, oldest = await db.run(_labels_by_id, name, sent), store.oldest_kept(settings)
    await log.flush()
    known = await db.run(_known, name, list(labels), oldest)
    if missing := [each for each in labels if each not in known]:
        # Another process may not have written them yet. They would count, but the receipt would be wrong.
        await asyncio.sleep(3 * FLUSH_SECONDS)
        known |= await db.run(_known, name, missing, oldest)
    await db.run(_add, name, labels)
    matched = sum(not has_outcome for has_outcome in known.values())
    strangers = sum(each not in known for each in sent.ids)
    return Receipt(matched=matched, duplicate=len(sent.ids) - matched - strangers, unknown=strangers)


async def remove_expired(db: Transactions, settings: Settings) -> None:
    """A batch at a time, with pauses in which other writers get SQLite's lock."""
    while await db.run(store.remove_some, store.oldest_kept(settings)):
        await asyncio.sleep(FLUSH_SECONDS / 2)


def _labels_by_id(db: Session, name: str, sent: Outcomes) -> dict[str, str]:
    """Each id's last label, spelt as the model spells it."""
    by_version = db.scalars(registry.versions_of(db, name).with_only_columns(VersionRecord.classes))
    classes = ClassFinder(label for each in by_version for label in each)
    labels = {}
    for at, (id, text) in enumerate(zip(sent.ids, map(text_of, sent.labels), strict=True)):
        if (index := classes.index(text)) is None:
            raise InvalidError(f"Label {at}: {unknown('class', text, classes.texts)}")
        labels[str(id)] = classes.texts[index]
    return labels


def _known(db: Session, name: str, ids: list[str], oldest: float) -> dict[str, bool]:
    """The ids that a version which still exists has predicted, and whether each has an outcome already."""
    prediction, outcome = PredictionRecord, OutcomeRecord
    versions = set(registry.version_numbers(db, name))
    query = select(prediction.id, prediction.version, prediction.at, outcome.at).outerjoin(
        outcome, (outcome.model == prediction.model) & (outcome.id == prediction.id)
    )
    known: dict[str, bool] = {}
    for batch in _batches(ids):
        found = db.execute(query.where(prediction.model == name, prediction.id.in_(batch)))
        for id, version, predicted_at, told_at in found:
            if version in versions and predicted_at >= oldest:
                known[id] = known.get(id, False) or (told_at is not None and told_at >= predicted_at)
    return known


def _add(db: Session, name: str, labels: dict[str, str]) -> None:
    now = time.time()
    for batch in _batches(sorted(labels)):
        store.add_outcomes(db, [(name, id, labels[id], now) for id in batch])


def _batches(ids: list[str]) -> Iterator[list[str]]:
    return (ids[start : start + store.BATCH_ROWS] for start in range(0, len(ids), store.BATCH_ROWS))
