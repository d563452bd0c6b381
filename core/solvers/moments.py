"""The mean and covariance of h(x) in each class, and in any union of classes."""

import numpy as np

from core.arrays import Floats
from core.layers.hidden import HiddenMatrix


class ClassMoments:
    """Weighted. A covariance has Bessel's correction by the count of rows, so the weights' unit is free."""

    def __init__(self, hidden: HiddenMatrix) -> None:
        members = [(hidden.labels == label) * hidden.weights for label in range(len(hidden.classes))]
        self._counts, self._sizes = np.count_nonzero(members, axis=1), np.sum(members, axis=1)
        self.means = np.array([hidden.combine(weights / weights.sum()) for weights in members])
        self.means[:, -1] = 1
        self._scatters = [
            hidden.gram(weights, precise=True, centre=mean)
            for weights, mean in zip(members, self.means, strict=True)
        ]
        self._scatter_sum = sum(self._scatters[1:], start=self._scatters[0])

    def gram(self, label: int) -> Floats:
        """AᵀWA over the class's rows."""
        mean = self.means[label]
        gram: Floats = self._scatters[label] + np.outer(self._sizes[label] * mean, mean)
        return gram

    def of(self, label: int) -> tuple[Floats, Floats]:
        return self.means[label], _covariance(self._scatters[label], self._sizes[label], self._counts[label])

    def outside(self, first: int, second: int) -> tuple[Floats, Floats]:
        """The moments of the rows in neither class."""
        is_outside = np.isin(np.arange(len(self._sizes)), [first, second], invert=True)
        sizes = self._sizes * is_outside
        mean = sizes @ self.means / sizes.sum()
        offsets = (self.means - mean) * np.sqrt(sizes)[:, None]
        scatter = offsets.T @ offsets + self._scatter_sum - self._scatters[first] - self._scatters[second]
        return mean, _covariance(scatter, sizes.sum(), self._counts @ is_outside)


def _covariance(scatter: Floats, weight: float, rows: int) -> Floats:
    return scatter / (weight / rows * max(rows - 1, 1))
