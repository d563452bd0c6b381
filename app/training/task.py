"""The training job, as it runs in a compute process. Each cell of a grid is one part."""

from typing import Any

from sqlalchemy.orm import Session

from app.datasets import service as datasets
from app.datasets.examples import load_examples, load_labelled
from app.datasets.tables import DatasetRecord
from app.decisions import service as decisions
from app.diagnostics import suspects
from app.errors import InvalidError
from app.jobs.tables import JobRecord, StepRecord
from app.jobs.tasks import Report, Save
from app.registry import records
from app.registry import service as registry
from app.registry.schemas import GridCell, Version
from app.runtime import logs
from app.storage import blobs
from app.storage.database import Sessions
from app.training import cards
from app.training.schemas import TrainRequest
from app.training.service import estimator_of
from core.insights import overlap
from core.insights.background import with_background
from core.tables.raw import RawTable
from core.training import pipeline
from core.training.examples import Examples
from core.training.grid import GridSearch, combinations_of
from core.training.labelled import LabelledRows

_NO_SUSPECTS = "The search for suspect rows failed. The worker's log names the error, under the job's id."


def run_part(sessions: Sessions, job: JobRecord, index: int) -> list[float]:
    request, _, examples, _ = _load(sessions, job)
    return GridSearch(estimator_of(request), examples, request.folds).score(
        combinations_of(request.grid)[index]
    )


def finish(sessions: Sessions, job: JobRecord, parts: list[StepRecord], report: Report) -> Save:
    request, (dataset, *tests), examples, identifiers = _load(sessions, job)
    group = examples.validation.group
    test = load_labelled(sessions, tests[0], examples.target, group, request.weight) if tests else None
    trained, grid = _train(request, examples, test, parts, report)
    model = with_background(trained.fitted.model, examples.features, examples.supervision.weights)
    card = cards.card_of(request.algorithm, dataset, examples, trained, grid, tests[0] if tests else None)
    seen = overlap.fingerprints(model.encoder, RawTable.of(examples.features))
    if test:
        card.warnings += overlap.warning(seen, model.encoder, test.raw)
    try:
        attached = suspects.find(trained.fitted, examples, identifiers)
    except Exception as error:
        # The model is worth having without them.
        logs.report(error, "Unexpected error in the search for suspect rows")
        attached = {}
        card.dataset.warnings.append(_NO_SUSPECTS)
    model, evidence, card = decisions.applied(request.decision, model, trained.evidence, card)
    attached |= {records.EVIDENCE: records.packed_evidence(evidence), records.FINGERPRINTS: seen.tobytes()}
    new = registry.NewVersion.of(model, card)

    def save(db: Session) -> dict[str, Any]:
        version = registry.register(db, request.model or dataset.name, new, promote=request.promote)
        for name, data in attached.items():
            blobs.write(db, version.id, data, name)
        return Version.model_validate(version).model_dump(mode="json")

    return save


def _train(
    request: TrainRequest,
    examples: Examples,
    test: LabelledRows | None,
    parts: list[StepRecord],
    report: Report,
) -> tuple[pipeline.Trained, list[GridCell]]:
    if not parts:
        return pipeline.train(estimator_of(request), examples, report, test=test), []
    tried = list(zip(combinations_of(request.grid), parts, strict=True))
    if not (scored := [(cell, part.result) for cell, part in tried if not part.error]):
        raise InvalidError(f"Every combination in the grid failed. The first: {parts[0].error}")
    grid = [
        GridCell(params=cell, score=part.result and part.result[0], error=part.error) for cell, part in tried
    ]
    return GridSearch(estimator_of(request), examples, request.folds).train(scored, report, test), grid


def _load(sessions: Sessions, job: JobRecord) -> tuple[TrainRequest, list[DatasetRecord], Examples, RawTable]:
    """The datasets are the one to train on, and any to test on."""
    request = TrainRequest.model_validate(job.request)
    with sessions() as db:
        found = [datasets.find(db, each) for each in job.inputs["datasets"]]
    return (
        request,
        found,
        *load_examples(sessions, found[0], request.target, request.exclude, request.roles()),
    )
