from sqlalchemy import ForeignKeyConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.storage.database import Table


class AliasRecord(Table):
    __tablename__ = "aliases"
    __table_args__ = (ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.version"]),)

    model: Mapped[str] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]

    canary: Mapped["CanaryRecord | None"] = relationship(cascade="all, delete-orphan")


class CanaryRecord(Table):
    """A second version, which takes a share of an alias's requests."""

    __tablename__ = "canaries"
    __table_args__ = (
        ForeignKeyConstraint(["model", "alias"], ["aliases.model", "aliases.alias"], ondelete="CASCADE"),
        ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.version"]),
    )

    model: Mapped[str] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
    share: Mapped[float]
