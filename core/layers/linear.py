"""The linear layer: the scaled row itself."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Floats
from core.graph import Graph
from core.layers.base import Layer, LayerConfig, LayerKind, Nodes
from core.layers.scaling import Scaler
from core.layers.training_rows import TrainingRows

_MOST_COLUMNS = 1000
"""Past this, it is wider than the other layers usually grow, and is tried only if it is asked for."""


@dataclass(frozen=True)
class IdentityNodes(Nodes):
    def activate(self, rows: Floats) -> Floats:
        return rows

    def export(self, graph: Graph, rows: str) -> str:
        return rows


class Linear(LayerKind):
    stores: type[Nodes] = IdentityNodes
    is_random = False

    def configure(
        self, given: LayerConfig, sharpness: float, data: TrainingRows, scaler: Scaler
    ) -> LayerConfig:
        return replace(given, nodes=None, gain=None, gamma=None)

    def fit(self, config: LayerConfig, data: TrainingRows, scaler: Scaler, rng: np.random.Generator) -> Layer:
        return Layer(IdentityNodes(), data.rows.shape[1] + 1)

    def suits(self, rows: int, columns: int) -> bool:
        return columns <= _MOST_COLUMNS

    def node_count(self, nodes: int, rows: int, columns: int) -> int:
        return columns
