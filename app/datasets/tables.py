from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from app.storage.database import Record


class DatasetRecord(Record):
    """Its cells are the blob of the same id: an Arrow IPC file."""

    __tablename__ = "datasets"

    name: Mapped[str] = mapped_column(index=True)
    rows: Mapped[int]
    target: Mapped[str | None]
    columns: Mapped[list[Any]]
    preview: Mapped[list[Any]]
    warnings: Mapped[list[Any]]
