"""Commands that list, promote, export and import versions."""

import json
from pathlib import Path
from typing import Annotated

import typer

from twinserve_client.calls import DEFAULT_SHARE
from twinserve_client.cli.arguments import Json, Promote, Ref, Url
from twinserve_client.cli.session import connect
from twinserve_client.cli.terminal import say, show_json, show_new_version, show_versions
from twinserve_client.clients import DEFAULT_URL

commands = typer.Typer()


@commands.command()
def models(
    name: Annotated[str | None, typer.Argument(help="Show this model's versions.")] = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """List the models."""
    with connect(url) as client:
        versions = client.models(name)
        aliases = client.aliases(name) if name and not as_json else []
    (show_json if as_json else show_versions)(versions)
    for each in aliases:
        if canary := each.canary:
            say(
                f"Version {canary.version} answers {100 * canary.share:g}% of {name}@{each.alias}'s requests."
            )


@commands.command()
def promote(
    model: str,
    version: int,
    alias: str = "live",
    canary: Annotated[
        int | None, typer.Option(help="Another version, to answer a share of the requests.")
    ] = None,
    share: Annotated[float | None, typer.Option(help=f"The canary's. By default, {DEFAULT_SHARE}.")] = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Point an alias at a version, to promote it or to roll back."""
    with connect(url) as client:
        client.promote(model, version, alias, canary=canary, share=share)
    share = DEFAULT_SHARE if share is None else share
    if as_json:
        split = {"canary": {"version": canary, "share": share}} if canary else {}
        typer.echo(json.dumps({"model": model, "alias": alias, "version": version} | split))
    else:
        rest = f", and version {canary} answers {100 * share:g}% of its requests" if canary else ""
        say(f"{model}@{alias} is version {version}{rest}.")


@commands.command()
def export(
    model: Ref,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .safetensors or .onnx file to write.")],
    url: Url = DEFAULT_URL,
) -> None:
    """Save a version as an artifact, which another server can import, or as ONNX."""
    with connect(url) as client:
        output.write_bytes(
            client.export_model(model, "onnx" if output.suffix.lower() == ".onnx" else "artifact")
        )


@commands.command("import")
def import_model(
    model: str,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="An exported artifact.")],
    promote: Promote = False,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Add an artifact as a model's next version."""
    with connect(url) as client:
        version = client.import_model(model, file, promote=promote)
    show_new_version(version, as_json=as_json)
