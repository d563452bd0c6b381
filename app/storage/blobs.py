"""Large byte strings, stored in parts because both databases limit one value to about a gigabyte."""

import io
from collections.abc import Collection

import pyarrow as pa
from sqlalchemy import delete, insert, literal, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.storage.database import Sessions, Table

_PART_SIZE = 8 * 2**20


class BlobPart(Table):
    __tablename__ = "blob_parts"

    owner_id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    """Empty for the owner's main blob."""
    place: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


def packed(table: pa.Table) -> memoryview:
    """A table as it is stored: a compressed Arrow file."""
    sink = io.BytesIO()
    with pa.ipc.new_file(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_table(table)
    return sink.getbuffer()


def write(db: Session, owner_id: str, data: bytes | memoryview, name: str = "") -> None:
    for place, start in enumerate(range(0, len(data), _PART_SIZE)):
        part = bytes(data[start : start + _PART_SIZE])
        db.execute(insert(BlobPart).values(owner_id=owner_id, name=name, place=place, data=part))


def read(db: Session, owner_id: str, name: str = "") -> bytes:
    """Empty if the owner has been deleted."""
    parts = select(BlobPart.data).filter_by(owner_id=owner_id, name=name).order_by(BlobPart.place)
    return b"".join(db.scalars(parts))


def read_table(sessions: Sessions, owner_id: str, name: str = "") -> pa.Table | None:
    """What `packed` made. None if there is no such blob."""
    with sessions() as db:
        stored = read(db, owner_id, name)
    return pa.ipc.open_file(stored).read_all() if stored else None


def copy(db: Session, owner_id: str, heir_id: str, names: Collection[str]) -> None:
    """Within the database, a part at a time."""
    parts = select(BlobPart.name, BlobPart.place).filter_by(owner_id=owner_id).where(BlobPart.name.in_(names))
    for name, place in db.execute(parts).all():
        part = select(literal(heir_id), BlobPart.name, BlobPart.place, BlobPart.data)
        part = part.where(BlobPart.owner_id == owner_id, BlobPart.name == name, BlobPart.place == place)
        db.execute(insert(BlobPart).from_select(["owner_id", "name", "place", "data"], part))


def remove(db: Session, owner_id: str) -> None:
    """All of the owner's blobs. One statement for a gigabyte could outlast the database's deadline."""
    for name, place in db.execute(select(BlobPart.name, BlobPart.place).filter_by(owner_id=owner_id)).all():
        db.execute(delete(BlobPart).filter_by(owner_id=owner_id, name=name, place=place))
