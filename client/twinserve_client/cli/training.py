"""Commands that make versions, and compare them and their algorithms."""

from typing import Annotated, Any

import typer

from twinserve_client.cli.arguments import (
    FileOrDataset,
    Json,
    Params,
    Promote,
    Reading,
    Ref,
    Target,
    Url,
    Weight,
    pairs,
)
from twinserve_client.cli.session import connect, result_of, stored
from twinserve_client.cli.terminal import METRICS, figures, say, show, show_json, show_new_version, warn
from twinserve_client.clients import DEFAULT_URL
from twinserve_client.replies import Findings, Version
from twinserve_client.sending import given, id_of

commands = typer.Typer()

Group = Annotated[str | None, typer.Option(help="A column whose rows stay together, or false for none.")]
Time = Annotated[str | None, typer.Option(help="A column that orders the rows, or false for none.")]
Class = Annotated[str | None, typer.Option("--class", help="The class of a threshold, recall or precision.")]
Threshold = Annotated[float | None, typer.Option(help="Predict the class above this probability.")]
Recall = Annotated[float | None, typer.Option(help="The share of the class's rows to find.")]
Precision = Annotated[float | None, typer.Option(help="The share of its predictions that must be right.")]
Costs = Annotated[list[str] | None, typer.Option(help="Of getting a class's row wrong, such as fraud=50.")]


@commands.command()
def train(
    table: FileOrDataset,
    model: Annotated[str | None, typer.Option(help="By default, the dataset's name.")] = None,
    target: Target = None,
    algorithm: str = "cwtelm",
    metric: Annotated[str | None, typer.Option(help="What to tune for.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A column not to learn from.")] = None,
    param: Params = None,
    group: Group = None,
    time: Time = None,
    weight: Weight = None,
    test: Annotated[str | None, typer.Option(help="A file or a dataset on which to measure it.")] = None,
    label: Class = None,
    threshold: Threshold = None,
    recall: Recall = None,
    precision: Precision = None,
    cost: Costs = None,
    promote: Promote = False,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Train a model on a file or a dataset."""
    options = pairs(read) | given({"target": target})
    with connect(url) as client:
        job = client.start_training(
            stored(client, table, options),
            model=model,
            target=target,
            algorithm=algorithm,
            metric=metric,
            exclude=exclude,
            params=pairs(param),
            test=test and stored(client, test, options),
            decision=_decision(label, threshold, recall, precision, cost) or None,
            promote=promote,
            **_roles(group, time, weight),
        )
        version = Version.model_validate(result_of(client, job))
    show_new_version(version, as_json=as_json)


@commands.command()
def thresholds(model: Ref, label: Class = None, url: Url = DEFAULT_URL, as_json: Json = False) -> None:
    """Show what each threshold on a class's probability gives, on held-out rows."""
    with connect(url) as client:
        found = client.thresholds(model, label)
    if as_json:
        show_json(found)
        return
    rows = [
        (f"{each.threshold:.3g}", each.precision, each.recall, each.share_flagged, each.lift)
        for each in found.items
    ]
    show((f"Threshold for {found.label}", "Precision", "Recall", "Flagged", "Lift"), rows)


@commands.command()
def decide(
    model: Ref,
    label: Class = None,
    threshold: Threshold = None,
    recall: Recall = None,
    precision: Precision = None,
    cost: Costs = None,
    promote: Promote = False,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Make a version that decides by a threshold, a recall, a precision or costs, without training again."""
    with connect(url) as client:
        version = client.decide(model, _decision(label, threshold, recall, precision, cost), promote=promote)
    show_new_version(version, as_json=as_json)


@commands.command()
def evaluate(
    table: FileOrDataset,
    models: Annotated[list[str], typer.Argument(help="References. Each is compared with the first.")],
    target: Target = None,
    group: Annotated[str | None, typer.Option(help="A column whose rows count as one.")] = None,
    weight: Weight = None,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Measure versions on labelled rows, and say whether they really differ."""
    with connect(url) as client:
        dataset = stored(client, table, pairs(read))
        found = client.evaluate(models, dataset, target=target, group=group, weight=weight)
    warn(found.warnings)
    if as_json:
        show_json(found)
        return
    show(
        ("Model", "Version", *METRICS),
        [(each.model, each.version, *figures(each.metrics)) for each in found.items],
    )
    for difference in found.differences:
        say(difference.verdict)


@commands.command()
def study(
    tables: Annotated[list[str], typer.Argument(help="Files to upload, or stored datasets.")],
    algorithm: Annotated[list[str], typer.Option(help="One to compare. Give it once for each.")],
    noise: Annotated[str, typer.Option(help="labels, outliers or gaussian.")] = "labels",
    level: Annotated[list[float] | None, typer.Option(help="A level of noise. By default, 0.")] = None,
    sweep: Annotated[str | None, typer.Option(help="A parameter's values, such as p=[1,1.5,2].")] = None,
    folds: int | None = None,
    target: Target = None,
    param: Params = None,
    group: Group = None,
    time: Time = None,
    weight: Weight = None,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Cross-validate algorithms on datasets, at levels of noise."""
    with connect(url) as client:
        datasets = [id_of(stored(client, each, pairs(read) | given({"target": target}))) for each in tables]
        job = client.start_study(
            datasets,
            algorithm,
            noise=given({"kind": noise, "levels": level}),
            sweep=pairs([sweep]) if sweep else None,
            folds=folds,
            targets=target and dict.fromkeys(datasets, target),
            params=pairs(param),
            **_roles(group, time, weight),
        )
        found = Findings.model_validate(result_of(client, job))
    warn(f"{each.contender} failed on {each.dataset}. {each.error}" for each in found.cells if each.error)
    if as_json:
        show_json(found)
        return
    rows = [
        (ranking.level, each.contender, each.rank, each.accuracy, each.seconds)
        for ranking in found.rankings
        for each in ranking.standings
    ]
    show(("Noise", "Algorithm", "Mean rank", "Accuracy", "Seconds"), rows)


def _roles(group: str | None, time: str | None, weight: str | None) -> dict[str, Any]:
    return {"group": group != "false" and group, "time": time != "false" and time, "weight": weight}


def _decision(
    label: str | None,
    threshold: float | None,
    recall: float | None,
    precision: float | None,
    costs: list[str] | None,
) -> dict[str, Any]:
    aims = {"threshold": threshold, "recall": recall, "precision": precision}
    return given({"class": label, **aims, "costs": pairs(costs, at_last=True) or None})
