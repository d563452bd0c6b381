"""Which cells a study has."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from app.errors import InvalidError, OverLimitError
from app.studies.schemas import StudyRequest
from core.errors import quote, unknown
from core.estimators import catalogue, parameters
from core.estimators.base import PlaneClassifier

_MOST_CELLS = 5000


@dataclass(frozen=True)
class Contender:
    name: str
    algorithm: str
    value: Any
    params: dict[str, Any]

    def estimator(self) -> PlaneClassifier:
        return catalogue.create(self.algorithm, self.params)


def contenders_of(request: StudyRequest) -> list[Contender]:
    """An algorithm that lacks the swept parameter runs once."""
    taken = {
        name: parameters.model_of(type(catalogue.create(name, {}))).model_fields
        for name in request.algorithms
    }
    known = {parameter for each in taken.values() for parameter in each}
    if strange := {*request.params, *request.sweep} - known:
        raise InvalidError(unknown("parameter of these algorithms called", min(strange), sorted(known)))
    if twice := request.params.keys() & request.sweep:
        raise InvalidError(f"The parameter {quote(min(twice))} is both held and swept. Keep one.")
    if strange := request.algorithm_params.keys() - taken:
        raise InvalidError(unknown("algorithm in this study called", min(strange), taken))

    found: dict[str, Contender] = {}
    for algorithm, names in taken.items():
        held = {name: value for name, value in request.params.items() if name in names}
        held |= request.algorithm_params.get(algorithm, {})
        swept = [
            Contender(f"{algorithm} {name}={value}", algorithm, value, held | {name: value})
            for name, values in request.sweep.items()
            for value in values
            if name in names
        ]
        found |= {each.name: each for each in swept or [Contender(algorithm, algorithm, None, held)]}
    return list(found.values())


def cells_of(request: StudyRequest) -> Sequence[tuple[int, float, Contender]]:
    """Each as its dataset's place in the request, its level of noise and its contender."""
    axes = range(len(request.datasets)), sorted(set(request.noise.levels)), contenders_of(request)
    if (count := len(axes[0]) * len(axes[1]) * len(axes[2])) > _MOST_CELLS:
        raise OverLimitError(f"The study has {count:,} cells, and the limit is {_MOST_CELLS:,}. Split it.")
    return list(product(*axes))
