"""Accept a training request, after every check that needs no fit."""

from collections import ChainMap, Counter
from collections.abc import Sequence

import pyarrow as pa
from sqlalchemy.orm import Session

from app.datasets import originals
from app.datasets import service as datasets
from app.datasets.tables import DatasetRecord
from app.errors import InvalidError
from app.jobs import service as jobs
from app.jobs.queue import Queue
from app.limits import check_count
from app.reading.decimals import DecimalMarks
from app.reading.inferring import infer_labels
from app.settings import Settings
from app.training.schemas import Algorithm, TrainRequest
from core import catalogue, parameters, training
from core.errors import listing, quote
from core.estimators.base import PlaneClassifier
from core.examples import Examples, examples_of
from core.grid_search import Cell, GridSearch, cells_of
from core.resources import memory_budget

_LIKELY_CLASSES = 20


def algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            name=name,
            summary=(estimator.__doc__ or "").partition("\n")[0],
            params=parameters.model_of(estimator).model_json_schema() | {"additionalProperties": False},
        )
        for name, estimator in catalogue.ALGORITHMS.items()
    ]


def start(settings: Settings, db: Session, queue: Queue, request: TrainRequest, key: str | None) -> str:
    """The id of the job."""
    if earlier := jobs.find_retried(db, key, request):
        return earlier.id
    cells = cells_of(request.grid)
    estimators = [estimator_of(request, cell) for cell in cells]
    dataset = datasets.find(db, request.dataset)
    examples = load_examples(db, dataset, request.target, request.exclude)[0]
    check_feasible(estimators, examples, settings)
    if request.grid:
        GridSearch(estimators[0], examples, request.folds)
    return jobs.submit(
        db, queue, "train", request, jobs.Inputs([dataset.id]), key, len(cells) if request.grid else 0
    ).id


def check_feasible(estimators: list[PlaneClassifier], examples: Examples, settings: Settings) -> None:
    check_count("The target", len(examples.classes), "classes", settings)
    with memory_budget(settings.memory_budget):
        training.check(estimators, examples)


def estimator_of(request: TrainRequest, cell: Cell | None = None) -> PlaneClassifier:
    sources = [request.params, {"metric": request.metric} if request.metric else {}, cell or {}]
    for name, count in Counter(name for source in sources for name in source).items():
        if count > 1:
            raise InvalidError(
                f"The parameter {quote(name)} is set twice. Keep one, in params or outside it."
            )
    if "metric" in request.grid:
        raise InvalidError('A grid cannot search "metric": it is what the combinations are ranked by.')
    return catalogue.create(request.algorithm, dict(ChainMap(*sources)))


def load_examples(
    db: Session, dataset: DatasetRecord, target: str | None, exclude: Sequence[str] = ()
) -> tuple[Examples, pa.Table]:
    """The rows to learn from, and all the dataset's identifier columns as they were written."""
    table = datasets.load(db, dataset)
    sheet, options = originals.load(db, dataset, table)
    if not (target := target or dataset.target):
        likely = [name for name in table.column_names if 1 < len(table[name].unique()) <= _LIKELY_CLASSES]
        raise InvalidError(
            f'The dataset {quote(dataset.name)} has no target. Name the column of labels in "target". '
            f"Candidates: {listing(likely or table.column_names)}."
        )
    if (
        target != dataset.target
        and target in sheet.columns
        and sheet.columns[target].type != table[target].type
    ):
        # Labels are read more carefully than other cells, and the upload did not know that these were labels.
        labels = infer_labels(target, sheet.columns[target], DecimalMarks(sheet, options)).values
        table = table.set_column(table.column_names.index(target), target, labels)
    ignored = [column["name"] for column in dataset.columns if column["type"] == "ignored"]
    identifiers = {
        column["name"]: sheet.columns[column["name"]] for column in dataset.columns if column["is_id"]
    }
    return examples_of(table, target, [*exclude, *ignored]), pa.table(identifiers)
