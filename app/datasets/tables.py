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
