"""What every solver returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats


@dataclass(frozen=True)
class Descent:
    """One plane, and its objective at the start and after each step."""

    plane: Floats
    path: list[float]
    converged: bool
    used_osqp: bool = False
    """Whether a step came from the multipliers of a dual."""

    def then(self, later: "Descent") -> "Descent":
        return Descent(later.plane, self.path + later.path[1:], later.converged)


@dataclass(frozen=True)
class Solution:
    descents: Sequence[Descent]
    solver: str

    @property
    def planes(self) -> Floats:
        return np.array([descent.plane for descent in self.descents])

    @property
    def converged(self) -> bool:
        return all(descent.converged for descent in self.descents)

    @property
    def path(self) -> Floats:
        """The sum of the planes' objectives, where a plane that has finished keeps its last value."""
        paths = [descent.path for descent in self.descents]
        steps = max(map(len, paths))
        total: Floats = np.sum([path + path[-1:] * (steps - len(path)) for path in paths], axis=0)
        return total
