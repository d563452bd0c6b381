"""How many jobs have ended, and how long they ran. Deleting a job takes nothing from these counts."""

from bisect import bisect_left

from sqlalchemy.orm import Session

from app.jobs.tables import JobTotal
from app.storage.database import upsert

BOUNDS = (0.5, 2, 10, 60, 300, 1800, 7200)
"""The most seconds in each bucket but the last. Stored totals refer to them by index."""


def count(db: Session, kind: str, state: str, seconds: float) -> None:
    first = JobTotal(kind=kind, state=state, bucket=bisect_left(BOUNDS, seconds), jobs=1, seconds=seconds)
    db.execute(upsert(db, first, jobs=JobTotal.jobs + 1, seconds=JobTotal.seconds + seconds))
