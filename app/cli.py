"""The `twinserve` command."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Annotated, Literal, NoReturn

import typer
import uvicorn
from pydantic import ValidationError
from sqlalchemy.orm import Session

from app.auth import service as keys
from app.auth.keyless import is_loopback
from app.auth.scopes import Scope
from app.errors import NotFoundError
from app.jobs.supervisor import default_slots, job_slots
from app.runtime import logs
from app.settings import Settings
from app.storage import database
from app.storage.database import OUTAGES
from app.storage.migrate import NewerDatabaseError, migrate

TASKS = {"train": "app.training.task", "predict": "app.predictions.batch", "study": "app.studies.task"}
"""The `Task` for each kind of job. Given by name, for a compute process to import."""

_DRAIN_SECONDS = 10
_WORKER_SILENCE_SECONDS = 120
"""uvicorn replaces an API process that is silent for this long. On a busy machine, its imports are slow."""

cli = typer.Typer(
    help="Train and serve classifiers for tables with wrong labels and outliers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
keys_cli = typer.Typer(help="Manage API keys.", no_args_is_help=True)
cli.add_typer(keys_cli, name="keys")


@cli.command()
def serve(
    host: Annotated[str, typer.Option(help="Address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="Port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="API processes.")] = 1,
    slots: Annotated[
        int, typer.Option("--job-slots", min=0, help="Jobs to run at once. 0 leaves them to other workers.")
    ] = default_slots(),
) -> None:
    """Migrate the database, then run the API and a job worker."""
    settings = _start()
    if not is_loopback(host) and not settings.api_key.get_secret_value():
        with _transaction(settings) as db:
            if not keys.all_keys(db):
                key = keys.create(db, "first", Scope.admin)
                typer.echo(
                    f"Listening beyond loopback needs a key. This admin key is shown once:\n\n    {key}\n"
                )
    with job_slots(settings, TASKS, slots), TemporaryDirectory(prefix="twinserve-") as metrics_folder:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder
        uvicorn.run(
            "app.main:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            timeout_worker_healthcheck=_WORKER_SILENCE_SECONDS,
        )


@cli.command()
def worker(
    slots: Annotated[int, typer.Option("--job-slots", min=1, help="Jobs to run at once.")] = default_slots(),
) -> None:
    """Migrate the database, then run jobs from it."""
    with job_slots(_start(), TASKS, slots):
        threading.Event().wait()


@keys_cli.command("create")
def create_key(
    name: Annotated[str, typer.Option(help="Who or what will use it.")] = "key",
    scope: Annotated[
        Literal["predict", "train", "admin"], typer.Option(help="Each allows all before it.")
    ] = "admin",
) -> None:
    """Print a new key. It cannot be shown again. From now on, every call needs a key."""
    with _transaction(_start()) as db:
        key = keys.create(db, name, Scope[scope])
    typer.echo(key)


@keys_cli.command("list")
def list_keys() -> None:
    """Show each key's id, scope, age and name."""
    with _transaction(_start()) as db:
        for key in keys.all_keys(db):
            state = "revoked" if key.revoked_at else "active"
            typer.echo(f"{key.id}  {key.scope:7}  {state:7}  {key.created_at:%Y-%m-%d}  {key.name}")


@keys_cli.command("revoke")
def revoke_key(key: Annotated[str, typer.Argument(help="An id or a name.")]) -> None:
    """Stop a key from working, within a second."""
    try:
        with _transaction(_start()) as db:
            keys.revoke(db, key)
    except NotFoundError as error:
        _fail(str(error))


@contextmanager
def _transaction(settings: Settings) -> Iterator[Session]:
    try:
        with database.open_sessions(database.connect(settings)).begin() as db:
            yield db
    except OUTAGES as error:
        _fail_for(error)


def _start() -> Settings:
    # Leave by an exception, so that the job slots are stopped on the way out.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        settings = Settings()
        logs.configure(settings)
        migrate(settings)
    except ValidationError as error:
        _fail("\n".join(f"TWINSERVE_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors()))
    except OUTAGES as error:
        _fail_for(error)
    except NewerDatabaseError as error:
        _fail(str(error))
    return settings


def _fail_for(outage: Exception) -> NoReturn:
    _fail(f"The database of TWINSERVE_DATABASE_URL cannot be used: {str(outage).splitlines()[0]}")


def _fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)
