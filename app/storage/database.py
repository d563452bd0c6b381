"""The connection to SQLite or Postgres, which is the only state that processes share."""

import sqlite3
import uuid
from datetime import UTC, datetime
from typing import Any, ClassVar

import psycopg
from sqlalchemy import JSON, DateTime, Dialect, Engine, MetaData, Text, TypeDecorator, create_engine, event
from sqlalchemy.exc import InterfaceError, InternalError, OperationalError, TimeoutError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, sessionmaker

from app.settings import Settings

Sessions = sessionmaker[Session]

OUTAGES = (OperationalError, InterfaceError, InternalError, TimeoutError)
"""What SQLAlchemy raises while the database cannot be reached or written."""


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


def connect(settings: Settings) -> Engine:
    is_sqlite = settings.database_url.startswith("sqlite")
    # A SQLite transaction begins at its first write and queues for the lock there, so none fails midway.
    options = {"timeout": 60, "isolation_level": "IMMEDIATE"} if is_sqlite else {"connect_timeout": 5}
    engine = create_engine(
        settings.database_url, connect_args=options, pool_pre_ping=not is_sqlite, hide_parameters=True
    )
    event.listen(engine, "connect", _enforce_foreign_keys if is_sqlite else _limit_idle_transactions)
    return engine


def open_sessions(engine: Engine) -> Sessions:
    return sessionmaker(engine, expire_on_commit=False)


def _enforce_foreign_keys(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")


def _limit_idle_transactions(connection: psycopg.Connection, _: object) -> None:
    """A frozen process must not hold its locks for ever."""
    connection.execute("SET idle_in_transaction_session_timeout = '60s'")
    connection.commit()
