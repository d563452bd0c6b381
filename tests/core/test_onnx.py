from itertools import product
from unicodedata import normalize

import numpy as np
import onnx
import onnxruntime
import pyarrow as pa
import pytest

from core import CWTELM
from core.errors import ArtifactError
from core.estimators import catalogue
from core.models import onnx_export
from core.training import pipeline
from core.training.examples import examples_of
from tests.samples import customers, orders, with_text

FRAME = customers(150)
LAYERS = {
    "linear": "standard",
    "sigmoid": "none",
    "sparse": "trimmed",
    "rbf": "relevance",
    "greedy": "robust",
    "trees": "robust",
}


@pytest.mark.parametrize(
    ("rule", "target"),
    [("calibrated", "y"), ("calibrated", "size"), ("nearest", "size"), ("nearest", "member")],
)
@pytest.mark.parametrize(
    ("algorithm", "layer"),
    # Every algorithm with one layer, and every layer with each decision rule.
    sorted(
        {
            *product(catalogue.ALGORITHMS, ["rbf"]),
            *product(["cwtelm", "elm", "twin_ksocp"], LAYERS),
            ("elm", "rbf+trees"),
        }
    ),
)
def test_onnxruntime_gives_the_same_answers(algorithm, layer, rule, target):
    frame = FRAME.drop(columns=["id", *["joined"] * (layer == "sigmoid")])
    examples = examples_of(pa.Table.from_pandas(frame.astype({"town": object, "y": object})), target)
    params = {"layer": layer, "scaling": LAYERS.get(layer, "robust"), "nodes": 12, "rule": rule, "tol": 1e-3}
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


@pytest.fixture(scope="module")
def shops():
    return pipeline.fit(CWTELM(), examples_of(pa.Table.from_pandas(orders(3000)), "y", ["note"])).model


@pytest.mark.parametrize(
    "spell",
    [
        str,
        str.upper,
        str.lower,
        "\t{} ".format,
        lambda text: normalize("NFD", text).replace(" ", "  "),
        "{}.00".format,
        lambda _: " NA",
    ],
)
def test_rates_pairs_and_trees_give_the_services_answers_on_untidy_strings(shops, spell):
    frame = orders(300, seed=1)[shops.encoder.names].astype({"month": float})
    frame = frame.assign(shop=frame["shop"].map(spell), town=frame["town"].map(spell))
    frame.loc[:1, "month"] = [np.nan, 13]
    inputs = {name: each.to_numpy(float if each.dtype == float else object) for name, each in frame.items()}

    found = onnxruntime.InferenceSession(onnx_export.export(shops)).run(["probabilities"], inputs)[0]
    expected = shops.labels_and_probabilities(shops.encoder.read_table(pa.Table.from_pandas(frame)))[1]
    assert (len(shops.encoder.pairs), shops.predictor.scorer.forest is None) == (1, False)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_model_that_reads_text_is_refused_with_the_cause():
    examples = examples_of(with_text(pa.Table.from_pandas(orders(200)), "note"), "y")

    with pytest.raises(ArtifactError, match='"note" is text'):
        onnx_export.export(pipeline.fit(CWTELM(), examples).model)
