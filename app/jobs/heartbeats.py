"""Give a dead slot's job to a live one. DBOS alone recovers a job only when its own executor restarts."""

import threading
import time

import structlog
from dbos import DBOS
from sqlalchemy import delete, extract, func, insert, select, update

from app.jobs.tables import Heartbeat
from app.storage.database import OUTAGES, Sessions

_BEATS_IN_A_TIMEOUT = 5
_CLOCK = extract("epoch", func.now())


def keep_watch(sessions: Sessions, slot_id: str, timeout: int, stopping: threading.Event) -> None:
    recover_from = 0.0
    while not stopping.is_set():
        try:
            beat(sessions, slot_id)
            if time.monotonic() >= recover_from:
                _recover_orphans(sessions, timeout)
        except OUTAGES:
            # No slot could beat during the outage, so silence means nothing until all have had time to.
            recover_from = time.monotonic() + timeout
        stopping.wait(timeout / _BEATS_IN_A_TIMEOUT)


def beat(sessions: Sessions, slot_id: str) -> None:
    with sessions.begin() as db:
        renew = update(Heartbeat).where(Heartbeat.slot_id == slot_id).values(seen_at=_CLOCK)
        if not db.scalar(renew.returning(Heartbeat.slot_id)):
            db.execute(insert(Heartbeat).values(slot_id=slot_id, seen_at=_CLOCK))


def resign(sessions: Sessions, slot_id: str) -> None:
    with sessions.begin() as db:
        db.execute(delete(Heartbeat).where(Heartbeat.slot_id == slot_id))


def _recover_orphans(sessions: Sessions, timeout: int) -> None:
    # A slot beats before it takes a job. Reading the jobs first therefore never mistakes a new slot for dead.
    running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    with sessions.begin() as db:
        db.execute(delete(Heartbeat).where(Heartbeat.seen_at < _CLOCK - timeout))
        alive = set(db.scalars(select(Heartbeat.slot_id)))
    if dead := {workflow.executor_id for workflow in running if workflow.executor_id} - alive:
        recovered = [handle.get_workflow_id() for handle in DBOS.recover_workflows(list(dead))]
        structlog.get_logger().info("Requeued the jobs of stopped slots", jobs=recovered)
