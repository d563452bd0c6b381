"""A study, as it runs in compute processes. Each cell is one part of its job."""

import statistics

import numpy as np

from app.datasets import service as datasets
from app.datasets.examples import load_examples
from app.errors import InvalidError
from app.jobs.tables import JobRecord, StepRecord
from app.jobs.tasks import Report, Save
from app.storage.database import Sessions
from app.studies import plan
from app.studies.schemas import Cell, Findings, Ranking, Standing, StudyRequest
from core.evaluation.ranks import friedman, mean_ranks
from core.training.study import cross_validate


def run_part(sessions: Sessions, job: JobRecord, index: int) -> dict[str, float]:
    request = StudyRequest.model_validate(job.request)
    place, level, contender = plan.cells_of(request)[index]
    with sessions() as db:
        dataset = datasets.find(db, job.inputs["datasets"][place])
    examples, _ = load_examples(sessions, dataset, request.targets.get(request.datasets[place]))
    accuracies, seconds = cross_validate(
        contender.estimator(), examples, request.noise.kind, level, request.folds, request.seed
    )
    return {
        "accuracy": statistics.mean(accuracies),
        "accuracy_sd": statistics.stdev(accuracies),
        "seconds": statistics.mean(seconds),
        "seconds_sd": statistics.stdev(seconds),
    }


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
    findings = Findings(cells=cells, rankings=rankings).model_dump(mode="json")
    return lambda _: findings


def _rank(level: float, cells: list[Cell]) -> Ranking:
    """A contender that failed everywhere is left out, so that it does not take every dataset with it."""
    contenders = list(dict.fromkeys(cell.contender for cell in cells if not cell.error))
    cells = [cell for cell in cells if cell.contender in contenders]
    incomplete = {cell.dataset for cell in cells if cell.error}
    if not (figures := [(cell.accuracy, cell.seconds) for cell in cells if cell.dataset not in incomplete]):
        return Ranking(level=level, datasets=0, standings=[], friedman=None)
    accuracies, seconds = np.array(figures, float).T.reshape(2, -1, len(contenders))
    ranks = mean_ranks(accuracies)
    standings = [
        Standing(contender=name, accuracy=accuracy, seconds=time, rank=rank)
        for name, accuracy, time, rank in zip(
            contenders, accuracies.mean(axis=0), seconds.mean(axis=0), ranks, strict=True
        )
    ]
    test = friedman(ranks, len(accuracies)) if min(accuracies.shape) > 1 else None
    return Ranking(level=level, datasets=len(accuracies), standings=standings, friedman=test)
