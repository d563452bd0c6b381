"""The twin classifiers. Each names a distance ρ and a loss ℓ for `core.objectives.objective.Objective`.

The source for all of them is "Distance Metric Optimization-Driven Neural Network Learning Framework for
Pattern Classification", which introduces CWTELM and FCWTELM and reviews the others. A docstring's first line
is the algorithm's summary in `/algorithms`.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

from core.estimators import parameters
from core.estimators.reweighted import ReweightedClassifier
from core.objectives.distances import Capped, Squared, power
from core.objectives.losses import Adaptive, Hinge, OneSided, Welsch
from core.objectives.penalty import Penalty
from core.tuning.candidates import Params


@dataclass(kw_only=True, repr=False, eq=False)
class Twin(ReweightedClassifier):
    C: parameters.Tradeoff = None


@dataclass(kw_only=True, repr=False, eq=False)
class CWTELM(Twin):
    """Capped L2,p distance and Welsch loss: far rows of any class stop counting.

    ρ(r) = min(|r|ᵖ, cap), ℓ(ξ) = 2σ²(1 − exp(−ξ²/2σ²)), ξ = max(0, 1 + f).
    """

    p: parameters.Exponent = None
    cap: parameters.Cap = None
    sigma: parameters.Sigma = None

    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        return Capped(power(params.p), params.cap), OneSided(Welsch(params.sigma))


class FCWTELM(CWTELM):
    """CWTELM with equality constraints, so that linear systems replace its quadratic programs.

    ρ(r) = min(|r|ᵖ, cap), ℓ(ξ) = 2σ²(1 − exp(−ξ²/2σ²)), ξ = 1 + f.
    """

    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        return super().penalties(params)[0], Welsch(params.sigma)


@dataclass(kw_only=True, repr=False, eq=False)
class RTELM(Twin):
    """Robust twin extreme learning machine: capped L1 distance and a capped adaptive loss.

    ρ(r) = min(|r|, cap), ℓ(ξ) = min((1 + θ)ξ²/(ξ + θ), loss_cap), ξ = max(0, 1 + f).
    """

    cap: parameters.Cap = None
    theta: parameters.Theta = None
    loss_cap: parameters.LossCap = None

    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        return Capped(power(1), params.cap), OneSided(Capped(Adaptive(params.theta), params.loss_cap))


class TELM(Twin):
    """Twin extreme learning machine: squared distance and hinge loss.

    ρ(r) = r², ℓ(ξ) = 2ξ, ξ = max(0, 1 + f).
    """

    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        return Squared(), Hinge(slope=2)


class LSTELM(Twin):
    """Least-squares twin extreme learning machine: one linear system for each class.

    ρ(r) = r², ℓ(ξ) = ξ², ξ = 1 + f.
    """

    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        return Squared(), Squared()


class TSVM(TELM):
    """Twin support vector machine: TELM's objective on the columns themselves or on a Gaussian kernel."""

    tuned_layers: ClassVar[Collection[str]] = ("rbf", "linear")


@dataclass(kw_only=True, repr=False, eq=False)
class CTSVM(Twin):
    """Capped L1-norm twin support vector machine.

    ρ(r) = min(|r|, cap), ℓ(ξ) = min(ξ, loss_cap), ξ = max(0, 1 + f).
    """

    cap: parameters.Cap = None
    loss_cap: parameters.LossCap = None

    tuned_layers = TSVM.tuned_layers

    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        return Capped(power(1), params.cap), Hinge(cap=params.loss_cap)


class L1TELM(Twin):
    """Twin extreme learning machine with an L1 distance. A reconstruction: the paper gives only its name.

    ρ(r) = |r|, ℓ(ξ) = ξ, ξ = max(0, 1 + f).
    """

    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        return power(1), Hinge()


@dataclass(kw_only=True, repr=False, eq=False)
class CL2pLSTELM(Twin):
    """LS-TELM with a capped L2,p distance. A reconstruction: the paper gives only its name.

    ρ(r) = min(|r|ᵖ, cap), ℓ(ξ) = ξ², ξ = 1 + f.
    """

    p: parameters.Exponent = None
    cap: parameters.Cap = None

    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        return Capped(power(params.p), params.cap), Squared()
