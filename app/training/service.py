"""Accept a training request, after every check that needs no fit."""

from collections import ChainMap, Counter
from functools import cache

from app.datasets import service as datasets
from app.datasets.examples import load_examples, load_labelled, naming
from app.decisions.service import wanted_by
from app.errors import InvalidError
from app.jobs import service as jobs
from app.limits import check_count
from app.runtime.offload import Context
from app.settings import Settings
from app.training.schemas import Algorithm, TrainRequest
from core.encoding.encoder import Encoder
from core.errors import quote
from core.estimators import catalogue, parameters
from core.estimators.base import PlaneClassifier
from core.resources import memory_budget
from core.training import pipeline
from core.training.examples import Examples
from core.training.grid import Combination, GridSearch, combinations_of


@cache
def algorithms() -> list[Algorithm]:
    return [
        Algorithm(
            name=name,
            summary=(estimator.__doc__ or "").partition("\n")[0],
            params=parameters.model_of(estimator).model_json_schema() | {"additionalProperties": False},
        )
        for name, estimator in catalogue.ALGORITHMS.items()
    ]


def plan(context: Context, request: TrainRequest) -> jobs.Plan:
    cells = combinations_of(request.grid)
    estimators = [estimator_of(request, cell) for cell in cells]
    with context.sessions() as db:
        dataset, *tests = (datasets.find(db, each) for each in (request.dataset, request.test) if each)
    roles = request.roles().as_stated()
    examples, _ = load_examples(context.sessions, dataset, request.target, request.exclude, roles)
    check_feasible(estimators, examples, context.settings)
    if request.decision:
        wanted_by(request.decision).check(examples.classes)
    if request.grid:
        GridSearch(estimators[0], examples, request.folds)
    for test in tests:
        if test.id == dataset.id:
            raise InvalidError('"test" is the dataset that is trained on. Name another, or leave it out.')
        rows = load_labelled(context.sessions, test, examples.target, None, request.weight)
        with naming(test):
            rows.supervision(examples.classes)
            Encoder.fit(examples.features, examples.supervision).read(rows.raw)
    inputs = jobs.Inputs([each.id for each in (dataset, *tests)])
    return jobs.Plan("train", inputs, len(cells) if request.grid else 0)


def check_feasible(estimators: list[PlaneClassifier], examples: Examples, settings: Settings) -> None:
    check_count("The target", len(examples.classes), "classes", settings)
    with memory_budget(settings.memory_budget):
        pipeline.check(estimators, examples)


def estimator_of(request: TrainRequest, cell: Combination | None = None) -> PlaneClassifier:
    sources = [request.params, {"metric": request.metric} if request.metric else {}, cell or {}]
    for name, count in Counter(name for source in sources for name in source).items():
        if count > 1:
            raise InvalidError(
                f"The parameter {quote(name)} is set twice. Keep one, in params or outside it."
            )
    if "metric" in request.grid:
        raise InvalidError('A grid cannot search "metric": it is what the combinations are ranked by.')
    return catalogue.create(request.algorithm, dict(ChainMap(*sources)))
