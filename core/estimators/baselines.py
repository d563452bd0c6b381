"""The CWTELM paper's single-plane baselines, with labels y = ±1."""

from dataclasses import dataclass

import numpy as np

from core.estimators import parameters
from core.estimators.reweighted import ReweightedClassifier
from core.models.rules import Readout, Separators
from core.objectives.distances import Penalty, Squared
from core.objectives.losses import OneSided, Welsch
from core.objectives.objective import Objective
from core.tuning.shapes import Shape


class SinglePlane(ReweightedClassifier):
    """One plane for two classes, and one for each class when there are more."""

    def _objective(self, shape: Shape) -> Objective:
        owners = np.arange(len(self.classes_)) if len(self.classes_) > 2 else np.array([1])
        return Objective(*self.penalties(shape), owners, np.ones(len(owners)), shape.ridge, target=1)

    def _readout(self, shape: Shape) -> Readout:
        return Separators()


class ELM(SinglePlane):
    """Extreme learning machine: ridge regression on the labels.

    Minimises Σ(y − f)² + ridge ‖β‖².
    """

    def penalties(self, shape: Shape) -> tuple[Penalty, Penalty]:
        return Squared(), Squared()


@dataclass(kw_only=True, repr=False, eq=False)
class CHELM(SinglePlane):
    """ELM with a correntropy-induced hinge loss. A reconstruction: the paper gives only its name.

    Minimises Σ 2σ²(1 − exp(−max(0, 1 − yf)²/2σ²)) + ridge ‖β‖².
    """

    sigma: parameters.Sigma = None

    margin_width = 2

    def penalties(self, shape: Shape) -> tuple[Penalty, Penalty]:
        return OneSided(Welsch(shape.sigma)), OneSided(Welsch(shape.sigma))
