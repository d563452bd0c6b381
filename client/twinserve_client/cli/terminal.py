"""What commands print. Results go to the standard output, and warnings to the standard error."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from twinserve_client.replies import Metrics, Reply, Version

METRICS = ("Accuracy", "Balanced", "ROC AUC", "Log loss")
_PIPE_WIDTH = 10_000
"""A table that goes into a pipe is not folded."""


def show(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> None:
    table = Table(box=box.SIMPLE_HEAD, caption=caption)
    for name in header:
        table.add_column(Text(_printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    console = Console()
    (console if console.is_terminal else Console(width=_PIPE_WIDTH)).print(table)


def show_json(reply: Reply | Sequence[Reply]) -> None:
    """With the fields that the server sent, and no others."""
    fields = [
        each.model_dump(mode="json", exclude_unset=True)
        for each in ([reply] if isinstance(reply, Reply) else reply)
    ]
    typer.echo(json.dumps(fields[0] if isinstance(reply, Reply) else fields))


def show_versions(versions: list[Version]) -> None:
    rows = [
        (each.model, each.version, ", ".join(each.aliases), each.algorithm, *figures(each.metrics))
        for each in versions
    ]
    show(("Model", "Version", "Aliases", "Algorithm", *METRICS), rows)


def show_new_version(version: Version, *, as_json: bool) -> None:
    warn(version.warnings)
    if as_json:
        return show_json(version)
    show_versions([version])
    per_class = [
        (each.label, each.rows, each.precision, each.recall, each.f1) for each in version.metrics.per_class
    ]
    show(("Class", "Rows", "Precision", "Recall", "F1"), per_class)
    if version.validation:
        say(f"Validation: {version.validation.kind}. {version.validation.reason}")
    if (decision := version.decision) and decision.threshold is not None:
        say(f'It predicts "{decision.label}" above a probability of {decision.threshold:.3g}.')
    return None


def figures(metrics: Metrics) -> tuple[float | None, ...]:
    """Those that `METRICS` names."""
    return metrics.accuracy, metrics.balanced_accuracy, metrics.roc_auc, metrics.log_loss


def save(content: bytes, output: Path | None) -> None:
    if output:
        output.write_bytes(content)
    else:
        typer.echo(content, nl=False)


def say(line: str) -> None:
    typer.echo(_printable(line))


def warn(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(_printable(line), err=True)


def _cell(value: object) -> Text:
    return Text(f"{value:.3f}" if isinstance(value, float) else "" if value is None else _printable(value))


def _printable(value: object) -> str:
    """A user's text must not drive the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(value))
