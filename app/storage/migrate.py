"""Bring a database up to this release's tables."""

import time
from contextlib import suppress
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import OperationalError

from app.settings import Settings
from app.storage import database

_PACKAGED = Path(__file__).parents[1] / "migrations"
_SCRIPTS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "alembic"
_LOCK = int.from_bytes(b"twinserv")


class NewerDatabaseError(Exception):
    pass


def migrate(settings: Settings) -> None:
    """Safe to call from many processes at once."""
    config = Config()
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    engine = database.connect(settings)
    with engine.begin() as connection:
        if engine.name == "sqlite":
            _use_write_ahead_log(connection)
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        if not known.issuperset(MigrationContext.configure(connection).get_current_heads()):
            raise NewerDatabaseError("The database was written by a newer release. Upgrade twinserve.")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    engine.dispose()
    DBOS.migrate(settings.database_url)


def _use_write_ahead_log(connection: Connection) -> None:
    """Readers then never wait for a writer. SQLite does not queue for this one change, so it is retried."""
    for _ in range(50):
        with suppress(OperationalError):
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        time.sleep(0.1)
