"""Run migrations on the service's connection or, under the `alembic` command, on the configured database."""

from contextlib import nullcontext

from alembic import context

import app.main  # noqa: F401 - defines every feature's tables
from app import database
from app.settings import Settings


def is_ours(name: str | None, kind: str, _: object) -> bool:
    """On SQLite, DBOS keeps its own tables beside ours."""
    return kind != "table" or name in database.Table.metadata.tables


given = context.config.attributes.get("connection")
with nullcontext(given) if given else database.connect(Settings()).begin() as connection:
    context.configure(
        connection, target_metadata=database.Table.metadata, include_name=is_ours, render_as_batch=True
    )
    context.run_migrations()
