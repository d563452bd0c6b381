"""Fill in whatever the user left open of a basis: first the kind of nodes, then how many."""

from dataclasses import dataclass, replace

import numpy as np

from core import resources
from core.arrays import Floats, Ints
from core.layers.base import LayerName
from core.layers.scaling import ScalingName
from core.tuning import effort, least_squares
from core.tuning.basis import Basis, Workshop

_SCOUT_ROWS = 2000
_SCOUT_NODES = 100
_SIZING_ROWS = 40_000
_JUDGED_ROWS = 8000
_FULL_KERNEL_ROWS = 800
_GAMMAS = (0.3, 1.2)
"""In units of `Workshop.unit_gamma`."""
_GAINS = {"sigmoid": (1.5, 4.0), "sparse": (2.5, 8.0)}
_CROWDED = 0.45
"""A fit whose degrees of freedom pass this share of its nodes is given more."""
_WORTH_KEEPING, _WORTH_GOING_ON = 0.003, 0.025
"""How much more than fewer nodes the larger layer must explain, as a share."""


@dataclass(frozen=True)
class _Scored:
    basis: Basis
    verdict: least_squares.Verdict


class BasisSearch:
    """The first of `layers` is tried hardest. `stakes` is each row's weight in the error."""

    def __init__(
        self, workshop: Workshop, given: Basis, layers: list[LayerName], stakes: Floats, most_nodes: int
    ) -> None:
        self._workshop, self._given, self._layers = workshop, given, layers
        self._all_stakes, self._most_nodes = stakes, most_nodes
        self._scalings: list[ScalingName] = [given.scaling] if given.scaling else ["robust", "trimmed"]
        self._ridges = np.array([given.ridge]) if given.ridge else least_squares.RIDGES
        self._rows: Ints = workshop.shuffled[:_SCOUT_ROWS]
        self._stakes = stakes[self._rows]

    def run(self) -> Basis:
        given, rows = self._given, len(self._workshop.rows)
        if self._is_settled():
            return self._variants(self._layers[0], given.scaling, given.nodes)[0]

        is_large = rows > _SCOUT_ROWS
        kinds = [layer for layer in self._layers if layer not in ("linear", "greedy")]
        scouted = [self._scout(*kinds)] if kinds else []
        if is_large or given.layer == "greedy":
            self._judge_on_unseen_rows()
            nodes = given.nodes or min(2 * effort.LEAST_NODES, self._most_nodes)
            scouted = [self._enlarged(each.basis, nodes) for each in scouted]

        rivals = []
        if "linear" in self._layers:
            rivals += [self._variants("linear", scaling, None)[0] for scaling in self._scalings]
        if "greedy" in self._layers and (is_large or given.layer):
            rivals += self._variants("greedy", self._scalings[0], given.nodes or effort.greedy_nodes(rows))
        best = self._best(rivals, *map(self._sized, scouted))

        basis = replace(best.basis, ridge=best.verdict.ridge)
        if basis.layer in kinds:
            return replace(basis, nodes=given.nodes or max(basis.nodes or 0, effort.LEAST_NODES))
        return basis

    def _is_settled(self) -> bool:
        given = self._given
        width = {"linear": True, "greedy": True, "rbf": given.gamma}.get(given.layer or "", given.gain)
        return all((given.layer, given.scaling, given.ridge, width, given.nodes or given.layer == "linear"))

    def _scout(self, leader: LayerName, *others: LayerName) -> _Scored:
        """Try one thing at a time, with few nodes and few rows."""
        given, (rows, columns) = self._given, self._workshop.rows.shape
        nodes = min(given.nodes or _SCOUT_NODES, _SCOUT_NODES)
        best = self._best([each for name in self._scalings for each in self._variants(leader, name, nodes)])

        scaling = best.basis.scaling
        is_blunt = best.basis == self._variants(leader, scaling, nodes)[0]
        beyond = self._sharpened(best.basis, 1 / 3 if is_blunt else 3)
        best = self._best(beyond + [self._variants(layer, scaling, nodes)[0] for layer in others], best)

        # With few rows for each column, the columns' relevance would be learned from noise.
        if given.scaling or rows < 10 * columns:
            return best
        stretched = replace(best.basis, scaling="relevance")
        if stretched.gamma and not given.gamma:
            unit = self._workshop.unit_gamma
            stretched = replace(stretched, gamma=stretched.gamma * unit("relevance") / unit(scaling))
        return self._best([stretched], best)

    def _sized(self, best: _Scored) -> _Scored:
        """Multiply the nodes for as long as they are used and pay."""
        rows = len(self._workshop.rows)
        most = 0 if self._given.nodes else min(self._most_nodes, rows, max(rows // 2, _FULL_KERNEL_ROWS))
        while (nodes := best.basis.nodes) and nodes < most and best.verdict.freedom > _CROWDED:
            larger = self._enlarged(best.basis, min(nodes * (2 if nodes < 4 * _SCOUT_NODES else 3), most))
            gain = (best.verdict.error - larger.verdict.error) / max(1 - best.verdict.error, 0.05)
            best = larger if gain > _WORTH_KEEPING else best
            if gain < _WORTH_GOING_ON:
                break
        return best

    def _enlarged(self, basis: Basis, nodes: int) -> _Scored:
        """More nodes can afford sharper ones."""
        basis = replace(basis, nodes=nodes)
        return self._best([basis, *self._sharpened(basis, 2)])

    def _variants(self, layer: LayerName, scaling: ScalingName | None, nodes: int | None) -> list[Basis]:
        """The layer at each width to try first, bluntest first."""
        given = self._given
        bare = replace(given, layer=layer, scaling=scaling, nodes=nodes, gain=None, gamma=None)
        if layer == "rbf" and given.gamma:
            return [replace(bare, gamma=given.gamma)]
        if layer == "rbf":
            return [replace(bare, gamma=share * self._workshop.unit_gamma(scaling)) for share in _GAMMAS]
        if layer in _GAINS:
            return [replace(bare, gain=gain) for gain in ([given.gain] if given.gain else _GAINS[layer])]
        return [replace(bare, nodes=None) if layer == "linear" else bare]

    def _sharpened(self, basis: Basis, factor: float) -> list[Basis]:
        """Nothing, if the user holds the width."""
        if basis.gamma and not self._given.gamma:
            return [replace(basis, gamma=basis.gamma * factor)]
        if basis.gain and not self._given.gain:
            return [replace(basis, gain=basis.gain * factor**0.7)]
        return []

    def _judge_on_unseen_rows(self) -> None:
        self._rows = self._workshop.shuffled[: self._workshop.affordable_rows(_SIZING_ROWS)]
        unseen = self._workshop.unseen[self._rows]
        self._stakes = self._all_stakes[self._rows] * (unseen & (unseen.cumsum() <= _JUDGED_ROWS))

    def _best(self, candidates: list[Basis], *rivals: _Scored) -> _Scored:
        workshop, room = self._workshop, resources.budget() // 4
        scalers = {each.scaling: workshop.scaler(each.scaling) for each in candidates}

        def score(basis: Basis) -> _Scored:
            design = workshop.design(scalers[basis.scaling], workshop.layer(basis), self._rows, room)
            return _Scored(basis, least_squares.judge(design, self._stakes, self._ridges))

        return min([*rivals, *resources.spread(score, candidates)], key=lambda scored: scored.verdict.error)
