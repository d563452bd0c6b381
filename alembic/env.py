"""Run migrations on the service's connection or, under the `alembic` command, on the configured database."""

from importlib import import_module

from alembic import context

from app.settings import Settings
from app.storage import database

if given := context.config.attributes.get("connection"):
    context.configure(given)
    context.run_migrations()
else:
    import_module("app.main")  # defines every feature's tables, for autogenerate to compare with
    with database.connect(Settings()).begin() as connection:
        context.configure(connection, target_metadata=database.Table.metadata, render_as_batch=True)
        context.run_migrations()
