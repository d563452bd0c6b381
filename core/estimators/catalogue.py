"""The algorithms by name. An entry here is all that `/algorithms` and `/train` need."""

from collections.abc import Mapping
from typing import Any

from core.errors import ParameterError, unknown
from core.estimators import parameters
from core.estimators.base import PlaneClassifier
from core.estimators.baselines import CHELM, ELM
from core.estimators.custom import TwinClassifier
from core.estimators.ksocp import TwinKSOCP
from core.estimators.twins import CTSVM, CWTELM, FCWTELM, L1TELM, LSTELM, RTELM, TELM, TSVM, CL2pLSTELM

ALGORITHMS: dict[str, type[PlaneClassifier]] = {
    "cwtelm": CWTELM,
    "fcwtelm": FCWTELM,
    "rtelm": RTELM,
    "telm": TELM,
    "lstelm": LSTELM,
    "tsvm": TSVM,
    "ctsvm": CTSVM,
    "l1telm": L1TELM,
    "cl2p_lstelm": CL2pLSTELM,
    "elm": ELM,
    "chelm": CHELM,
    "twin_ksocp": TwinKSOCP,
    "twin": TwinClassifier,
}


def create(algorithm: str, params: Mapping[str, Any]) -> PlaneClassifier:
    """An estimator from a name and parameters that came as JSON."""
    if algorithm not in ALGORITHMS:
        raise ParameterError(unknown("algorithm", algorithm, ALGORITHMS))
    return ALGORITHMS[algorithm](**parameters.validate(ALGORITHMS[algorithm], params, strict=True))
