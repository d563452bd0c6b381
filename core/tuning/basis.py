"""Choose the scaling, the layer and the ridge, by the leave-one-out error of a least-squares fit.

One eigendecomposition of HᵀH gives that error exactly for every ridge, so a candidate costs less than one
robust fit.
"""

from dataclasses import dataclass, replace

import numpy as np

from core import layers, resources
from core.arrays import Floats, Ints
from core.layers import Layer, LayerName
from core.scaling import Scaler, ScalingName, fit_scaler

_RIDGES = np.logspace(-4, 2, 13)
_SCALER_ROWS = 20_000
_SEARCH_ROWS = 2000
_SEARCH_NODES = 150


@dataclass(frozen=True)
class Basis:
    """A field that is None is still open, or does not apply to the layer."""

    layer: LayerName | None
    scaling: ScalingName | None
    nodes: int | None
    gain: float | None
    gamma: float | None
    ridge: float | None

    def build(self, rows: Floats, seed: int) -> tuple[Scaler, Layer]:
        rng = np.random.default_rng(seed)
        sample = rows[rng.permutation(len(rows))[: max(_SCALER_ROWS, self.nodes or 0)]]
        scaler = fit_scaler(self.scaling or "none", sample)
        return scaler, self.make_layer(scaler(sample), rng)

    def make_layer(self, scaled: Floats, rng: np.random.Generator) -> Layer:
        match self:
            case Basis(layer="sigmoid", nodes=int(nodes), gain=float(gain)):
                return layers.sigmoid(scaled, nodes, gain, rng)
            case Basis(layer="sparse", nodes=int(nodes), gain=float(gain)):
                return layers.sparse(scaled, nodes, gain, rng)
            case Basis(layer="rbf", nodes=int(nodes), gamma=float(gamma)):
                return layers.rbf(scaled, nodes, gamma, rng)
        return layers.linear(scaled)


def default_nodes(rows: int) -> int:
    return int(np.clip(8 * np.sqrt(rows), 200, 2000))


def choose_basis(
    given: Basis, allowed: tuple[LayerName, ...], rows: Floats, labels: Ints, weights: Floats, seed: int
) -> Basis:
    """Fill in whatever `given` leaves open."""
    nodes = given.nodes or default_nodes(len(rows))
    sample = np.random.default_rng(seed).permutation(len(rows))[:_SEARCH_ROWS]
    rows, labels, weights = rows[sample], labels[sample], weights[sample]
    names: list[ScalingName] = [given.scaling] if given.scaling else ["robust", "standard"]
    scaled = {name: fit_scaler(name, rows)(rows) for name in names}
    candidates = [
        (candidate, scaled[name])
        for name in names
        for candidate in _candidates(replace(given, scaling=name, nodes=nodes), allowed, scaled[name])
    ]
    if len(candidates) == 1 and given.ridge:
        return candidates[0][0]
    ridges = np.array([given.ridge]) if given.ridge else _RIDGES

    def score(pair: tuple[Basis, Floats]) -> tuple[float, Basis]:
        candidate, inputs = pair
        hidden = replace(candidate, nodes=min(nodes, _SEARCH_NODES)).make_layer(
            inputs, np.random.default_rng(seed)
        )(inputs)
        errors = _leave_one_out(hidden, labels, weights, ridges)
        return errors.min(), replace(candidate, ridge=float(ridges[errors.argmin()]))

    return min(resources.spread(score, candidates), key=lambda scored: scored[0])[1]


def _candidates(given: Basis, allowed: tuple[LayerName, ...], scaled: Floats) -> list[Basis]:
    unit = 1 / max(float(scaled.var(axis=0).sum()), 1e-12)
    found = []
    for layer in [given.layer] if given.layer else allowed:
        bare = replace(given, layer=layer, gain=None, gamma=None)
        if layer == "linear":
            found.append(replace(bare, nodes=None))
        elif layer == "rbf":
            gammas = [given.gamma] if given.gamma else [0.25 * unit, unit, 4 * unit]
            found += [replace(bare, gamma=gamma) for gamma in gammas]
        else:
            found += [replace(bare, gain=gain) for gain in ([given.gain] if given.gain else [2.0, 4.0])]
    return found


def _leave_one_out(hidden: Floats, labels: Ints, weights: Floats, ridges: Floats) -> Floats:
    roots = np.sqrt(weights)[:, None]
    targets = (labels[:, None] == np.unique(labels)) - 1.0
    hidden = hidden * roots
    spectrum, axes = np.linalg.eigh(hidden.T @ hidden)
    rotated = hidden @ axes
    shrinkage = 1 / (spectrum.clip(min=0) + ridges[:, None])
    leverage = (rotated * rotated) @ shrinkage.T
    projected = rotated.T @ (targets * roots)
    errors = np.empty(len(ridges))
    for index, shrink in enumerate(shrinkage):
        residuals = targets - rotated @ (shrink[:, None] * projected) / roots
        left_out = (targets - residuals / np.maximum(1 - leverage[:, index, None], 1e-9)).clip(-1, 0)
        errors[index] = weights @ ((left_out - targets) ** 2).sum(axis=1)
    return errors
