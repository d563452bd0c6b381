"""An inference request: one tensor of rows × features, or one tensor for each feature, by name."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from app.errors import InvalidError
from app.limits import FileLimits
from app.open_inference import tensors
from app.open_inference.outputs import Output, Wanted, wanted_outputs
from app.predictions import plain, row_warnings
from app.predictions.bodies import parse_json
from app.predictions.scoring import Scores
from app.predictions.service import Answer
from app.registry.served import Served
from app.schemas import validated
from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.tables.raw import check_columns

HEADER_LENGTH = "Inference-Header-Content-Length"

_EXAMPLE: dict[str, Any] = {"name": "rows", "shape": [1, 4], "datatype": "FP64", "data": [5.1, 3.5, 1.4, 0.2]}


class InferenceRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"inputs": [_EXAMPLE]}]})

    id: str | None = Field(None, max_length=1000)
    parameters: dict[str, Any] | None = None
    inputs: list[tensors.Input] = Field(min_length=1)
    outputs: list[Output] | None = None


@dataclass(slots=True)
class Inference:
    model: str
    probabilities: bool
    rows: Any
    """The rows as lists or as a matrix of numbers, if they came as one JSON tensor."""
    id: str | None
    inputs: dict[str, NDArray[Any]]
    outputs: list[Wanted]
    may_unpack: bool = False
    explain: bool = False
    ids: list[str] | None = None
    body: bytes = b""
    """Kept if the rows are a matrix."""

    @classmethod
    def of(cls, model: str, header_length: str | None, body: bytes) -> "Inference":
        if header_length is None and (found := _with_matrix(body)):
            asked, matrix = found
            outputs = wanted_outputs(asked.outputs, asked.parameters)
            return cls(
                model,
                any(each.needs_probabilities for each in outputs),
                matrix,
                asked.id,
                {},
                outputs,
                body=body,
            )
        asked, binary = _split(body, header_length or str(len(body)))
        inputs = {}
        for tensor in asked.inputs:
            inputs[tensor.name], binary = tensors.decode(tensor, binary)
        if len(binary) or len(inputs) < len(asked.inputs):
            raise InvalidError("Name each input once, and account for all the binary data.")
        outputs, (first, *others) = wanted_outputs(asked.outputs, asked.parameters), inputs.values()
        is_json_matrix = not others and first.dtype == object and first.ndim == 2 and first.size
        rows = first.tolist() if is_json_matrix else None
        return cls(model, any(each.needs_probabilities for each in outputs), rows, asked.id, inputs, outputs)

    def codes(self, encoder: Encoder, limits: FileLimits) -> Floats:
        if self.body:
            if encoder.is_all_numbers:
                return encoder.read_matrix(self.rows)
            # The matrix holds floats, which would round the digits of a long code.
            return self.of(self.model, str(len(self.body)), self.body).codes(encoder, limits)
        if self.rows is not None:
            return encoder.read_rows(self.rows)
        has_one_feature = len(encoder.names) == 1
        if len(self.inputs) == 1 and (has_one_feature or self.inputs.keys().isdisjoint(encoder.names)):
            (matrix,) = self.inputs.values()
            if matrix.ndim == 1:
                matrix = matrix[:, None] if has_one_feature else matrix[None]
            return encoder.read_matrix(matrix)
        check_columns(encoder.names, list(self.inputs))
        columns = [self.inputs[name] for name in encoder.names]
        if any(each.size != len(each) or len(each) != len(columns[0]) for each in columns):
            raise InvalidError(
                "The features' tensors must all have the shape [rows] or [rows, 1], with equal rows."
            )
        return encoder.read_columns([each.ravel() for each in columns])

    def answer(self, served: Served, scores: Scores) -> Answer:
        encoded = [
            tensors.encode(each.name, each.values(served.model, scores), as_bytes=each.is_binary)
            for each in self.outputs
        ]
        reply: dict[str, Any] = {
            "model_name": served.name,
            "model_version": str(served.version),
            "id": self.id or "",
            "outputs": [entry for entry, _ in encoded],
        }
        if warnings := row_warnings.describe(served.model, scores.findings):
            # The protocol allows a parameter to be only a string, a number or a truth value.
            text = orjson.dumps(warnings, option=orjson.OPT_SERIALIZE_NUMPY).decode()
            reply["parameters"] = {"warnings": text}
        header = orjson.dumps(reply)
        if not any(each.is_binary for each in self.outputs):
            return Answer(header)
        body = b"".join([header, *(data for _, data in encoded)])
        return Answer(body, "application/octet-stream", {HEADER_LENGTH: str(len(header))})


def _with_matrix(body: bytes) -> tuple[InferenceRequest, Floats] | None:
    """The request and its rows, if they are one sound tensor of rows × features that holds only numbers."""
    if found := plain.without_data(body):
        with suppress(ValueError):
            asked, numbers = InferenceRequest.model_validate(orjson.loads(found[0])), found[1]
            (tensor,) = asked.inputs
            is_json = tensor.data == [] and "binary_data_size" not in (tensor.parameters or {})
            if is_json and len(tensor.shape) == 2 and numbers.size:
                return asked, numbers.reshape(tensor.shape)
    return None


def _split(body: bytes, length: str) -> tuple[InferenceRequest, memoryview]:
    """The JSON at the start of the body, and the binary data after it."""
    if not (length.isascii() and length.isdigit() and len(length) < 12 and int(length) <= len(body)):
        raise InvalidError(f"{HEADER_LENGTH} must be a number of bytes, and at most the body's {len(body)}.")
    return validated(InferenceRequest, parse_json(body[: int(length)])), memoryview(body)[int(length) :]
