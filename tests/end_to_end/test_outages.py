"""Every wait on the database ends, and afterwards everything catches up."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import yaml

from benchmarks.bursts import Call, burst, mixed_calls
from benchmarks.outages import Hanging
from benchmarks.server import COMMAND, Service, eventually
from tests.end_to_end.processes import QUICK, are_gone, family, frozen, job_of, log_of
from tests.end_to_end.proxies import pgbouncer
from tests.postgres import Postgres
from tests.samples import DATA, ROOT, SETOSA, blobs_csv

CALLS = mixed_calls("iris", list(SETOSA.values()), "setosa", blobs_csv())
PROMISED_SECONDS = 10


def with_iris(api):
    api.train(dataset=api.upload(DATA / "iris.csv")["id"], **QUICK)
    api.predict("iris", [SETOSA])
    return api


@pytest.mark.usefixtures("postgres")
def test_while_postgres_is_frozen_calls_get_503_predictions_go_on_and_sigterm_works(tmp_path):
    with Postgres() as postgres, Service(postgres.new_database(), tmp_path) as service:
        api = with_iris(service.serve())
        api.put("/models/iris/aliases/live", json={"version": 1}).raise_for_status()
        with frozen(postgres.processes()):
            endings, probes = burst(api, CALLS, 90)
            assert api.predict("iris:1", [SETOSA])["predictions"] == ["setosa"]
            processes = family(api.process)
            api.process.terminate()
            assert api.process.wait(20) == 0
            eventually(lambda: are_gone(processes))

    for each in (*endings, *probes):
        needs_no_database = each.call.line.endswith(("/predict", "/infer", "/metrics"))
        assert (each.status, each.seconds < PROMISED_SECONDS) == (200 if needs_no_database else 503, True), (
            each
        )
    assert not any("SELECT" in str(line) or line["level"] == "error" for line in log_of(service))


def test_after_a_hang_revocation_and_aliases_catch_up_and_jobs_run(service, tmp_path):
    database = Hanging(service.database_url)
    key = subprocess.check_output([COMMAND, "keys", "create"], env=service.environment, text=True).strip()
    other = service.launch("--job-slots", "0")
    with Service(database.url, tmp_path, api_key="kept", worker_timeout="3") as cut_off:
        api, other = cut_off.serve(), service.once_ready(other)
        api.headers["Authorization"] = other.headers["Authorization"] = f"Bearer {key}"
        with_iris(api).upload(blobs_csv(rows=2000), name="blobs")
        job = api.post("/train", json={"dataset": "blobs"}).json()["id"]
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(job_of, api, job, 120)
            eventually(lambda: job_of(api, job)["state"] == "running")
            with database.hang():
                refused = api.put("/models/iris/aliases/staging", json={"version": 1})
                assert api.predict("iris", [SETOSA])["version"] == 1
        assert (refused.status_code, refused.elapsed.total_seconds() < PROMISED_SECONDS) == (503, True)
        assert waiting.result()["state"] == "succeeded"

        other.train(dataset="iris", promote=True, **QUICK)
        eventually(lambda: api.predict("iris", [SETOSA])["version"] == 2, PROMISED_SECONDS)
        subprocess.run([COMMAND, "keys", "revoke", "key"], env=service.environment, check=True)
        eventually(lambda: api.post("/predict", json={}).status_code == 401, PROMISED_SECONDS)


@pytest.mark.parametrize("service", ["postgres"], indirect=True)
def test_connections_to_a_server_that_has_become_a_standby_are_given_up(service):
    with psycopg.connect(service.database_url, autocommit=True) as admin:
        api, name = with_iris(service.serve()), admin.info.dbname
        # Sessions that start now stay read-only, as those to a demoted primary do, and later ones are not.
        admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s AND pid <> %s"
        admin.execute(others, [name, admin.info.backend_pid])
        burst(api, [Call("GET /models", "")], 20)
        admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")

    eventually(lambda: api.put("/models/iris/aliases/new", json={"version": 1}).is_success, PROMISED_SECONDS)
    assert api.train(dataset="iris", **QUICK)["version"] == 2


def test_pgbouncer_in_transaction_mode_works(postgres, tmp_path):
    with pgbouncer(postgres.new_database()) as url, Service(url, tmp_path) as service:
        api = with_iris(service.serve())
        endings, probes = burst(api, CALLS, 150)
        assert [each for each in (*endings, *probes) if not each.is_right] == []
        assert api.train(dataset="iris", grid={"C": [1, 2]}, folds=3, **QUICK)["version"] == 2
    assert [line for line in log_of(service) if line["level"] != "info"] == []


def test_a_sql_ascii_database_with_the_compose_files_password_works(postgres, tmp_path):
    password, url = "p@ss%41/:#", postgres.new_database("ENCODING 'SQL_ASCII' TEMPLATE template0")
    postgres.add_user("twinserve", password)
    environment = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["api"]["environment"]
    with Service(url, tmp_path) as service:
        for name, value in environment.items():
            value = value.replace("@postgres/twinserve", f"@{url.partition('@')[2]}")
            service.environment[name] = value.replace("${POSTGRES_PASSWORD:-twinserve}", password)
        api = service.serve()
        api.upload("größe,y\n" + "1,小\n9,大\n" * 5, name="大小")
        api.train(dataset="大小", **QUICK)

        assert api.predict("大小", [{"größe": 9}])["predictions"] == ["大"]
