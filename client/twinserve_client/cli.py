"""The `twinctl` command."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from twinserve_client.calls import OutputFormat
from twinserve_client.clients import DEFAULT_URL, Client
from twinserve_client.errors import TwinserveError
from twinserve_client.replies import Dataset, Version

cli = typer.Typer(
    help="Train and use models on a twinserve server. The key, if one is needed, is TWINSERVE_API_KEY.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

File = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="CSV, Excel, Parquet, JSON and more.")
]
Url = Annotated[str, typer.Option(envvar="TWINSERVE_URL", help="The server.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and not a table.")]
Reading = Annotated[
    list[str] | None, typer.Option("--read", help="An upload option, such as decimal=, or sheet=2024.")
]

_SHOWN_ROWS = 40


@cli.command()
def train(
    file: File,
    model: Annotated[str | None, typer.Option(help="By default, the file's name.")] = None,
    target: Annotated[str | None, typer.Option(help="The column of labels.")] = None,
    algorithm: str = "cwtelm",
    metric: Annotated[str | None, typer.Option(help="What to tune for.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A column not to learn from.")] = None,
    param: Annotated[list[str] | None, typer.Option(help="A parameter to hold, such as nodes=500.")] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Make the new version live.")] = False,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Upload a file and train a model on it."""
    with _client(url) as client:
        dataset = _upload(client, file, _pairs(read) | {"target": target})
        request = {
            "model": model,
            "algorithm": algorithm,
            "metric": metric,
            "exclude": exclude or [],
            "promote": promote,
        }
        job = client.start_training(dataset, params=_pairs(param), **request)
        try:
            version = Version.model_validate(client.wait(job).result)
        except KeyboardInterrupt:
            client.cancel(job)
            raise
    if as_json:
        typer.echo(version.model_dump_json())
        return
    _show_versions([version])
    per_class = [
        (each.label, each.rows, each.precision, each.recall, each.f1) for each in version.metrics.per_class
    ]
    _show(("Class", "Rows", "Precision", "Recall", "F1"), per_class)


@cli.command()
def predict(
    model: Annotated[str, typer.Argument(help="NAME, NAME:VERSION or NAME@ALIAS.")],
    file: File,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv or .parquet file to write.")
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    keep: Annotated[list[str] | None, typer.Option(help="A column to carry into the output.")] = None,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Score a file. Prints a table on a terminal, and CSV into a pipe."""
    suffix = output.suffix.lower() if output else ""
    if suffix in (".xlsx", ".xls", ".ods") or (suffix == ".json" and not as_json):
        raise typer.BadParameter("Name a .csv or .parquet file, or add --json.", param_hint="--output")
    with _client(url) as client:
        if as_json:
            answer = client.predict(model, file, probabilities=probabilities, **_pairs(read))
            scored = answer.model_dump_json(exclude_none=True).encode() + b"\n"
        else:
            # Batch scoring has no limit of size, and carries the file's identifiers into the output.
            with _for_scoring(client, file, _pairs(read)) as dataset:
                format: OutputFormat = "parquet" if suffix == ".parquet" else "csv"
                scored = client.score(
                    model, dataset, probabilities=probabilities, keep=keep or (), format=format
                )
        if output:
            output.write_bytes(scored)
        elif sys.stdout.isatty() and not as_json:
            header, *rows = csv.reader(io.StringIO(scored.decode()))
            caption = f"{len(rows):,} rows; --output saves all" if len(rows) > _SHOWN_ROWS else ""
            _show(header, rows[:_SHOWN_ROWS], caption)
        else:
            typer.echo(scored, nl=False)


@cli.command()
def models(
    name: Annotated[str | None, typer.Argument(help="Show this model's versions.")] = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """List the models."""
    with _client(url) as client:
        versions = client.models(name)
    if as_json:
        typer.echo(json.dumps([each.model_dump(mode="json") for each in versions]))
    else:
        _show_versions(versions)


@cli.command()
def promote(
    model: str, version: int, alias: str = "live", url: Url = DEFAULT_URL, as_json: Json = False
) -> None:
    """Point an alias at a version, to promote it or to roll back."""
    with _client(url) as client:
        client.promote(model, version, alias)
    typer.echo(
        json.dumps({"model": model, "alias": alias, "version": version})
        if as_json
        else f"{model}@{alias} is version {version}."
    )


@contextmanager
def _client(url: str) -> Iterator[Client]:
    try:
        with Client(url) as client:
            yield client
    except (TwinserveError, OSError) as error:
        typer.echo(f"Error: {_printable(error)}", err=True)
        raise typer.Exit(1) from None


@contextmanager
def _for_scoring(client: Client, file: Path, options: dict[str, Any]) -> Iterator[Dataset]:
    dataset = client.upload(file, **{"name": "twinctl-predict", "as_written": True, **options})
    for warning in dataset.warnings:
        typer.echo(_printable(warning), err=True)
    try:
        yield dataset
    finally:
        with suppress(TwinserveError):
            client.delete_dataset(dataset)


def _upload(client: Client, file: Path, options: dict[str, Any]) -> Dataset:
    dataset = client.upload(file, **options)
    ignored = [f'Column "{each.name}" is ignored. {each.reason}' for each in dataset.columns if each.reason]
    for note in dataset.warnings + ignored:
        typer.echo(_printable(note), err=True)
    return dataset


def _pairs(settings: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE, where a value is JSON or else text."""
    pairs = {}
    for name, _, text in (each.partition("=") for each in settings or ()):
        pairs[name] = text
        with suppress(ValueError):
            pairs[name] = json.loads(text)
    return pairs


def _show_versions(versions: list[Version]) -> None:
    rows = [
        (
            each.model,
            each.version,
            ", ".join(each.aliases),
            each.algorithm,
            each.metrics.accuracy,
            each.metrics.balanced_accuracy,
        )
        for each in versions
    ]
    _show(("Model", "Version", "Aliases", "Algorithm", "Accuracy", "Balanced"), rows)


def _show(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> None:
    table = Table(box=box.SIMPLE_HEAD, caption=caption)
    for name in header:
        table.add_column(Text(_printable(name)))
    for row in rows:
        table.add_row(*(Text(f"{cell:.3f}" if isinstance(cell, float) else _printable(cell)) for cell in row))
    Console().print(table)


def _printable(value: object) -> str:
    """A user's text must not drive the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(value))
