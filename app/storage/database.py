"""The connection to SQLite or Postgres, which is the only state that processes share."""

import sqlite3
import uuid
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    DateTime,
    Dialect,
    Engine,
    Insert,
    MetaData,
    Text,
    TypeDecorator,
    create_engine,
    event,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import InterfaceError, InternalError, OperationalError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, sessionmaker

from app.settings import Settings
from app.storage import postgres

Sessions = sessionmaker[Session]

OUTAGES = (OperationalError, InterfaceError, InternalError)
"""What SQLAlchemy raises while the database cannot be reached or written."""
UNAVAILABLE = "The database is unavailable, or its disk is full. Try again shortly."

_POSTGRES_PATIENCE = 4
"""A pooled connection that stays silent is replaced once, which takes at most three seconds more."""
_SQLITE_PATIENCE = 8
_KEPT_CONNECTIONS = 10


def new_id() -> str:
    return uuid.uuid4().hex


def now() -> datetime:
    return datetime.now(UTC)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite forgets the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {str: Text, datetime: Moment, dict[str, Any]: JSON, list[Any]: JSON}


class Record(Table):
    """A row with a public id, and a place in the order of creation that no machine's clock can upset."""

    __abstract__ = True

    sequence: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    id: Mapped[str] = mapped_column(unique=True, default=new_id, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


def connect(settings: Settings, patience: float | None = None) -> Engine:
    """`patience` is how many seconds a statement may wait. By default, a call fails within ten."""
    # Each thread keeps to one connection, so none ever has to wait for the pool.
    pooling: dict[str, Any] = {"pool_size": _KEPT_CONNECTIONS, "max_overflow": -1, "hide_parameters": True}
    if not settings.database_url.startswith("sqlite"):
        return postgres.connect(settings.database_url, patience or _POSTGRES_PATIENCE, **pooling)
    # A SQLite transaction begins at its first write and queues for the lock there, so none fails midway.
    options = {"timeout": patience or _SQLITE_PATIENCE, "isolation_level": "IMMEDIATE"}
    engine = create_engine(settings.database_url, connect_args=options, **pooling)
    event.listen(engine, "connect", _enforce_foreign_keys)
    return engine


def open_sessions(engine: Engine) -> Sessions:
    return sessionmaker(engine, expire_on_commit=False)


def ping(db: Session) -> None:
    db.execute(select(1))


def upsert(db: Session, row: Table, /, **changes: Any) -> Insert:
    """A statement that inserts `row` or, if its key is taken, makes `changes` to the row that has it."""
    insert = sqlite.insert if db.get_bind().dialect.name == "sqlite" else postgresql.insert
    values = {column.name: getattr(row, column.name) for column in row.__table__.columns}
    key = list(row.__table__.primary_key)
    return insert(type(row)).values(values).on_conflict_do_update(index_elements=key, set_=changes)


def _enforce_foreign_keys(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
