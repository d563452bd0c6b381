"""What parsing a column finds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from core.arrays import Floats, Ints

_NONE = np.zeros(0, int)


@dataclass
class Parsed:
    values: Floats
    """Numbers, or seconds. NaN for a cell that is missing or unreadable."""
    format: Any
    """The format that it was parsed by, with whatever that left open filled in from the cells."""
    unreadable: Ints = field(default_factory=lambda: _NONE)
    """The rows of the cells that are not missing, and are not of the format either."""
    doubt: tuple[int, str, str] | None = None
    """The row of a cell that can be read in two ways, the ways, and what would settle it."""
    notes: list[str] = field(default_factory=list)
    """What a user would not expect of how it was read. Each follows the column's name."""
