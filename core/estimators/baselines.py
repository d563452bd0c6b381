"""The CWTELM paper's single-plane baselines, with labels y = ±1."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from core.estimators import parameters
from core.estimators.reweighted import ReweightedClassifier
from core.models.rules import DecisionRule, SignRule
from core.objectives.distances import Squared
from core.objectives.losses import OneSided, Welsch
from core.objectives.objective import Objective
from core.objectives.penalty import Penalty
from core.tuning.candidates import Params, Tuned


class SinglePlane(ReweightedClassifier):
    """One plane for two classes, and one for each class when there are more."""

    def _objective(self, params: Params, classes: int) -> Objective:
        owners = np.arange(classes) if classes > 2 else np.array([1])
        return Objective(*self.penalties(params), owners, np.ones(len(owners)), params.ridge, target=1)

    def _decision_rule(self, params: Params, classes: int) -> DecisionRule:
        return SignRule()


class ELM(SinglePlane):
    """Extreme learning machine: ridge regression on the labels.

    Minimises Σ(y − f)² + ridge ‖β‖².
    """

    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        return Squared(), Squared()


@dataclass(kw_only=True, repr=False, eq=False)
class CHELM(SinglePlane):
    """ELM with a correntropy-induced hinge loss. A reconstruction: the paper gives only its name.

    Minimises Σ 2σ²(1 − exp(−max(0, 1 − yf)²/2σ²)) + ridge ‖β‖².
    """

    # The two labels lie twice as far apart as a twin's targets, so the widths to try are doubled.
    sigma: Annotated[parameters.Sigma, Tuned(1.0, lenient=2.0)] = None

    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        return OneSided(Welsch(params.sigma)), OneSided(Welsch(params.sigma))
