from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.storage.database import Table


class TrafficRecord(Table):
    """A version's recent rows in one API process, or in batch jobs, as counts in the baseline's bins."""

    __tablename__ = "traffic"

    version_id: Mapped[str] = mapped_column(ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True)
    process_id: Mapped[str] = mapped_column(primary_key=True)
    features: Mapped[list[Any]]
    classes: Mapped[list[Any]]
    squared_weights: Mapped[float] = mapped_column(server_default="0")
    """A sampled row counts for all that it stands for. This sum says how much the sample can tell."""
    updated_at: Mapped[datetime]
