"""The outputs that an inference request can ask for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from app.errors import InvalidError
from app.predictions.scoring import Scores
from core.errors import quote, unknown
from core.models.model import Model

_NAMES = ("predictions", "probabilities")


class Output(BaseModel):
    name: str
    parameters: dict[str, Any] | None = None


@dataclass(slots=True)
class Wanted:
    name: str
    is_binary: bool
    class_count: int = 0
    """Triton's classification extension: this many of the likeliest classes, in place of the tensor."""

    @property
    def needs_probabilities(self) -> bool:
        return self.name == "probabilities"

    def values(self, model: Model, scores: Scores) -> NDArray[Any]:
        if not self.needs_probabilities:
            return model.class_array[scores.labels]
        probabilities = np.asarray(scores.probabilities)
        if not self.class_count:
            return probabilities
        likeliest = np.argsort(-probabilities, axis=1, kind="stable")[:, : self.class_count]
        texts = [
            f"{row[index]:f}:{index}:{model.classes[index]}"
            for row, indices in zip(probabilities, likeliest, strict=True)
            for index in indices
        ]
        return np.array(texts, object).reshape(likeliest.shape)


def wanted_outputs(asked: list[Output] | None, parameters: dict[str, Any] | None) -> list[Wanted]:
    is_binary = bool((parameters or {}).get("binary_data_output"))
    by_name = {each.name: _wanted(each, is_binary) for each in asked or ()}
    return list(by_name.values()) or [Wanted(name, is_binary) for name in _NAMES]


def _wanted(output: Output, is_binary: bool) -> Wanted:
    if output.name not in _NAMES:
        raise InvalidError(unknown("output", output.name, _NAMES))
    parameters = output.parameters or {}
    wanted = Wanted(
        output.name, bool(parameters.get("binary_data", is_binary)), parameters.get("classification", 0)
    )
    if "shared_memory_region" in parameters:
        raise InvalidError(
            f"Output {quote(output.name)}: shared memory is not offered. Take it in the reply."
        )
    if type(wanted.class_count) is not int or wanted.class_count < 0:
        raise InvalidError(f'Output {quote(output.name)}: "classification" must be a number of classes.')
    if wanted.class_count and not wanted.needs_probabilities:
        raise InvalidError('Only the output "probabilities" has a class_count, or "classification".')
    return wanted
