"""Real twinserve processes on one database, for the benchmarks and the tests to call."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx

Found = TypeVar("Found")

COMMAND = Path(sys.executable).parent / "twinserve"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def database_in(folder: Path) -> str:
    """The empty database that TWINSERVE_DATABASE_URL names, or else a SQLite file."""
    return os.environ.get("TWINSERVE_DATABASE_URL", f"sqlite:///{folder}/twinserve.db")


def eventually(look: Callable[[], Found], seconds: float = 60) -> Found:
    """The first true answer. A server that is not listening yet counts as a false one."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if found := look():
                return found
        time.sleep(0.05)
    raise TimeoutError(f"Still false after {seconds} s.")


@contextmanager
def pinned(core: int) -> Iterator[None]:
    """Processes started inside the block, and all their children, run on that core alone."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


class Api(httpx.Client):
    """The usual calls, each of which must succeed."""

    process: subprocess.Popen[bytes]
    log: Path
    database_url: str

    def upload(self, file: Path | bytes | str, **options: str) -> Any:
        sent = (file.name, file.read_bytes()) if isinstance(file, Path) else ("upload.csv", file)
        return self._succeeded(self.post("/datasets", files={"file": sent}, data=options))

    def train(self, **request: Any) -> Any:
        return self._result_of("/train", request)

    def study(self, **request: Any) -> Any:
        return self._result_of("/studies", request)

    def _result_of(self, path: str, request: dict[str, Any]) -> Any:
        job = self._succeeded(self.post(path, params={"wait": 3600}, json=request))
        if job["state"] != "succeeded":
            raise RuntimeError(job)
        return job["result"]

    def predict(self, model: str, rows: list[Any], **options: Any) -> Any:
        return self._succeeded(self.post("/predict", json={"model": model, "rows": rows, **options}))

    @staticmethod
    def _succeeded(reply: httpx.Response) -> Any:
        if not reply.is_success:
            raise RuntimeError(reply.text)
        return reply.json()


class Service:
    """Stops every process that it started when its block ends. Their output is in `folder`/log."""

    def __init__(self, database_url: str, folder: Path, **settings: str) -> None:
        self.command, self._folder = COMMAND, folder
        self.database_url, self.log = database_url, folder / "log"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TWINSERVE_")}
        chosen = {"database_url": database_url, **settings}
        self.environment = inherited | {f"TWINSERVE_{name.upper()}": value for name, value in chosen.items()}
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [self.command, *arguments],
                cwd=self._folder,
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def serve(self, *arguments: str) -> Api:
        return self.once_ready(self.launch(*arguments))

    def launch(self, *arguments: str) -> Api:
        port = free_port()
        api = Api(base_url=f"http://127.0.0.1:{port}", timeout=3660, trust_env=False)
        api.log, api.database_url = self.log, self.database_url
        api.process = self.start("serve", "--port", str(port), *arguments)
        return api

    def once_ready(self, api: Api) -> Api:
        eventually(lambda: api.process.poll() is not None or api.get("/healthz").is_success)
        if api.process.poll() is not None:
            raise RuntimeError(self.log.read_text())
        return api

    def stop(self) -> None:
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            process.wait(30)
