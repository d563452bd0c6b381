import json

import numpy as np

from tests.app.replies import sample
from tests.samples import SETOSA


def test_metrics_count_requests_predictions_and_jobs(api):
    route = {"route": "/predict", "status": "200"}
    requests, jobs = (
        sample(api, "twinserve_requests_total", **route),
        sample(api, "twinserve_job_seconds_count"),
    )
    api.train(dataset="iris", model="counted")
    for count in (1, 100):
        api.predict("counted", [SETOSA] * count)
    api.get("/models/counted")
    api.get("/nowhere/in/particular")

    assert sample(api, "twinserve_requests_total", **route) == requests + 2
    assert sample(api, "twinserve_predictions_total", model="counted", **{"class": "setosa"}) == 101
    assert sample(api, "twinserve_job_seconds_count") == jobs + 1
    assert sample(api, "twinserve_request_seconds_count", route="/models/{ref}") >= 1
    assert sample(api, "twinserve_job_slots") >= 1
    assert "particular" not in api.get("/metrics").text


def test_drift_names_the_column_that_moved(api, iris):
    for name, shift in (("steady", 0), ("moved", 1.5)):
        api.train(dataset="iris", model=name)
        assert api.get(f"/models/{name}/drift").json()["rows"] == 0
        api.predict(name, (iris[0].to_numpy() + np.array([0, 0, shift, 0])).tolist())
    steady, moved = (api.get(f"/models/{name}/drift").json() for name in ("steady", "moved"))

    assert {each["level"] for each in [*steady["features"], steady["predictions"]]} == {"stable"}
    assert [each["level"] for each in moved["features"]] == ["large", "stable", "stable", "stable"]
    assert (moved["rows"], moved["features"][0]["name"]) == (150, "petal_length")


def test_the_log_is_json_with_request_ids_and_no_cell(api):
    rows = [SETOSA | {"sepal_width": "private-cell"}]
    reply = api.post("/predict", json={"model": "iris", "rows": rows}, headers={"X-Request-ID": "trace-7"})
    api.get("/healthz")

    assert "private-cell" in reply.text
    assert reply.headers["x-request-id"] == "trace-7"
    log = api.log.read_text()
    assert "private-cell" not in log
    assert [
        each["status"] for each in map(json.loads, log.splitlines()) if each.get("request_id") == "trace-7"
    ] == [422]
