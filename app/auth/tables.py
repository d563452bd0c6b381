from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from app.storage.database import Record


class KeyRecord(Record):
    __tablename__ = "keys"

    name: Mapped[str]
    scope: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    """SHA-256. A key is 256 random bits, so a slow hash would add nothing."""
    revoked_at: Mapped[datetime | None]
