"""The `twinserve` command's arguments. Its work is imported late, so that help comes at once."""

from typing import Annotated, Literal

import typer

from app import container

_DEFAULT_SLOTS = "one for two cores, up to 4"

cli = typer.Typer(
    help="Train and serve classifiers for tables with wrong labels and outliers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
keys_cli = typer.Typer(help="Manage API keys.", no_args_is_help=True)
cli.add_typer(keys_cli, name="keys")
cli.callback()(container.limit_thread_pools)


@cli.command()
def serve(
    host: Annotated[str, typer.Option(help="Address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="Port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="API processes.")] = 1,
    slots: Annotated[
        int | None,
        typer.Option(
            "--job-slots",
            min=0,
            show_default=_DEFAULT_SLOTS,
            help="Jobs to run at once. 0 leaves them to other workers.",
        ),
    ] = None,
) -> None:
    """Migrate the database, then run the API and a job worker."""
    from app import commands

    commands.serve(host, port, workers, slots)


@cli.command()
def worker(
    slots: Annotated[
        int | None,
        typer.Option("--job-slots", min=1, show_default=_DEFAULT_SLOTS, help="Jobs to run at once."),
    ] = None,
) -> None:
    """Migrate the database, then run jobs from it."""
    from app import commands

    commands.worker(slots)


@keys_cli.command("create")
def create_key(
    name: Annotated[str, typer.Option(help="Who or what will use it.")] = "key",
    scope: Annotated[
        Literal["predict", "train", "admin"], typer.Option(help="Each allows all before it.")
    ] = "admin",
) -> None:
    """Print a new key. It cannot be shown again. From now on, every call needs a key."""
    from app import commands

    commands.create_key(name, scope)


@keys_cli.command("list")
def list_keys() -> None:
    """Show each key's id, scope, age and name."""
    from app import commands

    commands.list_keys()


@keys_cli.command("revoke")
def revoke_key(key: Annotated[str, typer.Argument(help="An id or a name.")]) -> None:
    """Stop a key from working, within a second."""
    from app import commands

    commands.revoke_key(key)
