"""What the `twinserve` command does, once `app.cli` has read its arguments."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import NoReturn

import typer
import uvicorn
from pydantic import ValidationError
from sqlalchemy.orm import Session

from app.auth import service as keys
from app.auth.keyless import is_loopback
from app.auth.scopes import Scope
from app.errors import NotFoundError
from app.jobs.supervisor import job_slots
from app.runtime import logs
from app.runtime.processes import warm_up
from app.settings import Settings
from app.storage import database
from app.storage.database import OUTAGES
from app.storage.migrate import NewerDatabaseError, migrate

TASKS = {
    "train": "app.training.task",
    "predict": "app.predictions.batch",
    "study": "app.studies.task",
    "evaluate": "app.comparisons.task",
}
"""The `Task` for each kind of job. Given by name, for a job slot to import."""

_API = "app.main"
_DRAIN_SECONDS = 10
_WORKER_SILENCE_SECONDS = 120
"""uvicorn replaces an API process that is silent for this long. On a busy machine, its imports are slow."""


def serve(host: str, port: int, workers: int, slots: int | None) -> None:
    # With one API process, which is this one, its reading processes and the slots share their imports.
    if modules := [*[_API] * (workers == 1), *(TASKS.values() if slots != 0 else ())]:
        warm_up("app.cli", *modules)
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
        else:
            # Collections would add a tenth to its imports. It turns them on again when it starts to serve.
            gc.disable()
        uvicorn.run(
            f"{_API}:create_app",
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


def worker(slots: int | None) -> None:
    warm_up("app.cli", *TASKS.values())
    with job_slots(_start(), TASKS, slots):
        threading.Event().wait()


def create_key(name: str, scope: str) -> None:
    with _transaction(_start()) as db:
        key = keys.create(db, name, Scope[scope])
    typer.echo(key)


def list_keys() -> None:
    with _transaction(_start()) as db:
        for key in keys.all_keys(db):
            state = "revoked" if key.revoked_at else "active"
            typer.echo(f"{key.id}  {key.scope:7}  {state:7}  {key.created_at:%Y-%m-%d}  {key.name}")


def revoke_key(key: str) -> None:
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
