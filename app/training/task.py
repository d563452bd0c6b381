"""The training job, as it runs in a compute process."""

from typing import Any

from sqlalchemy.orm import Session

from app.database import Sessions
from app.datasets import service as datasets
from app.jobs.compute import Report, Save
from app.jobs.tables import JobRecord
from app.registry import service as registry
from app.registry.schemas import Source, Version
from app.training.schemas import TrainRequest
from app.training.service import load_examples
from core import catalogue, training


def train(sessions: Sessions, job: JobRecord, report: Report) -> Save:
    request = TrainRequest.model_validate(job.request)
    with sessions() as db:
        dataset = datasets.find(db, job.dataset_id or request.dataset)
        target, examples = load_examples(db, dataset, request)
    trained = training.train(catalogue.create(request.algorithm, request.params), examples, report)
    source = Source(
        id=dataset.id,
        name=dataset.name,
        target=target,
        rows=len(examples.labels),
        unlabelled_rows=examples.unlabelled,
    )

    def save(db: Session) -> dict[str, Any]:
        name = request.model or dataset.name
        version = registry.register(db, name, request.algorithm, trained, source, promote=request.promote)
        return Version.model_validate(version).model_dump(mode="json")

    return save
