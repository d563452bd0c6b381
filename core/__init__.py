"""Twin-plane classifiers for tables with wrong labels and outliers, as scikit-learn estimators.

They are imported on first use, so that a process which needs only `load` does without scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from core.estimators.baselines import CHELM, ELM
    from core.estimators.custom import TwinClassifier
    from core.estimators.ksocp import TwinKSOCP
    from core.estimators.twins import CTSVM, CWTELM, FCWTELM, L1TELM, LSTELM, RTELM, TELM, TSVM, CL2pLSTELM
    from core.models.loading import load

__all__ = [
    "CHELM",
    "CTSVM",
    "CWTELM",
    "ELM",
    "FCWTELM",
    "L1TELM",
    "LSTELM",
    "RTELM",
    "TELM",
    "TSVM",
    "CL2pLSTELM",
    "TwinClassifier",
    "TwinKSOCP",
    "load",
]


def __getattr__(name: str) -> object:
    if name in __all__:
        module = "core.models.loading" if name == "load" else "core.estimators.catalogue"
        return getattr(import_module(module), name)
    raise AttributeError(f"module 'core' has no attribute {name!r}")
