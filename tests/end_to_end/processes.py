"""Look at, and interfere with, the processes that a test has started."""

import json
import re
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from app.settings import Settings
from app.storage.database import connect
from benchmarks.server import eventually

ENDLESS = {"algorithm": "l1telm", "params": {"layer": "rbf", "nodes": 300, "solver": "osqp", "tol": 1e-12}}
"""On a few thousand rows, this runs for longer than any test."""
QUICK = {"algorithm": "lstelm", "params": {"layer": "linear"}}


def start_job(api, **request):
    job = api.post("/train", json=request).json()
    eventually(lambda: api.get(f"/jobs/{job['id']}").json()["progress"]["stage"] != "queued")
    return job["id"]


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


def _forks_from_the_template(process):
    """One for a slot or a reading process, and two for a compute process."""
    return sum("forkserver" in " ".join(each.cmdline()) for each in process.parents()[:2])


def compute_process(worker):
    """Waits for one, since a slot may be replacing it."""

    def look():
        for process in family(worker):
            with suppress(psutil.NoSuchProcess):
                if _forks_from_the_template(process) == 2 and process.status() != psutil.STATUS_ZOMBIE:
                    return process
        return None

    return eventually(look)


def are_gone(processes):
    alive = psutil.wait_procs(processes, timeout=0)[1]
    return all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@contextmanager
def frozen(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def peak_memory(process):
    """The most bytes that it has held."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def job_of(api, job, wait=0):
    return api.get(f"/jobs/{job}", params={"wait": wait}).json()


def transaction(service):
    return connect(Settings(database_url=service.database_url)).begin()


def log_of(service):
    """Fails on a line that is not JSON."""
    return list(map(json.loads, service.log.read_text().splitlines()))


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def run_first_in_children(service, line):
    """Each process that the service spawns from now on starts with this line of Python."""
    folder = service.log.parent
    (folder / "sitecustomize.py").write_text(
        f"import re, sys\nif re.search('spawn_main|forkserver', ' '.join(sys.orig_argv)): {line}"
    )
    paths = [str(folder), service.environment.get("PYTHONPATH")]
    service.environment["PYTHONPATH"] = ":".join(filter(None, paths))
