from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.storage.database import Table


class TrafficRecord(Table):
    """One API process's recent rows for one version, as counts in the baseline's bins. No row is kept."""

    __tablename__ = "traffic"

    version_id: Mapped[str] = mapped_column(ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True)
    process_id: Mapped[str] = mapped_column(primary_key=True)
    features: Mapped[list[Any]]
    classes: Mapped[list[Any]]
    updated_at: Mapped[datetime]
