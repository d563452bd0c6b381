"""A model as bytes: a safetensors file, whose metadata holds the rest as JSON. Opening one runs no code.

The metadata has four keys: `format`, the version of this layout; `model`, the tree of dataclasses with each
array replaced by its tensor's name; `card`, the caller's own description of the model; and `sha256`, of those
two and the tensors. Field names are part of the format, so a change to them needs a new version and a way to
read the old one.
"""

import hashlib
import json
from dataclasses import asdict, fields, is_dataclass
from typing import Annotated, Any

import numpy as np
import safetensors.numpy
from pydantic import Field, FiniteFloat, TypeAdapter
from safetensors import SafetensorError

from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.encoding.features import CategoryFeature, DateFeature, NumberFeature
from core.encoding.learned import RatedFeature, TextFeature
from core.encoding.pairs import Pair, Side
from core.errors import ArtifactError
from core.layers.catalogue import LAYERS
from core.layers.forest import Forest, Trend
from core.layers.scaling import Scaler
from core.models import format_1
from core.models.calibration import Calibration
from core.models.model import Model
from core.models.predictor import Predictor
from core.models.rules import PairwiseRule, SignRule, TwinRule
from core.models.scorer import Scorer
from core.tables.cells.dates import DateFormat
from core.tables.cells.numbers import NumberFormat
from core.tables.cells.times import TimeFormat
from core.tables.schema import FORMATS

FORMAT = 2

_PARTS = (
    *(Model, Encoder, NumberFeature, DateFeature, CategoryFeature, NumberFormat, DateFormat, TimeFormat),
    *(RatedFeature, TextFeature, Pair, Side, Forest, Trend),
    *(Predictor, Scorer, Scaler, Calibration, TwinRule, SignRule, PairwiseRule),
)
"""With the layers' nodes, the only classes that an artifact can name."""
_LABELS: TypeAdapter[Any] = TypeAdapter(
    tuple[bool, ...]
    | tuple[Annotated[int, Field(ge=-(2**63), lt=2**63)], ...]
    | tuple[FiniteFloat, ...]
    | tuple[Annotated[str, Field(min_length=1)], ...]
)
_NAMES = TypeAdapter(list[Annotated[str, Field(min_length=1)]])


def dump(model: Model, card: str = "") -> bytes:
    """Refuses a part that `load` could not rebuild, which would otherwise be found only when it is served."""
    tensors: dict[str, Floats] = {}
    parts = _parts_by_name()

    def describe(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            if value.dtype != np.float64:
                raise TypeError(f"{path} is an array of {value.dtype}. Only float64 can be stored.")
            tensors[path] = np.ascontiguousarray(value)
            return {"tensor": path}
        if is_dataclass(value):
            if parts.get(type(value).__name__) is not type(value):
                raise TypeError(
                    f"{path} cannot be stored as {type(value).__name__}. "
                    "A layer's nodes need a class with a name of its own, given as the layer's `stores`."
                )
            members = {f.name: describe(getattr(value, f.name), f"{path}.{f.name}") for f in fields(value)}
            return {"part": type(value).__name__, **members}
        if isinstance(value, tuple):
            return [describe(item, f"{path}.{index}") for index, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    tree = json.dumps(describe(model, "model"), allow_nan=False)
    metadata = {"format": str(FORMAT), "model": tree, "card": card, "sha256": _digest(tree + card, tensors)}
    return safetensors.numpy.save(tensors, metadata)


def load(data: bytes) -> Model:
    try:
        tensors = safetensors.numpy.load(data)
        metadata = _metadata_of(data)
        version = int(metadata["format"])
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise ArtifactError("The artifact is damaged, or was not made by twinserve.") from None
    if version > FORMAT:
        raise ArtifactError(
            f"The artifact has format {version}, and this release reads up to {FORMAT}. Upgrade."
        )
    if metadata.get("sha256") != _digest(metadata.get("model", "") + metadata.get("card", ""), tensors):
        raise ArtifactError("The artifact is damaged: its checksum does not match.")

    parts = _parts_by_name()

    def rebuild(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(rebuild, value))
        if not isinstance(value, dict):
            return value
        if "tensor" in value:
            return tensors[value["tensor"]]
        return parts[value.pop("part")](**{name: rebuild(member) for name, member in value.items()})

    try:
        tree = json.loads(metadata["model"])
        model: Model = rebuild(format_1.convert(tree) if version == 1 else tree)
        _check(model, tensors)
    except Exception as error:
        raise ArtifactError("The artifact's parts do not make a model.") from error
    return model


def card_of(data: bytes) -> str:
    """The card that was stored with a model. `load` must have accepted `data`."""
    return _metadata_of(data).get("card", "")


def _parts_by_name() -> dict[str, type]:
    """Of two with one name the first counts, so that a new layer cannot take over older models."""
    parts = (*_PARTS, *(kind.stores for kind in LAYERS.values()))
    return {part.__name__: part for part in reversed(parts)}


def _metadata_of(data: bytes) -> dict[str, str]:
    """The library reads metadata only from a file. It is in the header, after an 8-byte length."""
    metadata: dict[str, str] = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
    return metadata


def _check(model: Model, tensors: dict[str, Floats]) -> None:
    """A checksum shows only that the file is as it was written. This raises unless the model also works."""
    classes, encoder, scorer = len(model.classes), model.encoder, model.predictor.scorer
    _LABELS.validate_python(model.classes, strict=True)
    _NAMES.validate_python(encoder.names, strict=True)
    if not (
        2 <= classes == len(set(model.classes)) == getattr(scorer.decision_rule, "classes", classes)
        and len(set(encoder.names)) == len(encoder.names)
        and all(each.dtype == np.float64 and not np.isinf(each).any() for each in tensors.values())
        # Among codes, NaN is a missing number.
        and not any(np.isnan(each).any() for each in tensors.values() if each is not model.background)
        and encoder.width == len(scorer.scaler.centre)
    ):
        raise ValueError
    for feature in encoder.features:
        if isinstance(feature, NumberFeature):
            FORMATS.validate_json(json.dumps(asdict(feature.format)), strict=True)
        if isinstance(feature, RatedFeature) and len(feature.table) != len(feature.levels) + 1:
            raise ValueError
    if any(len(each.effects) != each.cell_count for each in encoder.pairs):
        raise ValueError
    # Enough rows for `labels` to take its float32 route.
    codes = encoder.read_rows([[None] * len(encoder.features)] * 64)
    if model.background is not None:
        if not len(model.background):
            raise ValueError
        codes = np.vstack([codes, model.background])
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        probabilities = model.labels_and_probabilities(codes)[1]
        if (
            probabilities.shape != (len(codes), classes)
            or not np.isfinite(probabilities).all()
            or model.labels(codes).max() >= classes
        ):
            raise ValueError


def _digest(tree: str, tensors: dict[str, Floats]) -> str:
    digest = hashlib.sha256(tree.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()
