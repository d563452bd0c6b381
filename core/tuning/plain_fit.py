"""The result of a fit with every parameter given: what the tuner compares and the calibrator builds on."""

from dataclasses import dataclass

from core.layers.base import Layer
from core.layers.scaling import Scaler
from core.models.rules import DecisionRule
from core.models.scorer import Scorer
from core.solvers.solution import Solution


@dataclass(frozen=True)
class PlainFit:
    scaler: Scaler
    layer: Layer
    solution: Solution
    decision_rule: DecisionRule

    def scorer(self, split: int | None = None) -> Scorer:
        """With the trees of that split alone, if one is named."""
        planes, trees = self.layer.unmixed(self.solution.planes), self.layer.trees
        forest = None if trees is None else trees.forest if split is None else trees.by_split[split]
        return Scorer(self.scaler, self.layer.nodes, planes, self.decision_rule, forest)
