"""Find, load and remove datasets. A dataset never changes; its name points to the newest of that name."""

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, defer

from app.datasets.tables import DatasetRecord
from app.errors import ConflictError, NotFoundError
from app.storage import blobs
from core.errors import quote, unknown

SUMMARIES = select(DatasetRecord).options(
    defer(DatasetRecord.columns), defer(DatasetRecord.preview), defer(DatasetRecord.lineage)
)


def find(db: Session, ref: str) -> DatasetRecord:
    newest = select(DatasetRecord).order_by(DatasetRecord.sequence.desc()).limit(1)
    for column in (DatasetRecord.id, DatasetRecord.name):
        if found := db.scalar(newest.where(column == ref)):
            return found
    message = unknown("dataset", ref, db.scalars(select(DatasetRecord.name).distinct().limit(1000)))
    raise NotFoundError(f"{message} POST /datasets uploads one.")


def remove(db: Session, ref: str) -> None:
    dataset = find(db, ref)
    try:
        db.execute(delete(DatasetRecord).where(DatasetRecord.id == dataset.id))
    except IntegrityError:
        raise ConflictError(f"A job is using the dataset {quote(ref)}. Wait for it, or cancel it.") from None
    blobs.remove(db, dataset.id)
