from itertools import product

import numpy as np
import onnx
import onnxruntime
import pyarrow as pa
import pytest

from core.estimators import catalogue
from core.models import onnx_export
from core.training import pipeline
from core.training.examples import examples_of
from tests.samples import customers

FRAME = customers(150)
LAYERS = {
    "linear": "standard",
    "sigmoid": "none",
    "sparse": "trimmed",
    "rbf": "relevance",
    "greedy": "robust",
}


@pytest.mark.parametrize(
    ("rule", "target"),
    [("calibrated", "y"), ("calibrated", "size"), ("nearest", "size"), ("nearest", "member")],
)
@pytest.mark.parametrize(
    ("algorithm", "layer"),
    # Every algorithm with one layer, and every layer with each decision rule.
    sorted({*product(catalogue.ALGORITHMS, ["rbf"]), *product(["cwtelm", "elm", "twin_ksocp"], LAYERS)}),
)
def test_onnxruntime_gives_the_same_answers(algorithm, layer, rule, target):
    frame = FRAME.drop(columns=["id", *["joined"] * (layer == "sigmoid")])
    examples = examples_of(pa.Table.from_pandas(frame.astype({"town": object, "y": object})), target)
    params = {"layer": layer, "scaling": LAYERS[layer], "nodes": 12, "rule": rule, "tol": 1e-3}
    model = pipeline.fit(catalogue.create(algorithm, params), examples.take(np.arange(150) < 100)).model
    exported = onnx_export.export(model)
    onnx.checker.check_model(exported)

    def cells(feature):
        column = frame[feature.name]
        if feature.type == "date":
            return (column - np.datetime64("1970-01-01")).dt.total_seconds().to_numpy()
        return (
            column.to_numpy(float)
            if feature.type == "number"
            else column.astype(str).fillna("").to_numpy(object)
        )

    inputs = {feature.name: cells(feature) for feature in model.encoder.features}
    labels, probabilities = onnxruntime.InferenceSession(exported).run(["label", "probabilities"], inputs)
    expected_labels, expected = model.labels_and_probabilities(model.encoder.read_table(examples.features))
    assert labels.tolist() == model.class_array[expected_labels].tolist()
    np.testing.assert_allclose(probabilities, expected, atol=1e-6)
