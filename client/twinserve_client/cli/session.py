"""A command's dealings with the server: its failures, its files and its jobs."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from twinserve_client.cli.terminal import warn
from twinserve_client.clients import Client
from twinserve_client.errors import TwinserveError
from twinserve_client.replies import Dataset, Job


@contextmanager
def connect(url: str) -> Iterator[Client]:
    warnings.showwarning = lambda message, *_, **__: warn([str(message)])
    try:
        with Client(url) as client:
            yield client
    except (TwinserveError, OSError) as error:
        warn([f"Error: {error}"])
        raise typer.Exit(1) from None


def uploaded(client: Client, file: Path, options: dict[str, Any]) -> Dataset:
    dataset = client.upload(file, **options)
    warn(dataset.warnings)
    return dataset


def stored(client: Client, table: str, options: dict[str, Any]) -> Dataset | str:
    """A file is uploaded. So is any other path, which then fails as one: no dataset's name has a folder."""
    path = Path(table)
    return uploaded(client, path, options) if path.is_file() or path.name != table else table


def result_of(client: Client, job: Job) -> Any:
    """Ctrl-C cancels the job."""
    try:
        return client.wait(job).result
    except KeyboardInterrupt:
        client.cancel(job)
        raise
