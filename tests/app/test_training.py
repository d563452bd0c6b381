import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from core import CWTELM
from core.estimators.catalogue import ALGORITHMS
from tests.app.replies import assert_refused
from tests.samples import SETOSA, blobs_csv


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_listed_algorithm_trains_and_predicts(api, algorithm):
    listed = {each["name"]: each for each in api.get("/algorithms").json()}[algorithm]
    result = api.train(dataset="iris", model=algorithm, algorithm=algorithm, params={"nodes": 20})

    assert listed["summary"]
    assert set(result["params"]) == set(listed["params"]["properties"])
    assert result["metrics"]["accuracy"] > 0.9
    assert api.predict(algorithm, [SETOSA])["predictions"] == ["setosa"]


@pytest.fixture(scope="session")
def with_odd_datasets(api):
    api.upload("a,y\n1,x\n2,x\n", name="one class")
    api.upload("a,kind\n" + "".join(f"{row},{row % 2}\n" for row in range(30)), name="no target")
    api.upload("a,y\n" + "".join(f"{row},c{row % 11}\n" for row in range(30)), name="many classes")
    return api


def test_the_served_model_is_the_one_that_the_estimator_fits(api, iris):
    served = api.predict("iris:1", iris[0].to_dict("records"), probabilities=True)

    np.testing.assert_allclose(served["probabilities"], CWTELM().fit(*iris).predict_proba(iris[0]), atol=1e-8)


def test_given_parameters_are_held_and_excluded_columns_are_unused(api):
    params = {"layer": "sigmoid", "nodes": 15, "p": 1.5, "C": [1, 2, 3], "solver": "primal"}
    result = api.train(dataset="iris", model="held", params=params, exclude=["sepal_width"])

    assert result["params"].items() >= params.items()
    assert result["solver"] == "primal"
    assert [each["name"] for each in result["features"]] == ["sepal_length", "petal_length", "petal_width"]


def test_a_grid_search_keeps_the_best_cell_and_survives_one_that_fails(api):
    params, grid = {"layer": "rbf", "nodes": 30, "ridge": 0.1}, {"gamma": [1e5, 0.2], "max_iter": [1, 500]}
    result = api.train(dataset="iris", model="grid", params=params, grid=grid, folds=3, metric="log_loss")

    assert (result["params"]["gamma"], result["params"]["metric"]) == (0.2, "log_loss")
    assert [cell["params"]["gamma"] for cell in result["grid"]] == [1e5, 1e5, 0.2, 0.2]
    assert result["grid"][3]["score"] < 0.5 < result["grid"][1]["score"]
    assert "did not converge" in result["grid"][2]["error"]


def test_without_wait_the_job_is_accepted_and_can_be_followed(api):
    api.upload(blobs_csv(rows=3000), name="followed")
    accepted = api.post("/train", json={"dataset": "followed"})
    assert accepted.status_code == 202

    stream = api.get(f"{accepted.headers['location']}/events").text.splitlines()
    events = [json.loads(line.removeprefix("data: ")) for line in stream if line.startswith("data: ")]
    assert any(each["state"] == "running" and each["progress"]["total"] > 1 for each in events)
    assert events[-1] == api.get(accepted.headers["location"]).json()
    assert events[-1]["state"] == "succeeded"
    assert events[-1] in api.get("/jobs", params={"state": "succeeded"}).json()["items"]
    assert_refused(api.post(f"{accepted.headers['location']}/cancel"), 409, "already succeeded")


def test_retries_with_one_key_start_one_job(api):
    def post(model):
        body = {"dataset": "iris", "model": model}
        return api.post("/train?wait=60", json=body, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor() as pool:
        assert len({reply.json()["id"] for reply in pool.map(post, ["retried"] * 4)}) == 1
    assert len(api.get("/models/retried/versions").json()["items"]) == 1
    assert_refused(post("another"), 422, "used for another request")


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"dataset": "irsi"}, 404, 'no dataset "irsi". Did you mean "iris"'),
        ({"dataset": None}, 422, '"dataset" cannot be'),
        ({"algorithm": "cwtlem"}, 422, 'Did you mean "cwtelm"'),
        ({"algoritm": "cwtelm"}, 422, 'Did you mean "algorithm"'),
        ({"params": {"sigmaa": 1}}, 422, 'Did you mean "sigma"'),
        ({"params": {"p": 3}}, 422, '"p" cannot be "3".*2'),
        ({"params": {"cap": [1, 1]}}, 422, "2 values for 3 classes"),
        ({"params": {"class_weight": {"setoza": 2}}}, 422, 'Did you mean "setosa"'),
        ({"params": {"layer": "sigmoid", "nodes": 100_000}}, 422, "memory budget"),
        ({"metric": "speed"}, 422, "balanced_accuracy"),
        ({"grid": {"p": [1, 3]}}, 422, '"p" cannot be "3"'),
        ({"grid": {"p": []}}, 422, "at least 1"),
        ({"grid": {"p": [1]}, "params": {"p": 1}}, 422, "set twice"),
        ({"grid": {"C": [1] * 50, "sigma": [1] * 50}}, 422, "2,500 combinations"),
        ({"target": "petal_length"}, 422, '"petal_length" is continuous'),
        ({"target": "clas"}, 422, 'Did you mean "class"'),
        ({"exclude": ["petal_wdth"]}, 422, 'Did you mean "petal_width"'),
        ({"exclude": list(SETOSA)}, 422, "No column is left"),
        ({"model": "a@b"}, 422, "cannot be a name"),
        ({"dataset": "many classes"}, 413, "TWINSERVE_MAX_CLASSES"),
        ({"dataset": "one class"}, 422, "only one class"),
        ({"dataset": "no target"}, 422, 'no target.*Candidates: "kind"'),
    ],
)
def test_what_is_sure_to_fail_is_refused_before_a_job_starts(with_odd_datasets, request_, status, cause):
    api = with_odd_datasets
    jobs = api.get("/jobs?limit=1").json()

    assert_refused(api.post("/train", json={"dataset": "iris", **request_}), status, cause)
    assert api.get("/jobs?limit=1").json() == jobs


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ({"params": {"max_iter": 1, "tol": 1e-12}}, "Raise max_iter"),
        ({"grid": {"max_iter": [1]}, "params": {"tol": 1e-12}}, "Every combination in the grid failed"),
        ({"algorithm": "twin_ksocp", "params": {"layer": "linear", "eta": 0.9999}}, "Lower eta"),
    ],
)
def test_a_failed_job_says_what_to_change_and_leaves_no_model(api, request_, reason):
    job = api.post("/train?wait=60", json={"dataset": "iris", "model": "failed", **request_}).json()

    assert (job["state"], job["result"]) == ("failed", None)
    assert reason in job["error"]
    assert api.get("/models/failed").status_code == 404


def test_an_unknown_job_is_not_found(api):
    for reply in (api.get("/jobs/none"), api.get("/jobs/none/events"), api.post("/jobs/none/cancel")):
        assert_refused(reply, 404, 'no job "none"')
