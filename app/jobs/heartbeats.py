"""Slots show that they are alive. Removing a silent one's heartbeat puts its steps back in the queue."""

import time

import structlog
from sqlalchemy import delete, extract, func, select
from sqlalchemy.orm import Session

from app.jobs.tables import Heartbeat
from app.storage.database import Sessions, upsert

_BEATS_IN_A_TIMEOUT = 5
_CLOCK = extract("epoch", func.now())


class Heart:
    def __init__(self, sessions: Sessions, slot_id: str, timeout: int) -> None:
        self._sessions, self._slot_id, self._timeout = sessions, slot_id, timeout
        self._beaten_at = self._judge_from = self._due = time.monotonic()

    def beat_if_due(self) -> None:
        if time.monotonic() < self._due:
            return
        with self._sessions.begin() as db:
            renew = upsert(db, Heartbeat(slot_id=self._slot_id, seen_at=_CLOCK), seen_at=_CLOCK)
            seen_at = db.execute(renew.returning(Heartbeat.seen_at)).scalar_one()
            if time.monotonic() > self._beaten_at + self._timeout / 2:
                # Whatever kept this slot from beating may have kept the others too. Give them time to.
                self._judge_from = time.monotonic() + self._timeout
            if time.monotonic() >= self._judge_from:
                _remove_silent(db, seen_at - self._timeout)
        self._beaten_at = time.monotonic()
        self._due = self._beaten_at + self._timeout / _BEATS_IN_A_TIMEOUT

    def stop(self, db: Session) -> None:
        db.execute(delete(Heartbeat).filter_by(slot_id=self._slot_id))


def count_alive(db: Session, timeout: int) -> int:
    return db.scalar(select(func.count()).where(Heartbeat.seen_at >= _CLOCK - timeout)) or 0


def _remove_silent(db: Session, since: int) -> None:
    silent = select(Heartbeat.slot_id).where(Heartbeat.seen_at < since).with_for_update(skip_locked=True)
    if slots := db.scalars(silent).all():
        db.execute(delete(Heartbeat).where(Heartbeat.slot_id.in_(slots)))
        structlog.get_logger().info("Requeued the steps of silent slots", slots=slots)
