"""No job is stranded or held up, and none leaves litter."""

import os
import signal

import httpx
import pytest
from sqlalchemy import inspect, text

from benchmarks.server import eventually
from tests.app.replies import sample
from tests.end_to_end.processes import (
    ENDLESS,
    QUICK,
    compute_process,
    family,
    job_of,
    kill_all,
    log_of,
    run_first_in_children,
    start_job,
    transaction,
)
from tests.samples import DATA, SETOSA, blobs_csv

SMALL_GRID = {"dataset": "iris", "grid": {"C": [1, 2]}, "folds": 3, **QUICK}


def row_counts(service):
    with transaction(service) as connection:
        tables = inspect(connection)
        schemas = [None, *{"dbos"}.intersection(tables.get_schema_names())]
        names = [
            ".".join(filter(None, [each, name])) for each in schemas for name in tables.get_table_names(each)
        ]
        return {name: connection.scalar(text(f"SELECT count(*) FROM {name}")) for name in names}


def refuse_writes(service, event, table):
    """Make a kind of statement fail with an error that is no outage, until the result is called."""
    trigger = f"CREATE TRIGGER broken BEFORE {event} ON {table} FOR EACH ROW"
    with transaction(service) as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"{trigger} BEGIN SELECT RAISE(ABORT, 'secret'); END")
            undo = "DROP TRIGGER broken"
        else:
            body = "$$ BEGIN RAISE 'secret'; END $$ LANGUAGE plpgsql"
            connection.exec_driver_sql(f"CREATE FUNCTION broken() RETURNS trigger AS {body}")
            connection.exec_driver_sql(f"{trigger} EXECUTE FUNCTION broken()")
            undo = "DROP FUNCTION broken CASCADE"

    def mend():
        with transaction(service) as connection:
            connection.exec_driver_sql(undo)

    return mend


def test_a_cancel_frees_the_queue_a_study_holds_nothing_up_and_deleted_jobs_leave_only_their_count(service):
    api = service.serve("--job-slots", "1")
    api.upload(DATA / "iris.csv")
    api.upload(blobs_csv(rows=2000), name="slow")
    eventually(lambda: sample(api, "twinserve_job_slots"))
    before = row_counts(service)

    huge = start_job(api, dataset="iris", grid={"C": list(range(1, 2001))}, folds=3, **QUICK)
    api.post(f"/jobs/{huge}/cancel").raise_for_status()
    assert row_counts(service)["steps"] == 0

    # None of its 5,000 cells ever ends.
    endless = {"algorithms": [ENDLESS["algorithm"]], "params": ENDLESS["params"]}
    study = api.post("/studies", json={"datasets": ["slow"], "sweep": {"C": list(range(1, 5001))}, **endless})
    eventually(lambda: job_of(api, study.json()["id"])["state"] == "running")
    cell = compute_process(api.process)
    assert api.post("/train?wait=60", json=SMALL_GRID).json()["state"] == "succeeded"
    assert cell.is_running()

    api.post(f"/jobs/{study.json()['id']}/cancel").raise_for_status()
    for job in api.get("/jobs").json()["items"]:
        api.delete(f"/jobs/{job['id']}").raise_for_status()
    api.delete("/models/iris").raise_for_status()
    changed = {name for name, count in row_counts(service).items() if count != before[name]}
    assert changed == {"models", "job_totals"}
    assert sample(api, "twinserve_job_seconds_count") == 3


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_a_grid_is_not_starved_and_a_caller_who_has_gone_is_not_waited_for(service):
    api = service.serve("--job-slots", "0")
    api.upload(DATA / "iris.csv")
    grid, *later = (
        api.post("/train", json=each).json()["id"]
        for each in [SMALL_GRID, *[{"dataset": "iris", **QUICK}] * 5]
    )
    with pytest.raises(httpx.ReadTimeout):
        api.get(f"/jobs/{grid}?wait=3600", headers={"X-Request-ID": "gone"}, timeout=0.3)
    eventually(lambda: '"gone"' in service.log.read_text(), 20)
    service.start("worker", "--job-slots", "1")

    assert job_of(api, later[-1], wait=60)["started_at"] > job_of(api, grid, wait=60)["finished_at"]


def test_an_unexpected_database_error_retries_the_step_or_fails_the_job_and_is_logged_without_sql(service):
    api = service.serve("--job-slots", "1")
    api.upload(DATA / "iris.csv")

    mend = refuse_writes(service, "UPDATE", "jobs")
    job = api.post("/train", json={"dataset": "iris", **QUICK}).json()["id"]
    eventually(lambda: "Unexpected error in a job slot" in service.log.read_text())
    mend()
    assert job_of(api, job, wait=60)["state"] == "succeeded"

    refuse_writes(service, "INSERT", "versions")
    failed = api.post("/train?wait=60", json={"dataset": "iris", **QUICK}).json()
    assert (failed["state"], "unexpected error" in failed["error"]) == ("failed", True)
    assert [line["place"] for line in log_of(service) if line.get("job") == failed["id"]]
    assert not any(word in service.log.read_text() for word in ("secret", "UPDATE", "INSERT", "Traceback"))


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_a_failure_in_the_search_for_suspects_keeps_the_model(service):
    run_first_in_children(service, "from app.diagnostics import suspects; suspects.find = None")
    api = service.serve("--job-slots", "1")
    api.upload(DATA / "iris.csv")

    assert "suspect rows failed" in api.train(dataset="iris", **QUICK)["dataset"]["warnings"][-1]
    assert api.predict("iris", [SETOSA])["predictions"] == ["setosa"]
    assert api.get("/models/iris/suspects").status_code == 404
    assert "no suspect rows" in api.get("/console/models/iris/suspects").text


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_attempts_lost_to_the_database_are_not_blamed_on_memory_and_a_killed_slot_is_not_counted(service):
    api = service.serve("--job-slots", "0")
    api.upload(DATA / "iris.csv")
    job = api.post("/train", json={"dataset": "iris", **QUICK}).json()["id"]
    # SQLite reports a missing table with the same kind of error as a full disk.
    with transaction(service) as connection:
        connection.exec_driver_sql("ALTER TABLE blob_parts RENAME TO mislaid")
    worker = service.start("worker", "--job-slots", "1")
    assert "The database failed this job 5 times" in job_of(api, job, wait=90)["error"]

    # No other slot is left to notice that this one has gone.
    assert sample(api, "twinserve_job_slots") == 1
    kill_all([worker, *family(worker)])
    assert eventually(lambda: sample(api, "twinserve_job_slots") == 0, 20)


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_ctrl_c_during_osqp_puts_the_job_back_and_its_slot_is_no_longer_counted(service):
    api, worker = service.serve("--job-slots", "0"), service.start("worker", "--job-slots", "1")
    api.upload(blobs_csv(rows=2000), name="slow")
    job = start_job(api, dataset="slow", **ENDLESS)
    computing = compute_process(worker)
    # The signal reaches this process before its slot can act. Repeating it makes sure that one meets OSQP.
    spent = computing.cpu_times().user
    while computing.cpu_times().user < spent + 6:
        computing.send_signal(signal.SIGINT)
        assert job_of(api, job, wait=0.1)["state"] == "running"
    os.killpg(worker.pid, signal.SIGINT)
    worker.wait(30)

    assert job_of(api, job)["state"] == "queued"
    assert sample(api, "twinserve_job_slots") == 0
    assert [line for line in log_of(service) if line["level"] != "info"] == []
