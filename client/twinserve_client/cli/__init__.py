"""The `twinctl` command."""

import typer

from twinserve_client.cli import datasets, insights, registry, serving, training

cli = typer.Typer(
    help="Train and use models on a twinserve server. The key, if one is needed, is TWINSERVE_API_KEY.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (datasets, training, insights, serving, registry):
    cli.add_typer(module.commands)
