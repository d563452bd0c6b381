"""Fill in whatever the user left open of a layer configuration: first the kind of nodes, then how many."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from core import resources
from core.arrays import Floats, Ints
from core.evaluation.splitters import Split
from core.layers import least_squares
from core.layers.base import LayerConfig
from core.layers.catalogue import COMBINED, LAYERS, LEADING_LAYER, WITH_TREES
from core.layers.factory import LayerFactory
from core.layers.scaling import ScalingName
from core.tuning import effort

_SCREENING_ROWS = 2000
_SCREENING_NODES = 100
"""Kinds of layer are compared at this size, where a candidate costs milliseconds."""
_SIZING_ROWS = 40_000
"""Over a dozen for each node of the widest layer that the search may choose."""
_TESTED_ROWS = 8000
"""Enough to rank layers, and each costs more than a row of the Gram matrix does."""
_FULL_KERNEL_ROWS = 800
"""Up to this many rows, a node for every row is cheap. Past it, the limit is a node for every second row."""
_ROWS_PER_COLUMN = 10
"""With fewer, the columns' relevance would be learned from noise."""
_CROWDED = 0.45
"""A fit whose degrees of freedom pass this share of its nodes is short of nodes more than of rows."""
_WORTH_KEEPING, _WORTH_GOING_ON = 0.003, 0.025
"""The share that a larger layer must explain beyond a smaller. Gains shrink several times with each step."""


@dataclass(frozen=True)
class _Candidate:
    layer: str
    scaling: ScalingName
    nodes: int | None
    sharpness: float = 1.0

    def sharpened(self, factor: float) -> "_Candidate":
        return replace(self, sharpness=self.sharpness * factor)


class LayerSearch:
    """Chooses among `layers` by the held-out error of a least-squares fit, weighted by `metric_weights`."""

    def __init__(
        self,
        factory: LayerFactory,
        given: LayerConfig,
        layers: list[str],
        metric_weights: Floats,
        most_nodes: int,
    ) -> None:
        self._factory, self._data, self._given = factory, factory.data, given
        # Trees are added last, to the layer that does best without them.
        self._adds_trees = len(layers) > 1 and not WITH_TREES.isdisjoint(layers)
        self._layers = [each for each in layers if not (self._adds_trees and each in WITH_TREES)]
        if self._adds_trees and len(self._data.splits) > 1:
            # A rare class needs several splits, and a layer that learns from the labels leaves only one.
            self._layers = [each for each in self._layers if not LAYERS[each].learns_from_labels]
        if self._adds_trees:
            most_nodes = min(most_nodes, effort.most_nodes_beside_trees(len(self._data.supervision.classes)))
        self._metric_weights, self._most_nodes = metric_weights, most_nodes
        self._scalings: list[ScalingName] = [given.scaling] if given.scaling else ["robust", "trimmed"]
        self._ridges = np.array([given.ridge]) if given.ridge else least_squares.RIDGES

    def run(self) -> LayerConfig:
        given = self._given
        if given.layer and (settled := self._settled(given.layer)):
            return settled

        random = [layer for layer in self._layers if LAYERS[layer].is_random]
        screened = [self._screen(*sorted(random, key=lambda layer: layer != LEADING_LAYER))] if random else []
        learns = any(LAYERS[layer].learns_from_labels for layer in self._layers)
        if learns or len(self._data.rows) > _SCREENING_ROWS:
            self._test_on_first_split()
            nodes = given.nodes or min(2 * effort.LEAST_NODES, self._most_nodes)
            screened = [self._enlarged(each, nodes) for each in screened]
        elif not screened:
            self._test_on_sample()

        # A layer that learns costs too much to fit under each scaling.
        others = [
            _Candidate(layer, scaling, given.nodes)
            for layer in self._layers
            if layer not in random
            for scaling in self._scalings[: 1 if LAYERS[layer].learns_from_labels else None]
        ]
        best = self._best(*map(self._grown, screened), *others)
        config = replace(self._config(best), ridge=self._score(best).ridge)
        if self._adds_trees:
            config = replace(config, layer=COMBINED.get(best.layer, best.layer))
        if LAYERS[best.layer].is_random:
            return replace(config, nodes=given.nodes or max(config.nodes or 0, effort.LEAST_NODES))
        return config

    def _settled(self, layer: str) -> LayerConfig | None:
        """The configuration, if the user has given all that this layer reads."""
        given = self._given
        if not (given.scaling and given.ridge and (given.nodes or not LAYERS[layer].is_random)):
            return None
        config = self._factory.configure(given)
        return config if config == self._factory.configure(given, sharpness=2) else None

    def _screen(self, leader: str, *others: str) -> _Candidate:
        """Vary one thing at a time, with few nodes and rows. Sharpness moves by 3 or 4 times a step."""
        self._test_on_sample()
        nodes = min(self._given.nodes or _SCREENING_NODES, _SCREENING_NODES)
        best = self._best(
            *(
                _Candidate(leader, scaling, nodes, sharpness)
                for scaling in self._scalings
                for sharpness in (1, 4)
            )
        )
        farther = best.sharpened(1 / 3 if best.sharpness == 1 else 3)
        best = self._best(best, farther, *(_Candidate(layer, best.scaling, nodes) for layer in others))

        rows, columns = self._data.rows.shape
        if self._given.scaling or rows < _ROWS_PER_COLUMN * columns:
            return best
        return self._best(best, replace(best, scaling="relevance"))

    def _grown(self, best: _Candidate) -> _Candidate:
        """Multiply the nodes for as long as they are used and pay."""
        rows = len(self._data.rows)
        most = 0 if self._given.nodes else min(self._most_nodes, rows, max(rows // 2, _FULL_KERNEL_ROWS))
        while (nodes := best.nodes) and nodes < most and self._score(best).freedom > _CROWDED:
            # Wide layers cost most to try, so fewer sizes of them are.
            larger = self._enlarged(best, min(nodes * (2 if nodes < 4 * _SCREENING_NODES else 3), most))
            error = self._score(best).error
            gain = (error - self._score(larger).error) / max(1 - error, 0.05)
            best = larger if gain > _WORTH_KEEPING else best
            if gain < _WORTH_GOING_ON:
                break
        return best

    def _enlarged(self, candidate: _Candidate, nodes: int) -> _Candidate:
        """More nodes can afford sharper ones."""
        candidate = replace(candidate, nodes=nodes)
        return self._best(candidate, candidate.sharpened(2))

    def _test_on_sample(self) -> None:
        rows = self._data.shuffled[:_SCREENING_ROWS]
        self._test_on(rows, self._data.supervision.take(rows).splits_for_least_squares(self._data.seed))

    def _test_on_first_split(self) -> None:
        """No layer has seen the labels of its test rows, so they are fair to all."""
        rows, first = self._data.shuffled[: self._data.affordable_rows(_SIZING_ROWS)], self._data.splits[0]
        test = first.test[rows] & (first.test[rows].cumsum() <= _TESTED_ROWS)
        train = first.train[rows]
        if (
            is_independent := self._data.supervision.splitter.take(rows).independent_rows(len(rows))
        ) is not None:
            train, test = train | is_independent, test & is_independent
        self._test_on(rows, [Split(train, test)])

    def _test_on(self, rows: Ints, splits: list[Split]) -> None:
        self._rows, self._splits = rows, splits
        self._scores: dict[LayerConfig, least_squares.RidgeScore] = {}

    def _config(self, candidate: _Candidate) -> LayerConfig:
        given = replace(self._given, layer=candidate.layer, scaling=candidate.scaling, nodes=candidate.nodes)
        return self._factory.configure(given, candidate.sharpness)

    def _best(self, *candidates: _Candidate) -> _Candidate:
        """The first of those with the least error."""
        self._measure(map(self._config, candidates))
        return min(candidates, key=lambda candidate: self._score(candidate).error)

    def _score(self, candidate: _Candidate) -> least_squares.RidgeScore:
        return self._scores[self._config(candidate)]

    def _measure(self, configs: Iterable[LayerConfig]) -> None:
        def score(config: LayerConfig) -> least_squares.RidgeScore:
            layer, cache_bytes = self._factory.layer(config), resources.budget() // 4
            hidden = self._factory.hidden_matrix(config.scaling, layer, cache_bytes, "single", self._rows)
            weights = self._metric_weights[self._rows]
            return least_squares.best_ridge(hidden, self._splits, weights, self._ridges)

        fresh = [config for config in dict.fromkeys(configs) if config not in self._scores]
        for config in fresh:
            LAYERS[config.layer or ""].prepare(self._data)
        self._scores |= zip(fresh, resources.spread(score, fresh), strict=True)
