"""A study, as it runs in compute processes. Each cell is one part of its job."""

import statistics
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from app.datasets import service as datasets
from app.datasets.examples import load_examples
from app.errors import InvalidError
from app.jobs.tables import JobRecord, StepRecord
from app.jobs.tasks import Report, Save
from app.storage.database import Sessions
from app.studies import plan
from app.studies.schemas import Cell, Findings, Ranking, Standing, StudyRequest
from core.evaluation.held_out import HeldOut
from core.evaluation.ranks import friedman, mean_ranks
from core.training.study import cross_validate


def run_part(sessions: Sessions, job: JobRecord, index: int) -> dict[str, Any]:
    request = StudyRequest.model_validate(job.request)
    place, level, contender = plan.cells_of(request)[index]
    with sessions() as db:
        dataset = datasets.find(db, job.inputs["datasets"][place])
    target = request.targets.get(request.datasets[place])
    examples, _ = load_examples(sessions, dataset, target, (), request.roles())
    folds, seconds = cross_validate(
        contender.estimator(), examples, request.noise.kind, level, request.folds, request.seed
    )
    pooled = HeldOut.pooled(folds)
    return {
        # The mean of folds of unequal sizes would part contenders that get as many rows right.
        "accuracy": pooled.accuracy(),
        "accuracy_sd": _deviation([each.accuracy() for each in folds]),
        "seconds": statistics.mean(seconds),
        "seconds_sd": _deviation(seconds),
        "validation": asdict(replace(examples.validation, rows=len(pooled.labels))),
    }


def _deviation(values: list[float]) -> float:
    return statistics.stdev(values) if len(values) > 1 else 0.0


def finish(sessions: Sessions, job: JobRecord, parts: list[StepRecord], report: Report) -> Save:
    request = StudyRequest.model_validate(job.request)
    if all(part.error for part in parts):
        raise InvalidError(f"Every cell of the study failed. The first: {parts[0].error}")
    with sessions() as db:
        names = [datasets.find(db, each).name for each in job.inputs["datasets"]]
    # Two uploads under one name are told apart by what the request called them.
    names = names if len(set(names)) == len(names) else request.datasets
    cells = [
        Cell(
            dataset=names[place],
            contender=each.name,
            algorithm=each.algorithm,
            value=each.value,
            level=level,
            error=part.error,
            **part.result or {},
        )
        for (place, level, each), part in zip(plan.cells_of(request), parts, strict=True)
    ]
    rankings = [
        _rank(level, [cell for cell in cells if cell.level == level])
        for level in sorted(set(request.noise.levels))
    ]
    validations = {
        cell.dataset: found
        for cell, part in zip(cells, parts, strict=True)
        if (found := (part.result or {}).get("validation"))
    }
    findings = Findings(cells=cells, rankings=rankings, validations=validations).model_dump(mode="json")
    return lambda _: findings


def _rank(level: float, cells: list[Cell]) -> Ranking:
    """A contender that failed everywhere is left out, so that it does not take every dataset with it."""
    contenders = list(dict.fromkeys(cell.contender for cell in cells if not cell.error))
    failed = list(dict.fromkeys(cell.contender for cell in cells if cell.contender not in contenders))
    cells = [cell for cell in cells if cell.contender in contenders]
    incomplete = list(dict.fromkeys(cell.dataset for cell in cells if cell.error))
    ranking = partial(Ranking, level=level, left_out=incomplete, failed=failed)
    if not (figures := [(cell.accuracy, cell.seconds) for cell in cells if cell.dataset not in incomplete]):
        return ranking(datasets=0, standings=[], friedman=None)
    accuracies, seconds = np.array(figures, float).T.reshape(2, -1, len(contenders))
    ranks = mean_ranks(accuracies)
    standings = [
        Standing(contender=name, accuracy=accuracy, seconds=time, rank=rank)
        for name, accuracy, time, rank in zip(
            contenders, accuracies.mean(axis=0), seconds.mean(axis=0), ranks, strict=True
        )
    ]
    test = friedman(ranks, len(accuracies)) if min(accuracies.shape) > 1 else None
    return ranking(datasets=len(accuracies), standings=standings, friedman=test)
