"""A twin classifier put together from parts that the user names."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from core.estimators import parameters
from core.estimators.twins import Twin
from core.objectives.distances import Capped, Squared, power
from core.objectives.losses import Adaptive, Hinge, OneSided, Welsch
from core.objectives.penalty import Penalty
from core.tuning.candidates import Params

Distance = Annotated[
    Literal["squared", "absolute", "power", "capped_squared", "capped_absolute", "capped_power"],
    Field(description="ρ(r): r², |r| or |r|ᵖ, or the lesser of that and cap."),
]
Loss = Annotated[
    Literal["squared", "hinge", "adaptive", "welsch", "capped_squared", "capped_hinge", "capped_adaptive"],
    Field(description="ℓ(ξ): ξ², |ξ|, the adaptive or the Welsch loss, or the lesser of that and loss_cap."),
]
Slack = Annotated[
    Literal["inequality", "equality"], Field(description="Whether ξ is max(0, 1 + f) or 1 + f.")
]


@dataclass(kw_only=True, repr=False, eq=False)
class TwinClassifier(Twin):
    """Any distance with any loss. Its defaults make CWTELM."""

    distance: Distance = "capped_power"
    loss: Loss = "welsch"
    slack: Slack = "inequality"
    p: parameters.Exponent = None
    cap: parameters.Cap = None
    sigma: parameters.Sigma = None
    theta: parameters.Theta = None
    loss_cap: parameters.LossCap = None

    def penalties(self, params: Params) -> tuple[Penalty, Penalty]:
        is_capped = self.distance.startswith("capped_")
        return Capped(power(params.p), params.cap) if is_capped else power(params.p), self._loss(params)

    def _settings(self, given: dict[str, Any], rows: int) -> list[Params]:
        p = {"squared": 2.0, "absolute": 1.0}.get(self.distance.removeprefix("capped_"), given["p"])
        settings = super()._settings(given | {"p": p}, rows)
        # Settings that differ only in a parameter that these penalties do not read are one.
        distinct: dict[str, Params] = {}
        for params in settings:
            distinct.setdefault(repr((self.penalties(params), params.C)), params)
        return list(distinct.values())

    def _loss(self, params: Params) -> Penalty:
        name = self.loss.removeprefix("capped_")
        if name == "hinge" and self.slack == "inequality":
            return Hinge() if name == self.loss else Hinge(cap=params.loss_cap)
        loss = {
            "squared": Squared(),
            "hinge": power(1),
            "adaptive": Adaptive(params.theta),
            "welsch": Welsch(params.sigma),
        }[name]
        if name != self.loss:
            loss = Capped(loss, params.loss_cap)
        return OneSided(loss) if self.slack == "inequality" else loss
