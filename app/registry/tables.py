from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.registry.alias_tables import AliasRecord
from app.storage.database import Record, Table


class ModelRecord(Table):
    """Outlives its versions, so that a reference such as `tumours:3` never comes to mean something else."""

    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]


class VersionRecord(Record):
    """Never changes. Its artifact is the blob of the same id."""

    __tablename__ = "versions"
    __table_args__ = (UniqueConstraint("model", "version"),)

    model: Mapped[str] = mapped_column(ForeignKey("models.name"))
    version: Mapped[int]
    algorithm: Mapped[str]
    solver: Mapped[str]
    params: Mapped[dict[str, Any]]
    fit_seconds: Mapped[float]
    metrics: Mapped[dict[str, Any]]
    validation: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    decision: Mapped[dict[str, Any] | None]
    warnings: Mapped[list[Any]] = mapped_column(server_default="[]")
    grid: Mapped[list[Any]]
    dataset: Mapped[dict[str, Any]]
    features: Mapped[list[Any]]
    classes: Mapped[list[Any]]
    baseline: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    importance: Mapped[list[Any]] = mapped_column(deferred=True)
    curves: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    libraries: Mapped[dict[str, Any]]

    alias_records: Mapped[list[AliasRecord]] = relationship(lazy="selectin", viewonly=True)

    @property
    def aliases(self) -> list[str]:
        return sorted(record.alias for record in self.alias_records)
