"""Bring a database up to this release's tables."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import OperationalError

from app.settings import Settings
from app.storage import database

_PACKAGED = Path(__file__).parents[1] / "migrations"
_SCRIPTS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "alembic"
_LOCK = int.from_bytes(b"twinserv")
_PATIENCE_SECONDS = 600
"""A migration may rewrite whole tables, and other processes wait for the one that runs it."""


class NewerDatabaseError(Exception):
    pass


def migrate(settings: Settings) -> None:
    """Safe to call from many processes at once."""
    config = Config()
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    scripts = ScriptDirectory.from_config(config)
    with _transaction(settings) as connection:
        if connection.dialect.name == "sqlite":
            _use_write_ahead_log(connection)
        if _is_current(connection, scripts):
            return
    with _transaction(settings, _PATIENCE_SECONDS) as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        if not _is_current(connection, scripts):
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


@contextmanager
def _transaction(settings: Settings, patience: float | None = None) -> Iterator[Connection]:
    engine = database.connect(settings, patience)
    with engine.begin() as connection:
        yield connection
    engine.dispose()


def _is_current(connection: Connection, scripts: ScriptDirectory) -> bool:
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise NewerDatabaseError("The database was written by a newer release. Upgrade twinserve.")
    return revision == scripts.get_current_head()


def _use_write_ahead_log(connection: Connection) -> None:
    """Readers then never wait for a writer. SQLite does not queue for this one change, so it is retried."""
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline:
        with suppress(OperationalError):
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        time.sleep(0.1)
