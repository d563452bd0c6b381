"""Commands that show what a version has found in its data, and in the rows that it has been sent."""

from typing import Annotated

import typer

from twinserve_client.cli.arguments import Json, Ref, Url
from twinserve_client.cli.session import connect
from twinserve_client.cli.terminal import say, show, show_json
from twinserve_client.clients import DEFAULT_URL

commands = typer.Typer()


@commands.command()
def suspects(
    model: Ref,
    outliers: Annotated[bool, typer.Option("--outliers", help="List outlying rows instead.")] = False,
    label: Annotated[str | None, typer.Option("--class", help="Only rows with this label.")] = None,
    limit: int = 20,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """List the training rows that are probably mislabelled."""
    with connect(url) as client:
        found = client.suspects(model, kind="outlier" if outliers else "label", label=label, limit=limit)
    if as_json:
        show_json(found)
        return
    rows = [
        (
            each.row,
            each.line,
            *each.ids.values(),
            each.label,
            ", ".join(each.columns) if outliers else each.suggested,
            each.score,
        )
        for each in found.items
    ]
    ids = found.items[0].ids if found.items else {}
    show(("Row", "Line", *ids, "Label", "Columns" if outliers else "Suggested", "Score"), rows)
    if found.estimated_wrong is not None:
        say(f"Estimated number of wrong labels: {found.estimated_wrong:,}.")


@commands.command()
def importance(model: Ref, url: Url = DEFAULT_URL, as_json: Json = False) -> None:
    """Show how much the log loss rises when each column is shuffled."""
    with connect(url) as client:
        found = client.importance(model)
    if as_json:
        show_json(found)
    else:
        show(
            ("Column", "Importance", "Standard error"),
            [(each.name, each.importance, each.standard_error) for each in found],
        )


@commands.command()
def drift(model: Ref, url: Url = DEFAULT_URL, as_json: Json = False) -> None:
    """Show which columns of recent rows have moved away from the training data."""
    with connect(url) as client:
        found = client.drift(model)
    if as_json:
        show_json(found)
        return
    show(("Column", "Level", "Score"), [(each.name, each.level, each.score) for each in found.features])
    say(
        f"Recent rows: {found.rows:,}."
        + (f" Predictions: {found.predictions.level}." if found.predictions else "")
    )
