import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score

from tests.app.replies import assert_refused
from tests.samples import blobs_csv


def payments(count, seed):
    rng = np.random.default_rng(seed)
    is_fraud = rng.random(count) < 0.1
    rows = (rng.normal(size=(count, 3)) + is_fraud[:, None]).round(3)
    return pd.DataFrame(rows, columns=[*"abc"]), np.where(is_fraud, "fraud", "ok")


FRESH, TRUTH = payments(12_000, seed=1)


@pytest.fixture(scope="session")
def paid(api):
    rows, labels = payments(2500, seed=0)
    api.upload(rows.assign(y=labels).to_csv(index=False), name="payments")
    return api, api.train(dataset="payments", decision={"class": "fraud", "recall": 0.9})


def answers(api, version, rows=FRESH):
    found = api.predict(
        f"{version['model']}:{version['version']}", rows.to_numpy().tolist(), probabilities=True
    )
    return np.array(found["predictions"]), np.array(found["probabilities"])


def decide(api, decision, model="payments:1", **more):
    return api.post(f"/models/{model}/versions", json={"decision": decision, **more})


def test_a_wanted_recall_holds_on_fresh_rows_within_its_interval(paid):
    api, version = paid
    (predicted, probabilities), decision = answers(api, version), version["decision"]
    low, high = decision["recall_interval"]

    assert decision["recall"] == version["metrics"]["per_class"][0]["recall"] == pytest.approx(0.9, abs=0.005)
    assert 0.84 < low < recall_score(TRUTH, predicted, pos_label="fraud") < high < 0.95
    np.testing.assert_array_equal(predicted == "fraud", probabilities[:, 0] > decision["threshold"])


@pytest.mark.parametrize(
    ("decision", "threshold"),
    [
        ({"class": "fraud", "threshold": 0.02}, 0.02),
        ({"costs": {"fraud": 9}}, 0.1),
        ({"class": "fraud", "precision": 0.5}, None),
    ],
)
def test_a_new_decision_moves_the_predictions_and_not_the_probabilities(paid, decision, threshold):
    api, first = paid
    version = decide(api, decision).json()
    (predicted, probabilities), shown = answers(api, version), version["decision"]

    assert (version["live"], shown["class"]) == (False, "fraud")
    np.testing.assert_array_equal(probabilities, answers(api, first)[1])
    np.testing.assert_array_equal(predicted == "fraud", probabilities[:, 0] > shown["threshold"])
    assert shown["threshold"] == pytest.approx(threshold or shown["threshold"])
    assert (
        shown["precision_interval"][0]
        < precision_score(TRUTH, predicted, pos_label="fraud")
        < shown["precision_interval"][1]
    )
    assert shown["precision"] == pytest.approx(decision.get("precision", shown["precision"]), abs=0.01)
    assert api.get(f"/models/payments:{version['version']}/suspects?limit=1").json()["items"]


def test_the_table_of_thresholds_foretells_fresh_rows(paid):
    api, version = paid
    table, probabilities = (
        pd.DataFrame(api.get("/models/payments/thresholds").json()["items"]),
        answers(api, version)[1],
    )
    flagged = probabilities[:, :1] > table["threshold"].to_numpy()

    assert table.iloc[0][["recall", "share_flagged", "lift"]].tolist() == [1, 1, 1]
    np.testing.assert_allclose(table["share_flagged"][20:], flagged.mean(axis=0)[20:], atol=0.07)
    np.testing.assert_allclose(table["recall"], flagged[TRUTH == "fraud"].mean(axis=0), atol=0.1)
    np.testing.assert_allclose(table["lift"], table["recall"] / table["share_flagged"])


def test_balanced_accuracy_shows_its_threshold_which_is_the_share_of_the_class(paid):
    version = paid[0].train(
        dataset="payments", model="balanced", metric="balanced_accuracy", params={"layer": "linear"}
    )

    assert version["decision"]["threshold"] == pytest.approx((payments(2500, 0)[1] == "fraud").mean())


def test_every_route_follows_a_threshold_among_three_classes(api):
    api.upload(blobs_csv(classes=3, rows=100, distance=1.5), name="three")
    api.train(dataset="three", params={"layer": "rbf+trees", "nodes": 20})
    version = decide(api, {"class": 1, "threshold": 0.15}, "three", promote=True).json()
    rows = FRESH[:500].set_axis(["x0", "x1", "x2"], axis=1)
    probabilities = answers(api, version, rows)[1]
    expected = np.where(
        probabilities[:, 1] > 0.15, 1, 2 * (probabilities[:, 2] > probabilities[:, 0])
    ).tolist()
    tensor = {"name": "rows", "shape": [500, 3], "datatype": "FP64", "data": rows.to_numpy().ravel().tolist()}
    exported = onnxruntime.InferenceSession(api.get("/models/three/onnx").content)
    imported = api.post(
        "/models/three again/artifact", content=api.get("/models/three/artifact").content
    ).json()

    assert api.predict("three", rows.to_numpy().tolist())["predictions"] == expected
    assert (
        api.post("/v2/models/three/infer", json={"inputs": [tensor]}).json()["outputs"][0]["data"] == expected
    )
    assert exported.run(["label"], {name: rows[name].to_numpy() for name in rows})[0].tolist() == expected
    assert (answers(api, imported, rows)[0].tolist(), imported["decision"]) == (expected, version["decision"])
    assert_refused(api.get("/models/three again/thresholds"), 409, "imported.*Train it again")
    assert_refused(api.get("/models/three:1/thresholds"), 422, 'Name a class.*"0", "1", "2"')


@pytest.mark.parametrize(
    ("decision", "cause"),
    [
        ({"class": "fruad", "recall": 0.5}, 'Did you mean "fraud"'),
        ({"costs": {"fruad": 2}}, 'Did you mean "fraud"'),
        ({"class": "fraud"}, "with one of"),
        ({"class": "fraud", "recall": 0.5, "threshold": 0.5}, "with one of"),
        ({"class": "fraud", "recall": 90}, "less than or equal to 1"),
        ({"costs": {"fraud": 0}}, "greater than"),
    ],
)
def test_a_bad_decision_is_refused_before_anything_is_made(paid, decision, cause):
    assert_refused(decide(paid[0], decision), 422, cause)
    assert_refused(paid[0].post("/train", json={"dataset": "payments", "decision": decision}), 422, cause)


def test_a_precision_that_no_threshold_gives_is_refused_with_the_best(api):
    api.upload(blobs_csv(distance=0.1, rows=100), name="hopeless")
    api.train(dataset="hopeless", params={"layer": "linear"})

    assert_refused(decide(api, {"class": 1, "precision": 0.99}, "hopeless"), 422, r"Ask for at most 0\.\d")
