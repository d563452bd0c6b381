"""Connections to Postgres that cannot hang, and that work through PgBouncer in transaction mode."""

import time
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from sqlalchemy import Connection, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext

Result = TypeVar("Result")

_CONNECT_SECONDS = 3
_IDLE_TRANSACTION = "SET LOCAL idle_in_transaction_session_timeout = '30s'"
"""A frozen or unreachable process must not hold its locks for ever. LOCAL, since a pooler shares sessions."""


def connect(url: str, patience: float, **pooling: Any) -> Engine:
    """A statement fails once the server has been silent for `patience` seconds."""
    engine = create_engine(
        url,
        connect_args={
            "connect_timeout": _CONNECT_SECONDS,
            # A pooler may send the next transaction to a server that has never seen the statement.
            "prepare_threshold": None,
            # A SQL_ASCII database would otherwise give bytes for text.
            "client_encoding": "utf8",
        },
        pool_pre_ping=True,
        **pooling,
    )

    @event.listens_for(engine, "do_connect")
    def open_connection(_dialect: object, _record: object, args: Any, options: Any) -> _ImpatientConnection:
        connection = _ImpatientConnection.connect(*args, **options)
        connection.patience = patience
        return connection

    event.listen(engine, "begin", _limit_idle_time)
    event.listen(engine, "handle_error", _leave_a_standby)
    return engine


class _ImpatientConnection(psycopg.Connection[Any]):
    """Neither `statement_timeout` nor TCP's timeouts fire when the server's process itself is frozen."""

    patience: float

    def wait(self, gen: PQGen[Result], *args: Any, **kwargs: Any) -> Result:
        return super().wait(self._unless_silent(gen), *args, **kwargs)

    def _unless_silent(self, exchange: PQGen[Result]) -> PQGen[Result]:
        """psycopg resumes an exchange when its socket is ready, and ten times a second when it is not."""
        try:
            awaited, heard_at = next(exchange), time.monotonic()
            while (is_ready := (yield awaited)) or time.monotonic() < heard_at + self.patience:
                awaited = exchange.send(is_ready)
                heard_at = time.monotonic() if is_ready else heard_at
        except StopIteration as end:
            result: Result = end.value
            return result
        self.close()
        raise psycopg.OperationalError(f"The server was silent for {self.patience:g} s.")


def _limit_idle_time(connection: Connection) -> None:
    connection.exec_driver_sql(_IDLE_TRANSACTION)


def _leave_a_standby(context: ExceptionContext) -> None:
    """After a failover the old primary may still answer. New connections will find the new one."""
    if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
        context.is_disconnect = True
