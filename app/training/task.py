"""The training job, as it runs in a compute process. Each cell of a grid is one part."""

from typing import Any

from sqlalchemy.orm import Session

from app.database import Sessions
from app.datasets import service as datasets
from app.errors import InvalidError
from app.jobs.tables import JobRecord, StepRecord
from app.jobs.tasks import Save
from app.registry import service as registry
from app.registry.schemas import GridCell, Source, Version
from app.training.schemas import TrainRequest
from app.training.service import estimator_of, load_examples
from core import training
from core.examples import Examples
from core.tuning.grid import GridSearch, cells_of


def run_part(sessions: Sessions, job: JobRecord, index: int) -> list[float]:
    request, _, examples = _load(sessions, job)
    return GridSearch(estimator_of(request), examples, request.folds).score(cells_of(request.grid)[index])


def finish(sessions: Sessions, job: JobRecord, parts: list[StepRecord], report: training.Report) -> Save:
    request, source, examples = _load(sessions, job)
    tried = list(zip(cells_of(request.grid), parts, strict=False))
    if not tried:
        trained = training.train(estimator_of(request), examples, report)
    elif scored := [(cell, part.result) for cell, part in tried if not part.error]:
        trained = GridSearch(estimator_of(request), examples, request.folds).train(scored, report)
    else:
        raise InvalidError(f"Every combination in the grid failed. The first: {parts[0].error}")
    grid = [
        GridCell(params=cell, score=part.result and part.result[0], error=part.error) for cell, part in tried
    ]

    def save(db: Session) -> dict[str, Any]:
        name = request.model or source.name
        version = registry.register(
            db, name, request.algorithm, trained, source, grid, promote=request.promote
        )
        return Version.model_validate(version).model_dump(mode="json")

    return save


def _load(sessions: Sessions, job: JobRecord) -> tuple[TrainRequest, Source, Examples]:
    request = TrainRequest.model_validate(job.request)
    with sessions() as db:
        dataset = datasets.find(db, job.dataset_id or request.dataset)
        target, examples = load_examples(db, dataset, request)
    rows, unlabelled = len(examples.labels), examples.unlabelled
    return (
        request,
        Source(id=dataset.id, name=dataset.name, target=target, rows=rows, unlabelled_rows=unlabelled),
        examples,
    )
