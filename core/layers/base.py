"""What a layer is. Nothing outside a layer's own file depends on its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from core.arrays import Floats, Ints
from core.graph import Graph
from core.layers.cross_fitting import CrossFitted
from core.layers.forest import probabilities_of
from core.layers.scaling import Scaler, ScalingName
from core.layers.training_rows import TrainingRows


@dataclass(frozen=True)
class LayerConfig:
    """The parameters that settle h(x) and its ridge. None is for one still open, or that does not apply."""

    layer: str | None = None
    scaling: ScalingName | None = None
    nodes: int | None = None
    gain: float | None = None
    gamma: float | None = None
    ridge: float | None = None


class Nodes(ABC):
    """The part of a layer that a model keeps: a frozen dataclass of numbers and float64 arrays."""

    is_bounded: ClassVar[bool] = False
    """Whether every activation lies within ±1, so that float32 can hold a large hidden matrix."""

    @abstractmethod
    def activate(self, rows: Floats) -> Floats:
        """One column for each node, from scaled rows and in their precision."""

    @abstractmethod
    def export(self, graph: Graph, rows: str) -> str:
        """`activate` as ONNX operators."""

    def rounding_errors(self, extents: Floats) -> Floats | None:
        """Each node's error in float32, in roundings, for rows within ±`extents`. None keeps to float64."""
        return None


@dataclass(frozen=True)
class Layer:
    """h(x) = [mixing · nodes(x), any trees' probabilities, 1], where `mixing` is a number or a matrix."""

    nodes: Nodes
    width: int
    """The length of h(x), the constant included."""
    mixing: float | Floats = 1.0
    trees: CrossFitted | None = None

    def __call__(self, rows: Floats, block: slice = slice(None)) -> Floats:
        """Of the scaled training rows in `block`. The trees answer for them as if they were new."""
        hidden, end = np.empty((len(rows), self.width), rows.dtype), self._nodes_end
        if isinstance(self.mixing, np.ndarray):
            mixing = self.mixing.astype(rows.dtype, copy=False)
            np.matmul(self.nodes.activate(rows), mixing.T, out=hidden[:, :end])
        else:
            np.multiply(self.nodes.activate(rows), self.mixing, out=hidden[:, :end])
        if self.trees:
            hidden[:, end:-1] = probabilities_of(self.trees.held_out[:, block]).T
        hidden[:, -1] = 1
        return hidden

    def take(self, rows: Ints) -> "Layer":
        """For these of the training rows."""
        return replace(self, trees=self.trees.take(rows)) if self.trees else self

    def unmixed(self, planes: Floats) -> Floats:
        """The same planes over the bare nodes, so that a prediction need not mix."""
        end = self._nodes_end
        return np.column_stack([np.dot(planes[:, :end], self.mixing), planes[:, end:]])

    @property
    def _nodes_end(self) -> int:
        return self.width - 1 - (len(self.trees.held_out) if self.trees else 0)


class LayerKind(ABC):
    """One value of the parameter `layer`: how it is fitted, and how the search should treat it."""

    stores: type[Nodes]
    is_random: bool = True
    """Whether a few nodes foretell how many would do. The search tries such a layer small, then grows it."""
    learns_from_labels: bool = False
    """Such a layer must fit on `data.splits[0].train` alone. The test rows then rank and calibrate it."""

    @abstractmethod
    def configure(
        self, given: LayerConfig, sharpness: float, data: TrainingRows, scaler: Scaler
    ) -> LayerConfig:
        """Fill in what the layer needs and `given` leaves open, and clear what it does not read.

        The search moves `sharpness` up and down from 1, which should give a smooth model.
        """

    @abstractmethod
    def fit(self, config: LayerConfig, data: TrainingRows, scaler: Scaler, rng: np.random.Generator) -> Layer:
        """From a configuration that `configure` would leave as it is."""

    def prepare(self, data: TrainingRows) -> None:  # noqa: B027 - most layers share nothing
        """Make what its configurations share, before several are fitted side by side."""

    def suits(self, rows: int, columns: int) -> bool:
        """Whether to try it when the user names no layer."""
        return True

    def node_count(self, nodes: int, rows: int, columns: int) -> int:
        """How many it has when asked for `nodes`."""
        return nodes
