"""Decision rules: from the planes' values on a row to a score for each class. The highest score wins."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats, Ints
from core.graph import Graph

_TIE_BREAK = 3.0
"""tanh of a lead is divided by this, which keeps it under half a vote."""


class DecisionRule(ABC):
    @abstractmethod
    def scores(self, values: Floats) -> Floats:
        """What the calibration turns into probabilities."""

    @abstractmethod
    def nearest(self, values: Floats) -> Floats:
        """The scores by which the papers decide."""

    @abstractmethod
    def export(self, graph: Graph, values: str, planes: int) -> tuple[str, str]:
        """`scores` and `nearest` as ONNX operators."""


@dataclass(frozen=True)
class TwinRule(DecisionRule):
    """One plane for each class, which passes through that class."""

    def scores(self, values: Floats) -> Floats:
        return values

    def nearest(self, values: Floats) -> Floats:
        return -np.abs(values)

    def export(self, graph: Graph, values: str, planes: int) -> tuple[str, str]:
        return values, graph("Neg", graph("Abs", values))


@dataclass(frozen=True)
class SignRule(DecisionRule):
    """One plane for each class, which is positive on that class. Two classes share the second one's."""

    def scores(self, values: Floats) -> Floats:
        return np.hstack([-values, values]) if values.shape[1] == 1 else values

    nearest = scores

    def export(self, graph: Graph, values: str, planes: int) -> tuple[str, str]:
        scores = graph("Concat", graph("Neg", values), values, axis=1) if planes == 1 else values
        return scores, scores


@dataclass(frozen=True)
class PairwiseRule(DecisionRule):
    """Two planes for each pair of classes, each of which passes through one class of the pair."""

    classes: int
    band: float

    @cached_property
    def pairs(self) -> Ints:
        """Each plane's own class and its opponent."""
        first, second = np.triu_indices(self.classes, 1)
        return np.column_stack([first, second, second, first]).reshape(-1, 2)

    def scores(self, values: Floats) -> Floats:
        """A class's narrowest lead over any other. It is positive only for a class that wins every pair."""
        narrowest: Floats = (values - values[:, self._twins])[:, self._by_class].min(axis=2)
        return narrowest

    def nearest(self, values: Floats) -> Floats:
        """Twin-KSVC's vote: for a class whose plane claims the row, and against both where neither does."""
        claims = values > self.band - 1
        unclaimed = ~(claims | claims[:, self._twins])
        votes = (claims.astype(float) - unclaimed)[:, self._by_class].sum(axis=2)
        settled: Floats = votes + np.tanh(self.scores(values)) / _TIE_BREAK
        return settled

    def export(self, graph: Graph, values: str, planes: int) -> tuple[str, str]:
        leads = graph("Sub", values, graph.columns(values, self._twins))
        scores = graph("ReduceMin", graph.columns(leads, self._by_class), [2], keepdims=0)
        claims = graph.as_double(graph("Greater", values, float(self.band - 1)))
        either = graph("Max", claims, graph.columns(claims, self._twins))
        ballots = graph("Sub", graph("Add", claims, either), 1.0)
        votes = graph("ReduceSum", graph.columns(ballots, self._by_class), [2], keepdims=0)
        return scores, graph("Add", votes, graph("Div", graph("Tanh", scores), _TIE_BREAK))

    @cached_property
    def _twins(self) -> Ints:
        """For each plane, the other one of its pair."""
        return np.arange(len(self.pairs)) ^ 1

    @cached_property
    def _by_class(self) -> Ints:
        """The planes that each class owns, one row a class."""
        return self.pairs[:, 0].argsort(kind="stable").reshape(self.classes, -1)
