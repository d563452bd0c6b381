"""Layers whose last nodes are the classes' probabilities by boosted trees.

Trees find sharp steps and ignore useless columns, where other nodes are smooth. Planes over both weigh the
two on each table.
"""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Floats
from core.graph import Graph
from core.layers.base import Layer, LayerConfig, LayerKind, Nodes
from core.layers.cross_fitting import cross_fit
from core.layers.linear import Linear
from core.layers.scaling import Scaler
from core.layers.training_rows import TrainingRows

_LEAST_ROWS = 1000
"""With fewer, smooth nodes nearly always do as well, in a tenth of the time."""


class WithTrees(LayerKind):
    """Another layer's nodes, and then the trees'."""

    def __init__(self, base: LayerKind) -> None:
        self.base, self.stores, self.is_random = base, base.stores, base.is_random
        self.learns_from_labels = base.learns_from_labels

    def configure(
        self, given: LayerConfig, sharpness: float, data: TrainingRows, scaler: Scaler
    ) -> LayerConfig:
        return self.base.configure(given, sharpness, data, scaler)

    def fit(self, config: LayerConfig, data: TrainingRows, scaler: Scaler, rng: np.random.Generator) -> Layer:
        layer, trees = self.base.fit(config, data, scaler, rng), data.once(cross_fit)
        return replace(layer, width=layer.width + len(trees.held_out), trees=trees)

    def prepare(self, data: TrainingRows) -> None:
        data.once(cross_fit)

    def suits(self, rows: int, columns: int) -> bool:
        return rows >= _LEAST_ROWS

    def node_count(self, nodes: int, rows: int, columns: int) -> int:
        return self.base.node_count(nodes, rows, columns)


@dataclass(frozen=True)
class NoNodes(Nodes):
    is_bounded = True

    def activate(self, rows: Floats) -> Floats:
        return rows[:, :0]

    def export(self, graph: Graph, rows: str) -> str:
        return graph.columns(rows, [])


class Empty(Linear):
    """The base of the layer that has only trees. Like the linear layer, it has nothing to configure."""

    stores = NoNodes

    def fit(self, config: LayerConfig, data: TrainingRows, scaler: Scaler, rng: np.random.Generator) -> Layer:
        return Layer(NoNodes(), 1)

    def node_count(self, nodes: int, rows: int, columns: int) -> int:
        return 0
