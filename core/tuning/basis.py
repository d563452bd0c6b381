"""A basis is the scaling, the layer and the ridge. A workshop builds them for one set of training rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from core import resources
from core.arrays import Floats, Ints, Mask
from core.errors import DataError
from core.evaluation.splitters import held_out_folds
from core.layers import base as layers
from core.layers import greedy, scaling
from core.layers.base import Gaussian, Layer, LayerName
from core.layers.hidden import Design, Precision
from core.layers.outliers import is_typical
from core.layers.scaling import Scaler, ScalingName
from core.tuning import least_squares

_CALIBRATION_ROWS = 1000
_TRIAL_ROWS = 100_000
_SCALER_ROWS = 4000
_PILOT_NODES = 100
_PILOT_WIDTH = 0.7
_RELEVANCE_POWER = 0.4
"""Of the mean squared slope. Below ½, so that a pilot's mistakes are not taken at full value."""
_GREEDY_ROWS = 30_000


@dataclass(frozen=True)
class Basis:
    """A field that is None is still open, or does not apply to the layer."""

    layer: LayerName | None
    scaling: ScalingName | None
    nodes: int | None
    gain: float | None
    gamma: float | None
    ridge: float | None


class Workshop:
    """What it builds depends on the rows, the seed and the basis alone, never on what was tried before."""

    def __init__(self, rows: Floats, labels: Ints, weights: Floats, seed: int) -> None:
        self.rows, self.labels, self.weights, self.seed = rows, labels, weights, seed
        self.shuffled: Ints = np.random.default_rng(seed).permutation(len(rows))
        self._scalers: dict[ScalingName | None, Scaler] = {}
        self._grown: dict[tuple[ScalingName | None, int], Layer] = {}

    @cached_property
    def unseen(self) -> Mask:
        """The first fold. A greedy layer is grown without it, so that it can judge and calibrate one."""
        return self._folds[0]

    def folds(self, basis: Basis) -> list[Mask]:
        """The rows to hold out, in turn, for calibration."""
        return [self.unseen] if basis.layer == "greedy" else self._folds

    def trial_rows(self) -> Ints | slice:
        """The rows on which settings are tried: all of them or, of a huge set, a sample with every class."""
        if len(self.rows) <= 2 * _TRIAL_ROWS:
            return slice(None)
        seen = np.flatnonzero(~np.any(self._folds, axis=0))
        one_of_each = seen[np.unique(self.labels[seen], return_index=True)[1]]
        return np.union1d(self.shuffled[:_TRIAL_ROWS], one_of_each)

    def affordable_rows(self, wanted: int, nodes: int = 0) -> int:
        """As many as leave room for a few arrays with a cell for each column, class or node."""
        breadth = max(self.rows.shape[1], int(self.labels.max()) + 1, nodes)
        return min(wanted, max(resources.budget() // (100 * breadth), 1000))

    def scaler(self, name: ScalingName | None) -> Scaler:
        if name not in self._scalers:
            self._scalers[name] = self._fit_scaler(name)
        return self._scalers[name]

    def unit_gamma(self, name: ScalingName | None) -> float:
        """The γ under which two typical rows have a kernel of about e⁻²."""
        return 1 / max(float(self.scaler(name)(self._typical).var(axis=0).sum()), 1e-12)

    def layer(self, basis: Basis) -> Layer:
        scaler, rng = self.scaler(basis.scaling), np.random.default_rng(self.seed)
        match basis:
            case Basis(layer="sigmoid", nodes=int(nodes), gain=float(gain)):
                return layers.sigmoid(self.rows.shape[1], nodes, gain, rng)
            case Basis(layer="sparse", nodes=int(nodes), gain=float(gain)):
                return layers.sparse(scaler(self._typical), nodes, gain, rng)
            case Basis(layer="rbf", nodes=int(nodes), gamma=float(gamma)):
                return layers.rbf(scaler(self.rows[self._typical_first[:nodes]]), gamma)
            case Basis(layer="greedy", nodes=int(nodes)):
                if (basis.scaling, nodes) not in self._grown:
                    count = self.affordable_rows(_GREEDY_ROWS, nodes)
                    seen = self.shuffled[~self.unseen[self.shuffled]][:count]
                    examples = scaler(self.rows[seen]), self.labels[seen], self.weights[seen]
                    self._grown[basis.scaling, nodes] = greedy.grow(*examples, nodes, rng)
                return self._grown[basis.scaling, nodes]
        return layers.linear(self.rows.shape[1])

    def design(
        self, scaler: Scaler, layer: Layer, rows: Ints | slice, room: int, precision: Precision = "single"
    ) -> Design:
        return Design(self.rows[rows], self.labels[rows], self.weights[rows], scaler, layer, room, precision)

    @cached_property
    def _folds(self) -> list[Mask]:
        if folds := held_out_folds(self.labels, _CALIBRATION_ROWS, self.seed):
            return folds
        raise DataError("Every class has a single row, which is too few to learn from.")

    @cached_property
    def _sample(self) -> Floats:
        return self.rows[self.shuffled[:_SCALER_ROWS]]

    @cached_property
    def _is_typical(self) -> Mask:
        return is_typical(self._sample)

    @cached_property
    def _typical(self) -> Floats:
        return self._sample[self._is_typical]

    @cached_property
    def _typical_first(self) -> Ints:
        """A landmark at an outlying row would serve that row alone."""
        sampled, rest = np.split(self.shuffled, [_SCALER_ROWS])
        return np.concatenate([sampled[self._is_typical], rest, sampled[~self._is_typical]])

    def _fit_scaler(self, name: ScalingName | None) -> Scaler:
        match name:
            case "robust":
                return scaling.robust(self._sample, self._typical)
            case "relevance":
                return self._by_relevance(self.scaler("robust"))
            case "trimmed":
                return scaling.standard(self._sample, self._typical)
            case "standard":
                return scaling.standard(self._sample)
        return scaling.identity(self.rows)

    def _by_relevance(self, scaler: Scaler) -> Scaler:
        """Stretch each column by how steeply a pilot model depends on it. More rows afford a second pilot."""
        rows = self.shuffled[: 2 * _SCALER_ROWS]
        stretch = np.ones(self.rows.shape[1])
        for nodes in [_PILOT_NODES] if len(rows) < _SCALER_ROWS / 2 else [2 * _PILOT_NODES, 4 * _PILOT_NODES]:
            typical = scaler(self._typical[:1000])
            gamma = _PILOT_WIDTH / max(float(typical.var(axis=0).sum()), 1e-12)
            layer = layers.rbf(typical[:nodes], gamma)
            design = self.design(scaler, layer, rows, resources.budget() // 4)
            planes = layer.unmixed(least_squares.judge(design, design.weights).planes)
            steepness = Gaussian(typical[:nodes], gamma).mean_square_slopes(planes, typical) * stretch**2
            stretch = (steepness / max(steepness.mean(), 1e-300)).clip(min=1e-6) ** _RELEVANCE_POWER
            scaler = replace(scaler, reach=scaling.CLIP * stretch)
        return scaler
