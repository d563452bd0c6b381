"""The mean and covariance of h(x) in each class, and in any union of classes."""

import numpy as np

from core.arrays import Floats
from core.layers.hidden import Design


class ClassMoments:
    """Class weights scale `gram` alone: the moments are those of the rows as they are."""

    def __init__(self, design: Design, classes: int) -> None:
        members = [(design.labels == label) & (design.weights > 0) for label in range(classes)]
        self._counts = np.array([member.sum() for member in members])
        self._weights = [design.weights[member][0] for member in members]
        self.means = np.array([design.combine(member / member.sum()) for member in members])
        self.means[:, -1] = 1
        self._scatters = [
            design.gram(member.astype(float), precise=True, centre=mean)
            for member, mean in zip(members, self.means, strict=True)
        ]
        self._scatter_sum = sum(self._scatters[1:], start=self._scatters[0])

    def gram(self, label: int) -> Floats:
        """AᵀA over the class's rows."""
        mean = self.means[label]
        gram: Floats = self._weights[label] * (
            self._scatters[label] + np.outer(self._counts[label] * mean, mean)
        )
        return gram

    def of(self, label: int) -> tuple[Floats, Floats]:
        return self.means[label], self._scatters[label] / max(self._counts[label] - 1, 1)

    def outside(self, first: int, second: int) -> tuple[Floats, Floats]:
        """The moments of the rows in neither class."""
        counts = self._counts.copy()
        counts[[first, second]] = 0
        mean = counts @ self.means / counts.sum()
        offsets = (self.means - mean) * np.sqrt(counts)[:, None]
        scatter = offsets.T @ offsets + self._scatter_sum - self._scatters[first] - self._scatters[second]
        return mean, scatter / max(counts.sum() - 1, 1)
