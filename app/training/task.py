"""The training job, as it runs in a compute process. Each cell of a grid is one part."""

from importlib.metadata import version as installed
from typing import Any

from sqlalchemy.orm import Session

from app.datasets import service as datasets
from app.datasets.examples import load_examples
from app.datasets.tables import DatasetRecord
from app.diagnostics import suspects
from app.errors import InvalidError
from app.jobs.tables import JobRecord, StepRecord
from app.jobs.tasks import Report, Save
from app.registry import service as registry
from app.registry.schemas import Card, GridCell, Source, Version
from app.runtime import logs
from app.storage.database import Sessions
from app.training.schemas import TrainRequest
from app.training.service import estimator_of
from core.insights.background import with_background
from core.insights.drift import Baseline
from core.tables.raw import RawTable
from core.training import pipeline
from core.training.examples import Examples
from core.training.grid import GridSearch, combinations_of

_LIBRARIES = {name: installed(name) for name in ("twinserve", "numpy", "scipy", "osqp", "clarabel")}
_NO_SUSPECTS = "The search for suspect rows failed. The worker's log names the error, under the job's id."


def run_part(sessions: Sessions, job: JobRecord, index: int) -> list[float]:
    request, _, examples, _ = _load(sessions, job)
    return GridSearch(estimator_of(request), examples, request.folds).score(
        combinations_of(request.grid)[index]
    )


def finish(sessions: Sessions, job: JobRecord, parts: list[StepRecord], report: Report) -> Save:
    request, dataset, examples, identifiers = _load(sessions, job)
    trained, grid = _train(request, examples, parts, report)
    card = _card_of(request, dataset, examples, trained, grid)
    try:
        found = suspects.find(trained.fitted, examples, identifiers)
    except Exception as error:
        # The model is worth having without them.
        logs.report(error, "Unexpected error in the search for suspect rows")
        found = {}
        card.dataset.warnings.append(_NO_SUSPECTS)
    model = with_background(trained.fitted.model, examples.features, examples.supervision.weights)
    new = registry.NewVersion.of(model, card)

    def save(db: Session) -> dict[str, Any]:
        version = registry.register(db, request.model or dataset.name, new, promote=request.promote)
        suspects.store(db, version, found)
        return Version.model_validate(version).model_dump(mode="json")

    return save


def _train(
    request: TrainRequest, examples: Examples, parts: list[StepRecord], report: Report
) -> tuple[pipeline.Trained, list[GridCell]]:
    if not parts:
        return pipeline.train(estimator_of(request), examples, report), []
    tried = list(zip(combinations_of(request.grid), parts, strict=True))
    if not (scored := [(cell, part.result) for cell, part in tried if not part.error]):
        raise InvalidError(f"Every combination in the grid failed. The first: {parts[0].error}")
    grid = [
        GridCell(params=cell, score=part.result and part.result[0], error=part.error) for cell, part in tried
    ]
    return GridSearch(estimator_of(request), examples, request.folds).train(scored, report), grid


def _card_of(
    request: TrainRequest,
    dataset: DatasetRecord,
    examples: Examples,
    trained: pipeline.Trained,
    grid: list[GridCell],
) -> Card:
    fitted = trained.fitted
    source = Source(
        id=dataset.id,
        name=dataset.name,
        target=examples.target,
        rows=len(examples.labels),
        unlabelled_rows=examples.unlabelled,
        warnings=examples.warnings(),
    )
    return Card(
        algorithm=request.algorithm,
        solver=fitted.estimator.solver_,
        params=fitted.estimator.params_,
        fit_seconds=fitted.seconds,
        metrics=trained.metrics,
        grid=grid,
        dataset=source,
        libraries=_LIBRARIES,
        importance=trained.importance,
        curves=trained.curves,
        baseline=Baseline.of(fitted.model.encoder, examples.features),
    )


def _load(sessions: Sessions, job: JobRecord) -> tuple[TrainRequest, DatasetRecord, Examples, RawTable]:
    request = TrainRequest.model_validate(job.request)
    with sessions() as db:
        dataset = datasets.find(db, job.inputs["datasets"][0])
    return request, dataset, *load_examples(sessions, dataset, request.target, request.exclude)
