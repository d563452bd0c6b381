"""Every accepted job ends exactly once, with exactly one version, and nothing acknowledged is lost."""

import resource
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from sqlalchemy import text

from benchmarks.server import Service, eventually
from tests.app.replies import assert_refused
from tests.end_to_end.processes import (
    ENDLESS,
    QUICK,
    are_gone,
    compute_process,
    family,
    job_of,
    kill_all,
    start_job,
    transaction,
)
from tests.postgres import Postgres
from tests.samples import DATA, SETOSA, blobs_csv

A_SECOND_OR_TWO = {"dataset": "blobs", "params": {"layer": "sigmoid", "nodes": 800}}


def versions_of(api, model):
    return sorted(each["version"] for each in api.get(f"/models/{model}/versions").json()["items"])


def test_jobs_outlive_a_crash_a_shutdown_a_killed_worker_and_the_death_of_everything(service):
    api, worker = service.serve("--job-slots", "0"), service.start("worker", "--job-slots", "1")
    api.upload(blobs_csv(rows=4000), name="blobs")
    first = start_job(api, **A_SECOND_OR_TWO)

    crashed = compute_process(worker)
    crashed.kill()
    eventually(lambda: compute_process(worker) != crashed)
    processes = family(worker)
    worker.terminate()
    assert worker.wait(30) == 0
    eventually(lambda: are_gone(processes))
    assert job_of(api, first)["state"] == "queued"

    worker = service.start("worker", "--job-slots", "1")
    eventually(lambda: job_of(api, first)["state"] == "running")
    queued = [api.post("/train", json={"dataset": "blobs", **QUICK}).json()["id"] for _ in range(3)]
    processes = [*family(worker), *family(api.process)]
    kill_all([worker, api.process])
    eventually(lambda: are_gone(processes))

    api = service.serve()
    assert [job_of(api, job, wait=120)["state"] for job in (first, *queued)] == ["succeeded"] * 4
    assert versions_of(api, "blobs") == [1, 2, 3, 4]


def test_a_frozen_worker_that_wakes_after_a_takeover_adds_nothing(service):
    api, frozen = service.serve("--job-slots", "0"), service.start("worker", "--job-slots", "1")
    api.upload(blobs_csv(rows=4000), name="blobs")
    job, processes = start_job(api, **A_SECOND_OR_TWO), family(frozen)

    # Holding the locks makes it freeze outside a transaction, which on SQLite would block everyone.
    with transaction(service) as connection:
        for table in ("heartbeats", "jobs"):
            connection.execute(text(f"DELETE FROM {table} WHERE 1 = 0"))
        for process in processes:
            process.suspend()
    try:
        relief = service.start("worker", "--job-slots", "1")
        finished = job_of(api, job, wait=150)
    finally:
        for process in processes:
            process.resume()
    relief.terminate()
    relief.wait()

    assert api.train(dataset="blobs", model="later", **QUICK)["version"] == 1
    assert (finished["state"], job_of(api, job), versions_of(api, "blobs")) == ("succeeded", finished, [1])


def test_a_study_resumes_after_a_crash_without_redoing_finished_cells(service):
    api, worker = service.serve("--job-slots", "0"), service.start("worker", "--job-slots", "1")
    api.upload(DATA / "iris.csv")
    request = {
        "datasets": ["iris"],
        "algorithms": ["cwtelm"],
        "noise": {"levels": [0, 0.1, 0.2, 0.3, 0.4, 0.5]},
    }
    job = api.post("/studies", json=request).json()["id"]
    eventually(lambda: job_of(api, job)["progress"]["done"] >= 2)
    kill_all([worker, *family(worker)])
    with transaction(service) as connection:
        done = connection.execute(text("SELECT place, CAST(result AS TEXT) FROM steps WHERE is_done")).all()

    service.start("worker")
    cells = job_of(api, job, wait=120)["result"]["cells"]
    # A cell that was run again would have another time.
    assert 2 <= len(done) < 6
    assert all(str(cells[place - 1]["seconds"]) in result for place, result in done)


def test_a_job_that_always_dies_or_overruns_fails_and_the_next_one_runs(service):
    service.environment |= {"TWINSERVE_JOB_TIME_LIMIT": "4", "TWINSERVE_MAX_OPEN_JOBS": "2"}
    api = service.serve("--job-slots", "1")
    api.upload(blobs_csv(rows=2000), name="blobs")
    doomed = start_job(api, dataset="blobs", **ENDLESS)
    slow = api.post("/train", json={"dataset": "blobs", **ENDLESS}).json()["id"]
    refused = api.post("/train", json={"dataset": "blobs"})
    assert_refused(refused, 429, "TWINSERVE_MAX_OPEN_JOBS")
    assert refused.headers["retry-after"].isdigit()

    def attempts():
        with transaction(service) as connection:
            return connection.scalar(text("SELECT attempts FROM steps WHERE job_id = :job"), {"job": doomed})

    for attempt in (1, 2, 3):
        eventually(lambda attempt=attempt: attempts() == attempt)
        compute_process(api.process).kill()
    assert "died 3 times" in job_of(api, doomed, wait=60)["error"]
    assert "time limit of 4 s" in job_of(api, slow, wait=60)["error"]
    assert api.train(dataset="blobs", **QUICK)["version"] == 1


@pytest.mark.usefixtures("postgres")
def test_predictions_go_on_while_postgres_restarts_and_all_else_recovers(tmp_path):
    with Postgres() as postgres, Service(postgres.new_database(), tmp_path, worker_timeout="3") as service:
        api, is_over = service.serve(), threading.Event()
        api.train(dataset=api.upload(DATA / "iris.csv")["id"])
        api.upload(blobs_csv(rows=4000), name="blobs")
        api.predict("iris", [SETOSA])
        job = start_job(api, **A_SECOND_OR_TWO)

        def keep_predicting():
            answers = []
            while not is_over.wait(0.02):
                answers += api.predict("iris", [SETOSA], ids=[len(answers)])["predictions"]
            return answers

        with ThreadPoolExecutor(1) as pool:
            predicting = pool.submit(keep_predicting)
            try:
                postgres.stop()
                for reply in (
                    api.get("/readyz"),
                    api.get("/models"),
                    api.post("/datasets", content="a,y\n1,2"),
                ):
                    assert_refused(reply, 503, "database is unavailable")
                is_over.wait(2)
            finally:
                postgres.start()
                is_over.wait(0.5)
                is_over.set()
        assert set(predicting.result()) == {"setosa"}
        assert job_of(api, job, wait=120)["state"] == "succeeded"
        assert (api.train(dataset="iris")["version"], versions_of(api, "blobs")) == (2, [1])
        outcomes = {"ids": list(range(len(predicting.result()))), "labels": predicting.result()}
        assert api.post("/models/iris/outcomes", json=outcomes).json()["unknown"] == 0


def test_a_full_disk_or_a_damaged_artifact_harms_nothing_else(service):
    api = service.serve()
    api.upload(DATA / "iris.csv")
    for name in ("iris", "damaged"):
        api.train(dataset="iris", model=name)
    with transaction(service) as connection:
        owner = "(SELECT id FROM versions WHERE model = 'damaged')"
        connection.execute(
            text(f"UPDATE blob_parts SET data = :data WHERE owner_id = {owner}"), {"data": b"rot"}
        )
    assert_refused(
        api.post("/predict", json={"model": "damaged", "rows": []}), 409, "damaged.*Train the model again"
    )

    # A limit on the size of any file makes writes fail as a full disk does.
    processes, datasets = [psutil.Process(api.process.pid), *family(api.process)], api.get("/datasets").json()
    for process in processes:
        process.rlimit(resource.RLIMIT_FSIZE, (2**18, resource.RLIM_INFINITY))
    files = [blobs_csv(rows=20_000), *[blobs_csv(rows=2000)] * service.database_url.startswith("sqlite")]
    for file in files:
        assert_refused(api.post("/datasets", content=file), 503, "disk is full")
    assert api.predict("iris", [SETOSA])["predictions"] == ["setosa"]
    assert api.get("/datasets").json() == datasets

    for process in processes:
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert api.train(dataset=api.upload(files[-1])["id"], **QUICK)["version"] == 1


def test_fifty_simultaneous_uploads_and_trainings_under_one_name(service):
    # Both start at once on the empty database.
    servers = list(map(service.once_ready, [service.launch(), service.launch()]))

    def upload_and_train(number):
        api = servers[number % 2]
        return api.train(dataset=api.upload(blobs_csv(seed=number), name="same")["id"], **QUICK)["version"]

    with ThreadPoolExecutor(50) as pool:
        assert sorted(pool.map(upload_and_train, range(50))) == list(range(1, 51))
    assert "locked" not in service.log.read_text()


def test_sigterm_lets_a_request_finish_and_leaves_no_process(service):
    api, is_stopping = service.serve(), threading.Event()
    api.train(dataset=api.upload(DATA / "iris.csv")["id"])
    api.predict("iris", [SETOSA] * 20_000)
    api.upload(blobs_csv(rows=2000), name="blobs")
    job, processes = start_job(api, dataset="blobs", **ENDLESS), family(api.process)

    def slowly():
        yield b'{"model": "iris", "rows": '
        is_stopping.wait(0.5)
        api.process.send_signal(signal.SIGTERM)
        eventually(lambda: "Shutting down" in service.log.read_text())
        yield b'[[5.1, 3.5, 1.4, 0.2]], "ids": ["last"]}'

    assert api.post("/predict", content=slowly()).json()["predictions"] == ["setosa"]
    assert api.process.wait(30) == 0
    eventually(lambda: are_gone(processes))
    with transaction(service) as connection:
        assert connection.scalar(text("SELECT state FROM jobs WHERE id = :job"), {"job": job}) == "queued"
        assert connection.scalar(text("SELECT id FROM predictions")) == "last"
