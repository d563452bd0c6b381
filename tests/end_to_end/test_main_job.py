import json

import pandas as pd
import psutil
from sklearn.model_selection import train_test_split

from benchmarks.server import eventually
from tests.samples import DATA, SETOSA, blobs_csv

SLOW = {"algorithm": "l1telm", "params": {"layer": "rbf", "nodes": 300, "solver": "osqp", "tol": 1e-12}}


def start_job(api, **request):
    job = api.post("/train", json=request).json()
    eventually(lambda: api.get(f"/jobs/{job['id']}").json()["progress"]["stage"] != "queued")
    return job["id"]


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


def compute_process(worker):
    spawned = [process for process in family(worker) if "spawn_main" in " ".join(process.cmdline())]
    return max(spawned, key=lambda process: len(process.parents()))


def are_gone(processes):
    alive = psutil.wait_procs(processes, timeout=0)[1]
    return all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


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


def test_cancelling_kills_the_computation_and_frees_the_slot(service):
    api = service.serve("--job-slots", "1")
    api.upload(blobs_csv(rows=2000), name="slow")
    api.upload(DATA / "iris.csv")
    running = start_job(api, dataset="slow", **SLOW)
    queued = api.post("/train", json={"dataset": "slow", **SLOW}).json()["id"]
    computing = compute_process(api.process)

    for job in (queued, running):
        assert api.post(f"/jobs/{job}/cancel").json()["state"] == "cancelled"
    eventually(lambda: are_gone([computing]))
    assert api.train(dataset="iris")["version"] == 1
    assert api.get("/models/slow").status_code == 404


def test_a_job_survives_a_crash_a_shutdown_and_a_killed_worker(service):
    api, worker = service.serve("--job-slots", "0"), service.start("worker", "--job-slots", "1")
    api.upload(blobs_csv(rows=20_000), name="sturdy")
    job = start_job(api, dataset="sturdy", algorithm="l1telm", params={"layer": "rbf", "nodes": 300})

    def current():
        return api.get(f"/jobs/{job}").json()

    crashed = compute_process(worker)
    crashed.kill()
    eventually(lambda: compute_process(worker) != crashed)
    assert current()["state"] == "running"

    processes = family(worker)
    worker.terminate()
    assert worker.wait(30) == 0
    eventually(lambda: are_gone(processes))
    assert current()["state"] == "queued"

    worker = service.start("worker", "--job-slots", "1")
    eventually(lambda: current()["state"] == "running")
    processes = family(worker)
    worker.kill()
    eventually(lambda: are_gone(processes))

    service.start("worker")
    assert api.get(f"/jobs/{job}?wait=120").json()["state"] == "succeeded"
    assert len(api.get("/models/sturdy/versions").json()["items"]) == 1


def test_a_grid_spreads_over_the_workers_and_lets_other_jobs_through(service):
    api = service.serve("--job-slots", "0")
    workers = [service.start("worker", "--job-slots", "1") for _ in range(2)]
    api.upload(DATA / "iris.csv")
    eventually(lambda: service.log.read_text().count("Job slot ready") == 2)
    job = start_job(
        api, dataset="iris", model="grid", grid={"sigma": [0.4 + each / 10 for each in range(24)]}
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


def test_every_api_process_follows_an_alias(service):
    api = service.serve("--workers", "2")
    other = service.serve("--job-slots", "0")
    api.upload(DATA / "iris.csv")
    api.train(dataset="iris")
    assert other.predict("iris", [SETOSA])["version"] == 1

    api.train(dataset="iris", promote=True)
    eventually(lambda: other.predict("iris", [SETOSA])["version"] == 2)
