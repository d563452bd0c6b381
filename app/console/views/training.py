"""What the training form starts with, and what pressing Train would do."""

import json
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.console.pages import page
from app.datasets import service as datasets
from app.datasets.examples import load_examples
from app.datasets.schemas import Dataset
from app.errors import NotFoundError
from app.http.dependencies import StoreReaders
from app.jobs.tables import JobRecord
from app.registry import service as registry
from app.registry.references import Reference
from app.registry.schemas import Version
from app.runtime.offload import Context
from app.training.schemas import TrainRequest

router = APIRouter()


def starting_values(db: Session, dataset: Dataset, example: Version | None) -> dict[str, Any]:
    """`model_target` is what the model of that name predicts already."""
    live = _live_version(db, example.model if example else dataset.name)
    values = {"model": dataset.name, "target": dataset.target, "model_target": live and live.dataset.target}
    if example is None:
        return values
    how, target = example.validation, example.dataset.target
    used = {target, how.group, how.weight, *(each.name for each in example.features)}
    columns = dataset.columns
    with suppress(NotFoundError):
        # A column that was ignored then, and has been brought back, was not left out by choice.
        columns = Dataset.model_validate(datasets.find(db, example.dataset.id)).columns
    is_retargeted = dataset.id != example.dataset.id and dataset.lineage and dataset.lineage[-1].target
    return values | {
        "model": example.model,
        "target": dataset.target if is_retargeted else target,
        "exclude": {each.name for each in columns if not each.reason} - used,
        "algorithm": example.algorithm,
        "metric": example.params.get("metric"),
        "weight": how.weight,
        "test": how.dataset,
        **_as_asked(db, example),
    }


def _as_asked(db: Session, version: Version) -> dict[str, Any]:
    """Only a version's job tells what was asked for from what was tuned or found."""
    how, decision = version.validation, version.decision
    jobs = select(JobRecord).where(JobRecord.inputs["datasets", 0].as_string() == version.dataset.id)
    for job in db.scalars(jobs.filter_by(kind="train", state="succeeded")):
        # A version that was saved with another threshold has no job, but has the fit of one that does.
        if not job.result or job.result["fit_seconds"] != version.fit_seconds:
            continue
        asked, made = TrainRequest.model_validate(job.request), job.result.get("decision")
        is_chosen = asked.decision or (decision and decision.model_dump(mode="json") != made)
        tried = {name: [value] for name, value in asked.params.items() if name != "metric"} | asked.grid
        return {
            "group": asked.group,
            "time": asked.time,
            "params": "\n".join(f"{name} = {_as_typed(values)}" for name, values in tried.items()),
            "folds": asked.folds,
            "decision": decision if is_chosen else None,
        }
    return {"group": how.group, "time": how.time, "decision": decision}


def _as_typed(values: list[Any]) -> str:
    text = json.dumps(values, ensure_ascii=False)[1:-1]
    return text if "{" in text else text.replace('"', "")


@router.post("/console/training-plan")
async def training_plan(body: TrainRequest, request: Request, readers: StoreReaders) -> Response:
    return await page(request, "parts/plan", asked=body, **await readers.run(_plan, body))


def _plan(context: Context, request: TrainRequest) -> dict[str, Any]:
    with context.sessions() as db:
        dataset = datasets.find(db, request.dataset)
        live = _live_version(db, request.model or dataset.name)
        test = datasets.find(db, request.test).name if request.test else None
    examples, _ = load_examples(context.sessions, dataset, request.target, request.exclude, request.roles())
    return {
        "validation": examples.validation,
        "warnings": examples.warnings(),
        "target": examples.target,
        "live": live,
        "test": test,
    }


def _live_version(db: Session, name: str) -> Version | None:
    with suppress(NotFoundError):
        return Version.model_validate(registry.find(db, Reference(name, None, None)))
    return None
