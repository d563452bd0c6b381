"""What the parameter `class_weight` means."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats
from core.errors import ParameterError, unknown
from core.tables.classes import ClassFinder, text_of


def class_weights(
    given: Literal["balanced"] | Mapping[Any, float] | None, classes: NDArray[Any], sizes: Floats
) -> Floats:
    """What each class's rows are multiplied by. `sizes` holds their total weights before that."""
    if not isinstance(given, Mapping):
        return np.ones(len(classes)) if given is None else sizes.mean() / sizes
    finder, weights = ClassFinder(classes.tolist()), np.ones(len(classes))
    for label, weight in given.items():
        if (index := finder.index(text_of(label))) is None:
            raise ParameterError(f'Parameter "class_weight": {unknown("class", str(label), finder.texts)}')
        weights[index] = weight
    return weights
