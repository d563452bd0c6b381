"""The `twinserve` command."""

import signal
import sys
import threading
from typing import Annotated, NoReturn

import typer
import uvicorn
from pydantic import ValidationError

from app import logs
from app.database import OUTAGES
from app.jobs.supervisor import default_slots, job_slots
from app.migrate import NewerDatabaseError, migrate
from app.settings import Settings

TASKS = {"train": "app.training.task"}
"""The `Task` for each kind of job. Given by name, for a compute process to import."""

_DRAIN_SECONDS = 10

cli = typer.Typer(
    help="Train and serve classifiers for tables with wrong labels and outliers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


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
    with job_slots(_start(), TASKS, slots):
        uvicorn.run(
            "app.main:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )


@cli.command()
def worker(
    slots: Annotated[int, typer.Option("--job-slots", min=1, help="Jobs to run at once.")] = default_slots(),
) -> None:
    """Migrate the database, then run jobs from it."""
    with job_slots(_start(), TASKS, slots):
        threading.Event().wait()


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
        _fail(f"The database of TWINSERVE_DATABASE_URL cannot be opened: {str(error).splitlines()[0]}")
    except NewerDatabaseError as error:
        _fail(str(error))
    return settings


def _fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)
