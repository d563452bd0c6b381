"""Start a study, find one, and lay out its findings."""

from dataclasses import asdict, fields
from typing import Literal

import pyarrow as pa
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from app.datasets import service as datasets
from app.datasets.examples import load_examples, naming
from app.errors import InvalidError, NotFoundError
from app.jobs import service as jobs
from app.jobs.tables import JobRecord, Priority
from app.runtime.offload import Context
from app.studies import plan
from app.studies.schemas import Findings, Study, StudyRequest
from app.training.service import check_feasible
from core.errors import quote, unknown
from core.evaluation.ranks import Friedman

TableName = Literal["cells", "ranks"]

KIND = "study"
ALL: Select[JobRecord] = select(JobRecord).filter_by(kind=KIND)


def plan_job(context: Context, request: StudyRequest) -> jobs.Plan:
    """The id of the job will be the study's too."""
    cells, estimators = plan.cells_of(request), [each.estimator() for each in plan.contenders_of(request)]
    if strange := request.targets.keys() - set(request.datasets):
        raise InvalidError(
            f'"targets": {unknown("dataset in this study called", min(strange), request.datasets)}'
        )
    with context.sessions() as db:
        found = [datasets.find(db, ref) for ref in request.datasets]
    if len({dataset.id for dataset in found}) < len(found):
        raise InvalidError(
            "A dataset is listed twice, which would count it twice in the ranks. List each once."
        )
    for ref, dataset in zip(request.datasets, found, strict=True):
        with naming(dataset):
            examples, _ = load_examples(
                context.sessions, dataset, request.targets.get(ref), (), request.roles().as_stated()
            )
            check_feasible(estimators, examples, context.settings)
    return jobs.Plan(KIND, jobs.Inputs([each.id for each in found]), len(cells), Priority.background)


def find(db: Session, study_id: str) -> Study:
    if job := db.scalar(ALL.filter_by(id=study_id)):
        return Study.model_validate(job)
    raise NotFoundError(f"There is no study {quote(study_id)}. GET /studies lists them.")


def table_of(findings: Findings, name: TableName) -> pa.Table:
    if name == "cells":
        return pa.Table.from_pylist([cell.model_dump(exclude={"value"}) for cell in findings.cells])
    rows = []
    for ranking in findings.rankings:
        test = (
            asdict(ranking.friedman) if ranking.friedman else {each.name: None for each in fields(Friedman)}
        )
        level = {
            "level": ranking.level,
            "datasets": ranking.datasets,
            "left_out": "; ".join(ranking.left_out),
        }
        rows += [level | dict(standing) | test for standing in ranking.standings]
    return pa.Table.from_pylist(rows)
