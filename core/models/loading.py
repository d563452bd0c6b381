"""Score rows with an exported version, with no server and no scikit-learn."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats
from core.models import artifact
from core.models.inputs import read_codes
from core.models.model import Model


@dataclass(frozen=True, repr=False, eq=False)
class LoadedModel:
    """Its methods take a data frame, a list of dicts, or rows in the order of `feature_names_in_`."""

    model: Model

    @property
    def classes_(self) -> NDArray[Any]:
        return self.model.class_array

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return np.array(self.model.encoder.names, object)

    def predict(self, X: Any) -> NDArray[Any]:
        """By the version's decision, which need not choose the most probable class."""
        return self.classes_[self.model.labels(self._codes(X))]

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        return self.model.labels_and_probabilities(self._codes(X))[1]

    def _codes(self, X: Any) -> Floats:
        return read_codes(self.model.encoder, X, self.model.encoder.names)


def load(path: str | PathLike[str]) -> LoadedModel:
    """Open a file from `GET /models/{ref}/artifact`. This runs no code from the file."""
    return LoadedModel(artifact.load(Path(path).read_bytes()))
