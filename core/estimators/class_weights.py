"""What the parameter `class_weight` means."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats
from core.errors import ParameterError, unknown
from core.tables.cells.categories import loose_key


def class_weights(
    given: Literal["balanced"] | Mapping[Any, float] | None, classes: NDArray[Any], sizes: Floats
) -> Floats:
    """What each class's rows are multiplied by. `sizes` holds their total weights before that."""
    if not isinstance(given, Mapping):
        return np.ones(len(classes)) if given is None else sizes.mean() / sizes
    # JSON can only key an object by text.
    names = classes.tolist()
    indices = {
        key: index for index, name in enumerate(names) for key in (loose_key(str(name)), str(name), name)
    }
    weights = np.ones(len(classes))
    for label, weight in given.items():
        if label not in indices:
            raise ParameterError(
                f'Parameter "class_weight": {unknown("class", str(label), map(str, classes))}'
            )
        weights[indices[label]] = weight
    return weights
