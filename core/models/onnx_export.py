"""A model as an ONNX graph in float64: encoding, scaling, layer, planes and calibration.

Each feature is an input of shape [rows]: a double for a number (NaN if missing), a double of seconds since
1970 for a date, and a string for a category ("" if missing). The outputs are `label` and `probabilities`.
"""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from core.encoding.encoder import Encoder
from core.encoding.features import OTHER, CategoryFeature
from core.models.model import Model
from core.tables.cells.categories import TRUTHS
from core.tables.cells.missing import MISSING_MARKS

_OPSETS = {"": 19, "ai.onnx.ml": 3}
_IR_VERSION = 9
"""The oldest that has these operator sets, so that older runtimes can load the file."""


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

    def _constant(self, value: Any) -> str:
        self.constants.append(
            numpy_helper.from_array(np.asarray(value), f"{self._prefix}{len(self.constants)}")
        )
        return str(self.constants[-1].name)


def export(model: Model) -> bytes:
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
    for feature in encoder.features:
        if isinstance(feature, CategoryFeature):
            known = _spellings_of(feature)
            codes = graph(
                "LabelEncoder",
                feature.name,
                domain="ai.onnx.ml",
                keys_strings=list(known),
                values_int64s=list(known.values()),
                default_int64=OTHER,
            )
            parts.append(
                graph.as_double(graph("Equal", graph("Unsqueeze", codes, [1]), np.arange(feature.width)))
            )
    return graph("Concat", *parts, axis=1)


def _spellings_of(feature: CategoryFeature) -> dict[str, int]:
    """ONNX can only look text up, so it is given the usual spellings that the encoder would accept."""
    cases = (
        case
        for level in (*feature.levels, *TRUTHS)
        for case in (level, level.lower(), f"{level}.0", level.title(), level.upper())
    )
    codes = {each: feature.code(each) for each in sorted({*MISSING_MARKS, *cases})}
    return {each: code for each, code in codes.items() if code != OTHER or each in feature.levels}
