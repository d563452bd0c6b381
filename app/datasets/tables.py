from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from app.storage.database import Record


class DatasetRecord(Record):
    """`app.datasets.contents` keeps its file. The `columns` hold its schema."""

    __tablename__ = "datasets"

    name: Mapped[str] = mapped_column(index=True)
    rows: Mapped[int]
    target: Mapped[str | None]
    file_format: Mapped[str | None]
    options: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    columns: Mapped[list[Any]]
    preview: Mapped[list[Any]]
    warnings: Mapped[list[Any]]
    parent: Mapped[str | None]
    """The id of the dataset that this one revises. It is no foreign key, since that one may be deleted."""
    lineage: Mapped[list[Any]] = mapped_column(default=list, server_default="[]")
    relabelled: Mapped[int] = mapped_column(default=0, server_default="0")
    """How many of its rows have another label than at their upload."""
    dropped: Mapped[int] = mapped_column(default=0, server_default="0")
    """How many rows were dropped from it and from what was appended, over the whole lineage."""
