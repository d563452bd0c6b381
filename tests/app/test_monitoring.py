import json

import numpy as np
import pandas as pd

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


def test_a_burst_is_sampled_fairly_and_a_batch_job_counts(api):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3100, 30))).add_prefix("x")
    api.upload(frame[:300].assign(y=frame["x1"] > 0).to_csv(index=False), name="burst")
    frame.loc[1000:, "x0"] += 1
    api.upload(frame[1000:].to_csv(index=False), name="burst-later")
    api.train(dataset="burst", algorithm="elm")
    api.post("/models/batched/artifact", content=api.get("/models/burst/artifact").content)
    for start in range(300, 3100, 100):
        api.predict("burst", frame[start : start + 100].to_numpy().tolist())
    api.post("/predict/batch?wait=60", json={"model": "batched", "dataset": "burst-later"})

    for name, rows in (("burst", 2800), ("batched", 2100)):
        drift = api.get(f"/models/{name}/drift").json()
        named = [each["name"] for each in drift["features"] if each["level"] != "stable"]
        assert (drift["rows"], named) == (rows, ["x0"])


def test_the_passing_of_time_is_no_drift_but_missing_dates_are(api):
    days = pd.date_range("2020-01-01", periods=400).strftime("%Y-%m-%d")
    frame = pd.DataFrame({"day": days, "x": np.random.default_rng(0).normal(size=400)})
    api.upload(frame[:300].assign(y=frame["x"] > 0).to_csv(index=False), name="dated")
    api.train(dataset="dated", algorithm="elm", time=False)

    def level_after(rows):
        api.predict("dated", rows.to_dict("records"))
        return {each["name"]: each["level"] for each in api.get("/models/dated/drift").json()["features"]}[
            "day"
        ]

    assert level_after(frame[300:]) == "stable"
    assert level_after(frame[300:].assign(day=None)) == "large"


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
