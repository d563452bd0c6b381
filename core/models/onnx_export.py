"""A model as an ONNX graph in float64: encoding, scaling, layer, planes and calibration.

Each feature is an input of shape [rows]: a double for a number (NaN if missing), a double of seconds since
1970 for a date, and a string for a category ("" if missing). The outputs are `label` and `probabilities`.
"""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.encoding.features import CategoryFeature
from core.encoding.learned import RatedFeature
from core.encoding.pairs import Side
from core.errors import ArtifactError, listing, quote
from core.models.model import Model
from core.models.onnx_spellings import export_code

_OPSETS = {"": 20, "ai.onnx.ml": 3}
_IR_VERSION = 9
"""The oldest that has these operator sets, so that older runtimes can load the file."""
_MOST_LEVELS = 20_000
"""Their regular expressions take a runtime seconds to compile."""


class _Graph:
    """Builds a `core.graph.Graph`."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._prefix = prefix

    def __call__(self, operator: str, *operands: Any, output: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        output = output or f"{self._prefix}{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def columns(self, matrix: str, indices: Any) -> str:
        return self("Gather", matrix, np.asarray(indices, np.int64), axis=1)

    def as_double(self, truths: str) -> str:
        return self("Cast", truths, to=TensorProto.DOUBLE)

    def as_indices(self, numbers: str) -> str:
        return self("Cast", numbers, to=TensorProto.INT64)

    def _constant(self, value: Any) -> str:
        self.constants.append(
            numpy_helper.from_array(np.asarray(value), f"{self._prefix}{len(self.constants)}")
        )
        return str(self.constants[-1].name)


def export(model: Model) -> bytes:
    _check_exportable(model.encoder)
    names = model.encoder.names
    # More underscores than any column starts with, so that no name of ours is one of theirs.
    graph = _Graph("_" * max(len(name) - len(name.lstrip("_")) + 1 for name in names))
    label, probabilities = (f"{each}_out" if each in names else each for each in ("label", "probabilities"))
    decisions, logits = model.predictor.export(graph, _encoded(graph, model.encoder))
    graph("Softmax", logits, axis=1, output=probabilities)
    classes = model.class_array
    graph("Gather", classes, graph("ArgMax", decisions, axis=1, keepdims=0), output=label)

    inputs = [
        helper.make_tensor_value_info(
            each.name, TensorProto.STRING if each.type == "category" else TensorProto.DOUBLE, ["rows"]
        )
        for each in model.encoder.features
    ]
    outputs = [
        helper.make_tensor_value_info(label, helper.np_dtype_to_tensor_dtype(classes.dtype), ["rows"]),
        helper.make_tensor_value_info(probabilities, TensorProto.DOUBLE, ["rows", len(classes)]),
    ]
    exported = helper.make_model(
        helper.make_graph(graph.nodes, "twinserve", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="twinserve",
    )
    helper.set_model_props(exported, {"classes": json.dumps(model.classes)})
    return bytes(exported.SerializeToString())


def _encoded(graph: _Graph, encoder: Encoder) -> str:
    index, parts = encoder.column_index, []
    if index.numbers.size:
        given = graph(
            "Concat", *(graph("Unsqueeze", encoder.names[each], [1]) for each in index.numbers), axis=1
        )
        is_missing = graph("IsNaN", given)
        parts.append(numbers := graph("Where", is_missing, index.medians, given))
        if index.flagged.size:
            parts.append(graph.columns(graph.as_double(is_missing), index.flagged))
        if index.cycled.size:
            angles = graph("Mul", graph.columns(numbers, index.cycled), index.frequencies)
            parts += [graph("Sin", angles), graph("Sin", graph("Add", angles, np.pi / 2))]
    codes = [
        graph("Unsqueeze", export_code(graph, each) if isinstance(each, CategoryFeature) else each.name, [1])
        for each in encoder.features
    ]
    if index.flag_features.size:
        flagged = graph.columns(graph("Concat", *codes, axis=1), index.flag_features)
        parts.append(graph.as_double(graph("Equal", flagged, index.flag_levels)))

    def looked_up(table: Floats, rows: str) -> str:
        return graph("Gather", table, graph.as_indices(graph("Squeeze", rows, [1])), axis=0)

    def indices(side: Side) -> str:
        count, is_value = len(side.values), graph.as_double(graph("Equal", codes[side.position], side.values))
        return graph("Add", graph("MatMul", is_value, np.arange(-count, 0.0)[:, None]), float(count))

    parts += [
        looked_up(each.table, codes[at])
        for at, each in index.learners.items()
        if isinstance(each, RatedFeature)
    ]
    for pair in encoder.pairs:
        first = graph("Mul", indices(pair.first), len(pair.second.values) + 1.0)
        parts.append(looked_up(pair.effects, graph("Add", first, indices(pair.second))))
    matrix = graph("Concat", *parts, axis=1)
    if not index.effects.size:
        return matrix
    return graph(
        "Concat", matrix, graph("ReduceSum", graph.columns(matrix, index.effects), [1], keepdims=0), axis=1
    )


def _check_exportable(encoder: Encoder) -> None:
    if texts := [each.name for each in encoder.features if each.type == "text"]:
        raise ArtifactError(
            f"ONNX cannot read text as the model does, and the column {listing(texts)} is text. "
            'Exclude it, or upload it with the type "category", and train again.'
        )
    categories = [each for each in encoder.features if isinstance(each, CategoryFeature)]
    if sum(len(each.levels) for each in categories) > _MOST_LEVELS:
        largest = max(categories, key=lambda each: len(each.levels))
        raise ArtifactError(
            f"ONNX can be given at most {_MOST_LEVELS:,} categories in all, "
            f"and the column {quote(largest.name)} has {len(largest.levels):,}. Exclude it and train again."
        )
