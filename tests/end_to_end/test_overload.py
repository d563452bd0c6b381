"""Overload queues, or is refused. It never locks the service up, and nothing is done many times over."""

import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse
from pathlib import Path

import psutil
import pytest

from benchmarks.bursts import Call, burst, mixed_calls
from benchmarks.server import eventually
from tests.end_to_end.processes import QUICK, family, frozen, log_of, run_first_in_children
from tests.samples import DATA, SETOSA, blobs_csv


def test_simultaneous_calls_across_the_routes_all_end_and_the_service_stays_ready(service):
    api = service.serve()
    api.train(dataset=api.upload(DATA / "iris.csv")["id"])
    calls = mixed_calls("iris", list(SETOSA.values()), "setosa", blobs_csv())

    endings, probes = burst(api, calls, 200)
    assert [each for each in (*endings, *probes) if not each.is_right] == []
    endings, probes = burst(api, calls, 500)
    assert [each for each in endings if not each.is_right and each.status not in (429, 503)] == []
    assert all(each.is_right for each in probes)
    assert [line for line in log_of(service) if line["level"] != "info"] == []


def test_calls_past_a_lanes_capacity_are_refused_while_those_ahead_still_wait(fresh_api):
    fresh_api.upload("a,y\n1,x\n")
    with ThreadPoolExecutor(1) as pool:
        with frozen(family(fresh_api.process)):
            sending = pool.submit(burst, fresh_api, [Call("POST /datasets", '"rows":1', "a,y\n1,x\n")], 260)
            eventually(lambda: fresh_api.log.read_text().count('"status": 429') == 4)
        endings, _ = sending.result()

    assert sorted(each.status for each in endings) == [201] * 256 + [429] * 4
    assert all("retry-after: " in each.text for each in endings if each.status == 429)


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_a_body_that_stalls_is_refused_and_leaves_no_file(service):
    service.environment |= {"TWINSERVE_STALL_TIMEOUT": "2"}
    api, connections = service.serve("--job-slots", "0"), []
    for path in ("/datasets", "/predict", "/train"):
        connections.append(socket.create_connection(("127.0.0.1", api.base_url.port), timeout=30))
        connections[-1].sendall(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\na,".encode()
        )

    def spooled():
        return [
            each.path for each in psutil.Process(api.process.pid).open_files() if "/twinserve-" in each.path
        ]

    (file,) = eventually(spooled)
    for reply in map(HTTPResponse, connections):
        reply.begin()
        assert (reply.status, b"TWINSERVE_STALL_TIMEOUT" in reply.read()) == (408, True)
    eventually(lambda: not Path(file).exists(), 5)


def test_a_model_is_loaded_once_and_a_moved_alias_never_answers_with_the_old_one(fresh_api):
    api, server = fresh_api, psutil.Process(fresh_api.process.pid)
    # A model keeps its categories' names, which is a quick way to make a large one.
    for length in (1, 500_000):
        rows = "".join(f"c{each}{'x' * length},{each % 2}\n" for each in range(40)) * 3
        api.upload(f"a,y\n{rows}", name="wide", types='{"a": "category"}')
        api.train(dataset="wide", **QUICK)
    size = len(api.get("/models/wide:2/artifact").content)

    assert api.predict("wide", [["?"]])["version"] == 1
    before = server.io_counters().read_chars
    api.put("/models/wide/aliases/live", json={"version": 2})
    refs = ("wide", "wide:2", "wide@live")
    calls = [Call("POST /predict", '"version":2', {"model": ref, "rows": [["?"]]}) for ref in refs]
    assert all(each.is_right for each in burst(api, [*calls, Call("GET /jobs?limit=1", "items")], 60)[0])
    # SQLite's pages are all that the process reads in bulk.
    assert 0.5 < (server.io_counters().read_chars - before) / size < 1.5


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_api_processes_that_are_slow_to_start_are_not_killed(service):
    run_first_in_children(service, "import time; time.sleep(6)")

    assert service.serve("--workers", "2", "--job-slots", "0").get("/readyz").status_code == 200
    assert "died" not in service.log.read_text()
