"""Start a study, and find one."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from app.datasets import service as datasets
from app.errors import InvalidError, NotFoundError
from app.jobs import service as jobs
from app.jobs.queue import Queue
from app.jobs.tables import JobRecord
from app.settings import Settings
from app.studies import plan
from app.studies.schemas import Study, StudyRequest
from app.training.service import check_feasible, load_examples
from core.errors import quote, unknown

KIND = "study"
ALL: Select[JobRecord] = select(JobRecord).filter_by(kind=KIND)


def start(settings: Settings, db: Session, queue: Queue, request: StudyRequest, key: str | None) -> str:
    """The id of the job, which is the study's too."""
    if earlier := jobs.find_retried(db, key, request):
        return earlier.id
    cells, estimators = plan.cells_of(request), [each.estimator() for each in plan.contenders_of(request)]
    for ref in request.targets.keys() - set(request.datasets):
        raise InvalidError(f'"targets": {unknown("dataset in this study called", ref, request.datasets)}')
    found = [datasets.find(db, ref) for ref in request.datasets]
    if len({dataset.id for dataset in found}) < len(found):
        raise InvalidError(
            "A dataset is listed twice, which would count it twice in the ranks. List each once."
        )
    for ref, dataset in zip(request.datasets, found, strict=True):
        check_feasible(estimators, load_examples(db, dataset, request.targets.get(ref))[0], settings)
    return jobs.submit(db, queue, KIND, request, jobs.Inputs([each.id for each in found]), key, len(cells)).id


def find(db: Session, study_id: str) -> Study:
    if job := db.scalar(ALL.filter_by(id=study_id)):
        return Study.model_validate(job)
    raise NotFoundError(f"There is no study {quote(study_id)}. GET /studies lists them.")
