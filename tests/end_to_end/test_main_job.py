import json

import httpx
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from benchmarks.server import eventually
from tests.end_to_end.processes import ENDLESS, are_gone, compute_process, start_job
from tests.samples import DATA, SETOSA, blobs_csv


def test_upload_train_and_predict_with_a_separate_worker_and_across_a_restart(service):
    training, held_out = train_test_split(pd.read_csv(DATA / "wdbc.csv"), random_state=0)
    rows = json.loads(held_out.to_json(orient="records"))
    algorithms = ("cwtelm", "fcwtelm", "rtelm")
    api = service.serve("--job-slots", "0")
    api.upload(training.to_csv(index=False), name="wdbc")

    waiting = api.post("/train?wait=0.5", json={"dataset": "wdbc"})
    assert (waiting.status_code, waiting.json()["state"]) == (202, "queued")
    assert api.delete("/datasets/wdbc").status_code == 409

    service.start("worker")
    for algorithm in algorithms:
        api.train(dataset="wdbc", model=algorithm, algorithm=algorithm)
    before = [api.predict(algorithm, rows, probabilities=True) for algorithm in algorithms]
    assert api.get(waiting.headers["location"]).json()["state"] == "succeeded"
    assert all((held_out["class"] == answer["predictions"]).mean() > 0.94 for answer in before)

    service.stop()
    api = service.serve("--job-slots", "0")
    assert [api.predict(algorithm, rows, probabilities=True) for algorithm in algorithms] == before
    api.post("/predict/batch", json={"model": "rtelm", "dataset": "wdbc"}).raise_for_status()
    assert "A job is using version 1" in api.delete("/models/rtelm").text


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_cancelling_kills_the_computation_and_frees_the_slot(service):
    api = service.serve("--job-slots", "1")
    api.upload(blobs_csv(rows=2000), name="slow")
    api.upload(DATA / "iris.csv")
    running = start_job(api, dataset="slow", **ENDLESS)
    queued = api.post("/train", json={"dataset": "slow", **ENDLESS}).json()["id"]
    computing = compute_process(api.process)

    for job in (queued, running):
        assert api.post(f"/jobs/{job}/cancel").json()["state"] == "cancelled"
    eventually(lambda: are_gone([computing]))
    assert api.train(dataset="iris")["version"] == 1
    assert api.get("/models/slow").status_code == 404


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_a_grid_spreads_over_the_workers_and_lets_other_jobs_through(service):
    api = service.serve("--job-slots", "0")
    workers = [service.start("worker", "--job-slots", "1") for _ in range(2)]
    api.upload(DATA / "iris.csv")
    eventually(lambda: service.log.read_text().count("Job slot ready") == 2)
    job = start_job(
        api, dataset="iris", model="grid", grid={"sigma": [0.4 + each / 10 for each in range(24)]}, folds=3
    )

    api.train(dataset="iris", params={"layer": "linear"})
    assert api.get(f"/jobs/{job}").json()["state"] == "running"
    before = [compute_process(worker).cpu_times().user for worker in workers]
    finished = api.get(f"/jobs/{job}?wait=120").json()
    spent = [
        compute_process(worker).cpu_times().user - start
        for worker, start in zip(workers, before, strict=True)
    ]
    assert all(cell["score"] > 0.9 for cell in finished["result"]["grid"])
    assert min(spent) > max(spent) / 4


@pytest.mark.parametrize("service", ["postgres"], indirect=True)
def test_every_api_process_follows_an_alias(service):
    # Both start at once on the empty database.
    api, other = map(
        service.once_ready, [service.launch("--workers", "2"), service.launch("--job-slots", "0")]
    )
    api.upload(DATA / "iris.csv")
    api.train(dataset="iris")
    assert other.predict("iris", [SETOSA])["version"] == 1

    api.train(dataset="iris", promote=True)
    eventually(lambda: other.predict("iris", [SETOSA])["version"] == 2)
    for _ in range(10):
        httpx.post(api.base_url.join("/predict"), json={"model": "iris", "rows": [SETOSA]}).raise_for_status()
    assert (
        'twinserve_requests_total{method="POST",route="/predict",status="200"} 10.0'
        in api.get("/metrics").text
    )
