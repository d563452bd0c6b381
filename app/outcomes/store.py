"""Write many predictions or outcomes at once, and remove the old ones."""

import time
from typing import Any

import orjson
from sqlalchemy import JSON, Text, cast, column, delete, func, literal, select, true, tuple_
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from app.outcomes.tables import OutcomeRecord, PredictionRecord
from app.settings import Settings

BATCH_ROWS = 5000
"""A statement on this many takes tens of milliseconds, so nothing else waits long for the database."""


def oldest_kept(settings: Settings) -> float:
    return time.time() - 86_400 * settings.keep_predictions_days


def add_predictions(db: Session, rows: list[tuple[Any, ...]]) -> None:
    """A version's first answer for an id stays, so a retry or a second write changes nothing."""
    db.execute(_insert(db, PredictionRecord, rows).on_conflict_do_nothing())


def add_outcomes(db: Session, rows: list[tuple[Any, ...]]) -> None:
    """Each id must come once."""
    insert = _insert(db, OutcomeRecord, rows)
    changes = {"label": insert.excluded.label, "at": insert.excluded.at}
    db.execute(insert.on_conflict_do_update(index_elements=["model", "id"], set_=changes))


def remove_some(db: Session, before: float) -> bool:
    """Whether there were any. It only reads if there are none, which takes no lock."""
    found = False
    for table in (PredictionRecord, OutcomeRecord):
        key = list(table.__table__.primary_key)
        old = select(*key).where(table.at < before).order_by(table.at)
        if db.execute(old.limit(1)).first():
            statement = delete(table).where(tuple_(*key).in_(old.limit(BATCH_ROWS)))
            db.execute(statement, execution_options={"synchronize_session": False})
            found = True
    return found


def _insert(
    db: Session, table: type[PredictionRecord | OutcomeRecord], rows: list[tuple[Any, ...]]
) -> sqlite.Insert | postgresql.Insert:
    """The rows go as one JSON text, since a driver's work on each would be taken from the event loop."""
    # In one order, two processes that write the same ids cannot deadlock.
    document = literal(orjson.dumps(sorted(rows, key=lambda row: row[:2])).decode(), Text)
    is_sqlite = db.get_bind().dialect.name == "sqlite"
    each = (
        func.json_each(document) if is_sqlite else func.jsonb_array_elements(cast(document, postgresql.JSONB))
    )
    row, columns = each.table_valued(column("value", JSON)).c.value, list(table.__table__.columns)
    cells = [cast(row[at].as_string(), target.type) for at, target in enumerate(columns)]
    insert = sqlite.insert(table) if is_sqlite else postgresql.insert(table)
    # Without a WHERE, SQLite would read ON CONFLICT as part of a join.
    return insert.from_select(columns, select(*cells).where(true()))
