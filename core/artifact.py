"""A model as bytes: a safetensors file, whose metadata holds the rest as JSON. Opening one runs no code.

The metadata has three keys: `format`, the version of this layout; `model`, the tree of dataclasses with each
array replaced by its tensor's name; and `sha256`, of that tree and the tensors. Field names are part of the
format, so a change to them needs a new version and a way to read the old one.
"""

import hashlib
import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from core.arrays import Floats
from core.calibration import Calibration
from core.encoding import CategoryFeature, Encoder, NumberFeature
from core.errors import ArtifactError
from core.layers import Gaussian, Linear, Sigmoid
from core.model import Model
from core.predictor import Predictor
from core.readouts import Pairs, Separators, Twins
from core.scaling import Scaler

FORMAT = 1

_PARTS: dict[str, type] = {
    part.__name__: part
    for part in (
        *(Model, Encoder, NumberFeature, CategoryFeature, Predictor, Scaler, Calibration),
        *(Linear, Sigmoid, Gaussian, Twins, Separators, Pairs),
    )
}


def dump(model: Model) -> bytes:
    tensors: dict[str, Floats] = {}

    def describe(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            tensors[path] = np.ascontiguousarray(value)
            return {"tensor": path}
        if is_dataclass(value):
            members = {f.name: describe(getattr(value, f.name), f"{path}.{f.name}") for f in fields(value)}
            return {"part": type(value).__name__, **members}
        if isinstance(value, tuple):
            return [describe(item, f"{path}.{place}") for place, item in enumerate(value)]
        return value

    tree = json.dumps(describe(model, "model"), allow_nan=False)
    metadata = {"format": str(FORMAT), "model": tree, "sha256": _digest(tree, tensors)}
    return safetensors.numpy.save(tensors, metadata)


def load(data: bytes) -> Model:
    try:
        tensors = safetensors.numpy.load(data)
        # The library reads metadata only from a file. It is in the header, after an 8-byte length.
        metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
        version = int(metadata["format"])
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise ArtifactError("The artifact is damaged, or was not made by twinserve.") from None
    if version > FORMAT:
        raise ArtifactError(
            f"The artifact has format {version}, and this release reads up to {FORMAT}. Upgrade."
        )
    if metadata.get("sha256") != _digest(metadata.get("model", ""), tensors):
        raise ArtifactError("The artifact is damaged: its checksum does not match.")

    def rebuild(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(rebuild, value))
        if not isinstance(value, dict):
            return value
        if "tensor" in value:
            return tensors[value["tensor"]]
        return _PARTS[value.pop("part")](**{name: rebuild(member) for name, member in value.items()})

    model: Model = rebuild(json.loads(metadata["model"]))
    return model


def _digest(tree: str, tensors: dict[str, Floats]) -> str:
    digest = hashlib.sha256(tree.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()
