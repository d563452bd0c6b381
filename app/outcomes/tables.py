"""Rows here expire with time. With foreign keys, deleting a version could mean deleting millions."""

from sqlalchemy.orm import Mapped, mapped_column

from app.storage.database import Table


class PredictionRecord(Table):
    """A version's first answer for an id. No cell of the row is kept."""

    __tablename__ = "predictions"

    model: Mapped[str] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    predicted: Mapped[int]
    """An index in the version's classes."""
    probabilities: Mapped[str]
    """A JSON array."""
    at: Mapped[float] = mapped_column(index=True)
    """Seconds since 1970."""


class OutcomeRecord(Table):
    """An id's true label, which counts for the predictions made before it came.

    It is kept even if there seem to be none, since another process may still hold them.
    """

    __tablename__ = "outcomes"

    model: Mapped[str] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str]
    at: Mapped[float] = mapped_column(index=True)
