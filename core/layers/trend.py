"""A ridge logistic regression, from which the trees of several classes start.

Their questions serve all classes at once, so few are spent on a rare class, or on a steady slope.
"""

import numpy as np

from core import resources
from core.arrays import Floats, Mask
from core.layers.forest import Trend, log_loss, probabilities_of

_RIDGES = (1000.0, 200.0, 40.0, 8.0)
"""On standardised columns, in units of curvature. Each starts from the fit of the one before."""
_STEPS = 15
"""The trees mend what is left."""
_TAIL, _SAMPLE_ROWS = 0.005, 4000
"""This share of a column's values is clipped at each end, so that no outlier tilts the fit."""
_LEAST_DEVIATION = 0.2
"""Of a column that spans 1. By its own deviation, a rare flag would be far larger than any other column."""
_RANGE = 1e100
"""Values and spans are held within this and its inverse, so that no slope overflows."""


def fit_trends(
    rows: Floats, truth: Floats, weights: Floats, start: Floats, trains: list[Mask], first_test: Mask
) -> list[Trend]:
    """One for each set of training rows. `truth` has a row for each class, as `start` has a logit."""
    sample = rows[:: len(rows) // _SAMPLE_ROWS + 1]
    low, high = np.quantile(sample, [_TAIL, 1 - _TAIL], axis=0, method="nearest").clip(-_RANGE, _RANGE)
    spans = (high - low).clip(min=1 / _RANGE)
    unit = (rows.clip(low, high) - low) / spans
    means, deviations = unit.mean(axis=0), unit.std(axis=0).clip(min=_LEAST_DEVIATION)
    regression = _Regression(((unit - means) / deviations).astype(np.float32), truth, weights, start)
    ridge = regression.best_ridge(trains[0], first_test)
    return [
        Trend(low, high, low + spans * means, each[:, :-1] / (spans * deviations), each[:, -1].copy())
        for each in resources.spread(lambda train: regression.fit(train, ridge), trains)
    ]


class _Regression:
    """Its coefficients have a row for each class, with the constant's last."""

    def __init__(self, inputs: Floats, truth: Floats, weights: Floats, start: Floats) -> None:
        self._inputs, self._truth = np.pad(inputs, ((0, 0), (0, 1)), constant_values=1), truth
        self._weights, self._start = (weights / weights.mean()).astype(np.float32), start.astype(np.float32)

    def best_ridge(self, train: Mask, test: Mask) -> float:
        best, least, guess = _RIDGES[0], np.inf, None
        for ridge in _RIDGES:
            guess = self.fit(train, ridge, guess)
            if (loss := self._loss(guess, self._weights * test)[0]) >= least:
                break
            best, least = ridge, loss
        return best

    def fit(self, train: Mask, ridge: float, guess: Floats | None = None) -> Floats:
        # A process that only scores imports this module, and must not pay for the optimiser.
        from scipy.optimize import minimize

        shape, weights = (len(self._truth), self._inputs.shape[1]), self._weights * train
        ridges = ridge * (np.arange(shape[1]) < shape[1] - 1)
        # Each class's steps are scaled by its curvature, which is far less for a rare one.
        sizes = self._truth @ weights
        steps = ((sizes * (1 - sizes / weights.sum()))[:, None] + ridges + 1) ** -0.5

        def penalised(flat: Floats) -> tuple[float, Floats]:
            coefficients = flat.reshape(shape) * steps
            loss, errors = self._loss(coefficients, weights)
            gradient = errors @ self._inputs + ridges * coefficients
            return loss + (ridges * coefficients**2).sum() / 2, (gradient * steps).ravel()

        first = np.zeros(shape) if guess is None else guess / steps
        best = minimize(
            penalised, first.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS, "ftol": 1e-4}
        )
        coefficients: Floats = best.x.reshape(shape) * steps
        return coefficients

    def _loss(self, coefficients: Floats, weights: Floats) -> tuple[float, Floats]:
        probabilities = probabilities_of(
            coefficients.astype(np.float32) @ self._inputs.T + self._start[:, None]
        )
        return log_loss(probabilities, self._truth, weights), (probabilities - self._truth) * weights
