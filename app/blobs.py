"""Large byte strings, stored in parts because both databases limit one value to about a gigabyte."""

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.database import Table

_PART_SIZE = 8 * 2**20


class BlobPart(Table):
    __tablename__ = "blob_parts"

    owner_id: Mapped[str] = mapped_column(primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


def write(db: Session, owner_id: str, data: bytes | memoryview) -> None:
    for place, start in enumerate(range(0, len(data), _PART_SIZE)):
        part = bytes(data[start : start + _PART_SIZE])
        db.execute(insert(BlobPart).values(owner_id=owner_id, place=place, data=part))


def read(db: Session, owner_id: str) -> bytes:
    """Empty if the owner has been deleted."""
    parts = select(BlobPart.data).where(BlobPart.owner_id == owner_id).order_by(BlobPart.place)
    return b"".join(db.scalars(parts))


def remove(db: Session, owner_id: str) -> None:
    db.execute(delete(BlobPart).where(BlobPart.owner_id == owner_id))
