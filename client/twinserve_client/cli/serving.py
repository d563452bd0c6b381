"""Commands that score rows, and learn how the predictions turned out."""

import csv
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from twinserve_client.cli.arguments import File, Json, Output, Reading, Ref, Url, format_of, pairs
from twinserve_client.cli.session import connect, uploaded
from twinserve_client.cli.terminal import METRICS, figures, save, show, show_json
from twinserve_client.clients import DEFAULT_URL, Client
from twinserve_client.errors import TwinserveError
from twinserve_client.replies import Dataset
from twinserve_client.tables import records_of

commands = typer.Typer()

_SHOWN_ROWS = 40


@commands.command()
def predict(
    model: Ref,
    file: File,
    output: Output = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add the reasons for each prediction.")] = False,
    keep: Annotated[list[str] | None, typer.Option(help="A column to carry into the output.")] = None,
    ids: Annotated[
        str | None, typer.Option(help="A CSV file's column by which to keep the predictions. Needs --json.")
    ] = None,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Score a file. Prints a table on a terminal, and CSV into a pipe."""
    if ids and not as_json:
        raise typer.BadParameter("Add --json: a batch job keeps no predictions.", param_hint="--ids")
    asked: dict[str, Any] = {"probabilities": probabilities, "explain": explain}
    with connect(url) as client:
        if as_json:
            answer = client.predict(
                model, file, ids=_column(file, ids) if ids else None, **asked, **pairs(read)
            )
            scored = answer.model_dump_json(exclude_unset=True).encode() + b"\n"
        else:
            format = format_of(output, ", or add --json")
            # Batch scoring has no limit of size, and carries the file's identifiers into the output.
            with _for_scoring(client, file, pairs(read)) as dataset:
                scored = client.score(model, dataset, keep=keep or (), format=format, **asked)
        if output or as_json or not sys.stdout.isatty():
            save(scored, output)
        else:
            header, *rows = csv.reader(io.StringIO(scored.decode()))
            caption = f"{len(rows):,} rows; --output saves all" if len(rows) > _SHOWN_ROWS else ""
            show(header, rows[:_SHOWN_ROWS], caption)


@commands.command()
def outcomes(
    model: str,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A CSV file.")],
    ids: Annotated[str, typer.Option(help="The column of the ids that were sent with the predictions.")],
    target: Annotated[str | None, typer.Option(help="The column of labels. By default, the model's.")] = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Send the true labels of rows that were predicted. Rows that have none yet are passed over."""
    with connect(url) as client:
        labels = _column(file, target or client.model(model).dataset.target)
        known = [
            pair for pair in zip(_column(file, ids), labels, strict=True) if pair[1].strip() not in ("", "?")
        ]
        counts = client.outcomes(model, [id for id, _ in known], [label for _, label in known])
    if as_json:
        show_json(counts)
    else:
        show(("Matched", "Duplicate", "Unknown"), [(counts.matched, counts.duplicate, counts.unknown)])


@commands.command()
def performance(model: str, url: Url = DEFAULT_URL, as_json: Json = False) -> None:
    """Show each version's metrics by day, on the predictions whose outcomes are known."""
    with connect(url) as client:
        days = client.performance(model)
    if as_json:
        show_json(days)
    else:
        show(
            ("Day", "Version", "Rows", *METRICS),
            [(each.day, each.version, each.rows, *figures(each.metrics)) for each in days],
        )


@contextmanager
def _for_scoring(client: Client, file: Path, options: dict[str, Any]) -> Iterator[Dataset]:
    dataset = uploaded(client, file, {"name": "twinctl-predict", "as_written": True, **options})
    try:
        yield dataset
    finally:
        with suppress(TwinserveError):
            client.delete_dataset(dataset)


def _column(file: Path, name: str) -> list[Any]:
    rows = records_of(file)
    if rows and name not in rows[0]:
        raise typer.BadParameter(f"{file} has no column {name!r}. It has {list(rows[0])}.")
    return [row[name] for row in rows]
