"""Look at, and interfere with, the processes that a test has started."""

from contextlib import suppress

import psutil

from benchmarks.server import eventually

ENDLESS = {"algorithm": "l1telm", "params": {"layer": "rbf", "nodes": 300, "solver": "osqp", "tol": 1e-12}}
"""On a few thousand rows, this runs for longer than any test."""


def start_job(api, **request):
    job = api.post("/train", json=request).json()
    eventually(lambda: api.get(f"/jobs/{job['id']}").json()["progress"]["stage"] != "queued")
    return job["id"]


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


def compute_process(worker):
    """Waits for one, since a slot may be replacing it."""

    def look():
        for process in family(worker):
            with suppress(psutil.NoSuchProcess):
                if all("spawn_main" in " ".join(each.cmdline()) for each in (process, process.parent())):
                    return process
        return None

    return eventually(look)


def are_gone(processes):
    alive = psutil.wait_procs(processes, timeout=0)[1]
    return all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
