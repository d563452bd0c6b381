"""Commands that store, mend and fetch datasets."""

from typing import Annotated

import typer

from twinserve_client.cli.arguments import File, Json, Output, Reading, Target, Url, format_of, pairs, texts
from twinserve_client.cli.session import connect, stored, uploaded
from twinserve_client.cli.terminal import save, say, show, show_json, warn
from twinserve_client.clients import DEFAULT_URL
from twinserve_client.replies import Dataset

commands = typer.Typer()

Stored = Annotated[str, typer.Argument(help="A dataset's name or id.")]
Types = Annotated[list[str] | None, typer.Option("--type", help="A column's type, such as zip=category.")]


@commands.command()
def upload(
    file: File,
    name: Annotated[str | None, typer.Option(help="By default, the file's name.")] = None,
    target: Target = None,
    types: Types = None,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Store a file as a dataset."""
    with connect(url) as client:
        dataset = uploaded(
            client, file, {"name": name, "target": target, "types": texts(types)} | pairs(read)
        )
    _show_dataset(dataset, as_json=as_json)


@commands.command()
def revise(
    dataset: Stored,
    label: Annotated[
        list[str] | None, typer.Option(help="A row's new label, such as 17=Yes. 17= gives it none.")
    ] = None,
    drop: Annotated[list[int] | None, typer.Option(help="A row to leave out.")] = None,
    append: Annotated[str | None, typer.Option(help="A file or a dataset whose rows to add.")] = None,
    types: Types = None,
    target: Target = None,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Make a new dataset under the same name, with other labels, rows, types or target.

    --read is for the file to append. With none, the dataset's own file is read again.
    """
    labels = {row: text or None for row, text in texts(label).items()}
    with connect(url) as client:
        # It is found first, since the file to append may have the same name.
        parent = client.dataset(dataset)
        more = stored(client, append, pairs(read)) if append else None
        options = None if append else pairs(read) or None
        revision = client.revise(
            parent,
            labels=labels,
            drop=drop or (),
            append=more,
            types=texts(types),
            target=target,
            options=options,
        )
    warn(revision.warnings)
    _show_dataset(revision, as_json=as_json)


@commands.command()
def download(dataset: Stored, output: Output = None, url: Url = DEFAULT_URL) -> None:
    """Print a dataset as CSV, or save it."""
    with connect(url) as client:
        save(client.download(dataset, format_of(output)), output)


def _show_dataset(dataset: Dataset, *, as_json: bool) -> None:
    if as_json:
        show_json(dataset)
        return
    show(("Dataset", "Id", "Rows", "Target"), [(dataset.name, dataset.id, dataset.rows, dataset.target)])
    for change in dataset.lineage:
        say(change.summary)
