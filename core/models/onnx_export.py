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
from core.layers.base import Gaussian, Sigmoid
from core.layers.scaling import CLIP, FARTHEST
from core.models.calibration import Calibration
from core.models.model import Model
from core.models.predictor import Predictor
from core.models.rules import Pairs, Readout, Separators
from core.tables.cells import MISSING_MARKS

_OPSETS = {"": 19, "ai.onnx.ml": 3}
_IR_VERSION = 9


class _Graph:
    """Calling it adds a node and returns the name of its output. Any operand but a name is a constant."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._prefix = prefix

    def __call__(self, operator: str, *operands: Any, output: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        output = output or f"{self._prefix}{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def columns(self, matrix: str, places: Any) -> str:
        return self("Gather", matrix, np.asarray(places, np.int64), axis=1)

    def real(self, truths: str) -> str:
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
    predictor, calibration = model.predictor, model.predictor.calibration
    label, chances = (f"{each}_out" if each in names else each for each in ("label", "probabilities"))

    values = _values(graph, predictor, _encoded(graph, model.encoder))
    scores = _scores(graph, predictor.readout, values, len(predictor.planes))
    logits = _logits(graph, calibration, scores)
    graph("Softmax", logits, axis=1, output=chances)
    if predictor.rule == "nearest":
        decisions = _nearest(graph, predictor.readout, values, scores)
    else:
        decisions = graph("Add", logits, calibration.handicaps)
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
        helper.make_tensor_value_info(chances, TensorProto.DOUBLE, ["rows", len(classes)]),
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
    layout, parts = encoder.layout, []
    if layout.numbers.size:
        given = graph(
            "Concat", *(graph("Unsqueeze", encoder.names[at], [1]) for at in layout.numbers), axis=1
        )
        is_missing = graph("IsNaN", given)
        parts.append(numbers := graph("Where", is_missing, layout.medians, given))
        if layout.flagged.size:
            parts.append(graph.columns(graph.real(is_missing), layout.flagged))
        if layout.cycled.size:
            angles = graph("Mul", graph.columns(numbers, layout.cycled), layout.frequencies)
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
            parts.append(graph.real(graph("Equal", graph("Unsqueeze", codes, [1]), np.arange(feature.width))))
    return graph("Concat", *parts, axis=1)


def _spellings_of(feature: CategoryFeature) -> dict[str, int]:
    """ONNX can only look text up, so it is given the usual spellings that the encoder would accept."""
    cases = (case for level in feature.levels for case in (level, f"{level}.0", level.title(), level.upper()))
    codes = {each: int(feature.code(each)) for each in sorted({*MISSING_MARKS, "0", "1", *cases})}
    return {each: code for each, code in codes.items() if code != OTHER or each in feature.levels}


def _values(graph: _Graph, predictor: Predictor, matrix: str) -> str:
    scaler, nodes = predictor.scaler, predictor.nodes
    hidden = graph("Div", graph("Sub", matrix, scaler.centre), scaler.spread)
    if scaler.reach is None:
        hidden = graph("Clip", hidden, -FARTHEST, FARTHEST)
    else:
        hidden = graph("Mul", graph("Tanh", graph("Div", hidden, CLIP)), scaler.reach)
    if isinstance(nodes, Sigmoid):
        hidden = graph("Tanh", graph("Add", graph("MatMul", hidden, nodes.weights), nodes.biases))
    elif isinstance(nodes, Gaussian):
        centre, weights = nodes.expansion
        offsets = graph("Sub", hidden, centre)
        exponents = graph("Add", graph("MatMul", offsets, weights[2:]), weights[1])
        lengths = graph("Mul", graph("ReduceSumSquare", offsets, [1]), weights[0, 0])
        hidden = graph("Exp", graph("Min", graph("Add", exponents, lengths), 0.0))
    return graph("Add", graph("MatMul", hidden, predictor.planes[:, :-1].T), predictor.planes[:, -1])


def _scores(graph: _Graph, readout: Readout, values: str, planes: int) -> str:
    if isinstance(readout, Pairs):
        leads = graph("Sub", values, graph.columns(values, np.arange(planes) ^ 1))
        return graph("ReduceMin", graph.columns(leads, readout.by_class), [2], keepdims=0)
    return graph("Concat", graph("Neg", values), values, axis=1) if planes == 1 else values


def _logits(graph: _Graph, calibration: Calibration, scores: str) -> str:
    starts, ends = calibration.knots[:-1], calibration.knots[1:]
    ramps = graph("Min", graph("Max", graph("Unsqueeze", scores, [2]), starts), ends)
    rises = graph("MatMul", graph("Sub", ramps, starts), calibration.slopes)
    return graph("Add", rises, calibration.heights[0] + calibration.biases)


def _nearest(graph: _Graph, readout: Readout, values: str, scores: str) -> str:
    if isinstance(readout, Separators):
        return scores
    if not isinstance(readout, Pairs):
        return graph("Neg", graph("Abs", values))
    claims = graph.real(graph("Greater", values, float(readout.band - 1)))
    either = graph("Max", claims, graph.columns(claims, np.arange(len(readout.pairs)) ^ 1))
    ballots = graph("Sub", graph("Add", claims, either), 1.0)
    votes = graph("ReduceSum", graph.columns(ballots, readout.by_class), [2], keepdims=0)
    return graph("Add", votes, graph("Div", graph("Tanh", scores), 3.0))
