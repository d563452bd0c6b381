"""Arguments and options that several commands take."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from twinserve_client.calls import OutputFormat

File = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="CSV, Excel, Parquet, JSON and more.")
]
FileOrDataset = Annotated[str, typer.Argument(help="A file to upload, or a stored dataset's name or id.")]
Ref = Annotated[str, typer.Argument(help="NAME, NAME:VERSION or NAME@ALIAS.")]
Url = Annotated[str, typer.Option(envvar="TWINSERVE_URL", help="The server.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and not a table.")]
Reading = Annotated[
    list[str] | None, typer.Option("--read", help="An upload option, such as decimal=, or sheet=2024.")
]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A .csv or .parquet file to write.")]
Target = Annotated[str | None, typer.Option(help="The column of labels.")]
Promote = Annotated[bool, typer.Option("--promote", help="Make the new version live.")]
Weight = Annotated[str | None, typer.Option(help="A column of row weights.")]
Params = Annotated[list[str] | None, typer.Option(help="A parameter to hold, such as nodes=500.")]


def texts(settings: list[str] | None, *, at_last: bool = False) -> dict[str, str]:
    """NAME=VALUE. With `at_last` it is the name that may hold another =, as the class <=50K does."""
    for each in settings or ():
        if "=" not in each:
            raise typer.BadParameter(f"Write NAME=VALUE, and not {each!r}.")
    return dict(each.rsplit("=", 1) if at_last else each.split("=", 1) for each in settings or ())


def pairs(settings: list[str] | None, *, at_last: bool = False) -> dict[str, Any]:
    """The same, where a value is JSON or else text."""
    found: dict[str, Any] = texts(settings, at_last=at_last)
    for name, text in found.items():
        with suppress(ValueError):
            found[name] = json.loads(text)
    return found


def format_of(output: Path | None, remedy: str = "") -> OutputFormat:
    suffix = output.suffix.lower() if output else ""
    if suffix in (".xlsx", ".xls", ".ods", ".json"):
        raise typer.BadParameter(f"Name a .csv or .parquet file{remedy}.", param_hint="--output")
    return "parquet" if suffix == ".parquet" else "csv"
