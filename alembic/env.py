"""Run migrations on the service's connection or, under the `alembic` command, on the configured database."""

from importlib import import_module

from alembic import context

from app.settings import Settings
from app.storage import database


def is_ours(name: str | None, kind: str, _: object) -> bool:
    """On SQLite, DBOS keeps its own tables beside ours."""
    return kind != "table" or name in database.Table.metadata.tables


if given := context.config.attributes.get("connection"):
    context.configure(given)
    context.run_migrations()
else:
    import_module("app.main")  # defines every feature's tables, for autogenerate to compare with
    with database.connect(Settings()).begin() as connection:
        metadata = database.Table.metadata
        context.configure(connection, target_metadata=metadata, include_name=is_ours, render_as_batch=True)
        context.run_migrations()
