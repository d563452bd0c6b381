"""The settings of an objective, and the values to try for those that the user leaves unset."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from core.arrays import Floats


@dataclass(frozen=True)
class Shape:
    """Every algorithm's parameters together. Each reads only its own."""

    ridge: float
    C: float | list[float]
    p: float
    cap: float | list[float]
    sigma: float
    theta: float
    loss_cap: float
    eta: float | list[float]
    band: float

    @property
    def caps(self) -> float | Floats:
        return np.array(self.cap) if isinstance(self.cap, list) else self.cap


def candidate_shapes(given: dict[str, Any], margin_width: float) -> list[Shape]:
    """`given` has a key for each of the algorithm's parameters, and None where the user set no value."""
    held = {each.name: given[each.name] for each in fields(Shape) if given.get(each.name) is not None}
    # An algorithm with a cap and no p has the distance |r|.
    p = held.get("p", 2.0 if "p" in given else 1.0)
    usual = {"C": 1.0, "p": p, "cap": 0.77**p, "sigma": 0.5 * margin_width, "theta": 1.0, "loss_cap": 1.0}
    return [Shape(**usual | {"eta": 0.6, "band": 0.5} | held)]
