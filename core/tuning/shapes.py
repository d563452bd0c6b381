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


# A row stops counting once it lies `reach` from its own plane, where 1 is the other classes' margin. The
# usual setting ignores a row that lies among another class. The second ignores almost none, which suits
# clean labels and rare classes.
_USUAL = {
    "C": 1.0,
    "p": 2.0,
    "reach": 0.8,
    "sigma": 0.5,
    "theta": 1.0,
    "loss_cap": 1.0,
    "eta": 0.6,
    "band": 0.5,
}
_CHANGES = [
    {},
    {"reach": 1.2, "sigma": 1.0, "loss_cap": 2.0, "eta": 0.85},
    {"p": 1.5, "theta": 0.3, "eta": 0.3},
    {"C": 2.0, "band": 0.2},
]


def candidate_shapes(given: dict[str, Any], margin_width: float) -> list[Shape]:
    """Likeliest first. `given` has each of the algorithm's parameters, with None for those left unset."""
    names = [each.name for each in fields(Shape)]
    held = {name: given[name] for name in names if given.get(name) is not None}
    distinct: dict[str, Shape] = {}
    for change in _CHANGES:
        values = _USUAL | change
        # An algorithm with a cap and no p has the distance |r|.
        values["cap"] = round(values.pop("reach") ** held.get("p", values["p"] if "p" in given else 1), 4)
        values["sigma"] *= margin_width
        values |= held
        distinct.setdefault(str([values[name] for name in names if name in given]), Shape(**values))
    return list(distinct.values())
