"""Mixed traffic for ten minutes, or SOAK_SECONDS, with bursts, cancels, promotions, kills and hangs.

TWINSERVE_DATABASE_URL names an empty database, or SQLite is used.
"""

import os
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
from sqlalchemy import text

from app.settings import Settings
from app.storage.database import connect
from benchmarks.bursts import Ending, burst, mixed_calls
from benchmarks.harness import Row, main
from benchmarks.outages import Hanging
from benchmarks.server import Service, database_in, eventually

_BURST_CALLS = 200
_HANG_SECONDS = 12


class _RefusedError(Exception):
    pass


class _Soak:
    """Each public method is one kind of trouble or traffic, which is repeated on a thread of its own."""

    def __init__(self, service: Service, database: Hanging, file: Path) -> None:
        self._service, self._database, self._file, self._rng = service, database, file, random.Random(0)
        self._api = service.serve("--job-slots", "0")
        self._workers = [service.start("worker", "--job-slots", "1") for _ in range(2)]
        self._rows = pd.read_csv(file).drop(columns="class").to_numpy().tolist()
        # The same file and seed give the same model, so no promotion may change an answer.
        for _ in range(2):
            self._api.train(dataset=self._api.upload(file)["id"])
        self._expected = self._api.predict("wdbc", self._rows)["predictions"]
        self._counts, self._slowest_refusal = Counter[str](), 0.0
        self._jobs, self._cancelled, self._memory = list[Any](), list[str](), list[int]()
        self._endings = list[Ending]()

    def predict(self) -> None:
        picks = self._rng.choices(range(len(self._rows)), k=self._rng.choice([1] * 50 + [200] * 10 + [8000]))
        answer = self._call(
            "POST", "/predict", json={"model": "wdbc", "rows": [self._rows[at] for at in picks]}
        )
        self._counts["predictions"] += 1
        self._counts["wrong"] += answer["predictions"] != [self._expected[at] for at in picks]

    def submit(self) -> None:
        dataset = self._call("POST", "/datasets?name=more", content=self._file.read_bytes())["id"]
        path, extra = self._rng.choice([("/train", {"promote": True}), ("/predict/batch", {})])
        self._jobs.append(self._call("POST", path, json={"dataset": dataset, "model": "wdbc", **extra}))

    def cancel(self) -> None:
        grid = {"dataset": "wdbc", "model": "cancelled", "grid": {"C": list(range(1, 501))}}
        job = self._call("POST", "/train", json=grid)["id"]
        time.sleep(self._rng.uniform(0, 2))
        eventually(lambda: self._api.post(f"/jobs/{job}/cancel").is_success)
        self._cancelled.append(job)

    def promote(self) -> None:
        for version in (1, 2):
            self._call("PUT", "/models/wdbc/aliases/moving", json={"version": version})
            answer = self._call("POST", "/predict", json={"model": "wdbc@moving", "rows": self._rows[:1]})
            self._counts["promotions"] += 1
            self._counts["stale"] += answer["version"] != version

    def burst(self) -> None:
        calls = mixed_calls("wdbc", self._rows[0], self._expected[0], "a,y\n1,x\n")
        self._endings += burst(self._api, calls, _BURST_CALLS)[0]

    def kill(self) -> None:
        victim = self._workers.pop(0)
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(victim.pid)
            self._rng.choice([parent, *parent.children(recursive=True)]).kill()
        time.sleep(3)
        victim.kill()
        self._workers.append(self._service.start("worker", "--job-slots", "1"))
        self._counts["kills"] += 1

    def hang(self) -> None:
        with self._database.hang():
            time.sleep(_HANG_SECONDS)
        self._counts["hangs"] += 1

    def weigh(self) -> None:
        self._memory.append(psutil.Process(self._api.process.pid).memory_info().rss)

    def figures(self) -> Iterator[Row]:
        # A worker that starts during a hang exits, and would be restarted by whatever runs it.
        self._service.start("worker", "--job-slots", "1")
        eventually(lambda: not any(self._listed(state) for state in ("queued", "running")), 600)
        counts, endings = self._counts, self._endings
        states = Counter(self._api.get(f"/jobs/{job['id']}").json()["state"] for job in self._jobs)
        versions = len(self._api.get("/models/wdbc/versions?limit=1000").json()["items"]) - 2
        refused = [each for each in endings if each.status in (429, 503)]
        right = sum(each.is_right for each in endings)
        with connect(Settings(database_url=self._service.database_url)).begin() as connection:
            left = connection.scalar(text("SELECT count(*) FROM steps"))
        size = len(self._memory) / 5
        fifths = [max(self._memory[int(size * each) : int(size * (each + 1))]) for each in range(5)]
        yield "Workers killed; hangs of the database", f"{counts['kills']}; {counts['hangs']}"
        yield "Jobs accepted; succeeded", f"{len(self._jobs)}; {states['succeeded']}"
        yield "Trainings; versions added", f"{sum(job['kind'] == 'train' for job in self._jobs)}; {versions}"
        yield "Jobs failed, the bursts' included", len(self._listed("failed"))
        yield from Counter(f"Failed with: {job['error']}" for job in self._listed("failed")).items()
        odd = [each for each in endings if not each.is_right and each not in refused]
        yield from Counter(f"Neither: {each.call.line} got {each.status}" for each in odd).items()
        yield "Grids cancelled; queue entries left", f"{len(self._cancelled)}; {left}"
        yield "Prediction requests; wrong answers", f"{counts['predictions']:,}; {counts['wrong']}"
        yield "Promotions; answers from the old version", f"{counts['promotions']}; {counts['stale']}"
        yield (
            "Calls in bursts: right; refused; neither",
            f"{right:,}; {len(refused)}; {len(endings) - right - len(refused)}",
        )
        slowest = max([self._slowest_refusal, *(each.seconds for each in refused)])
        yield "The slowest refusal, seconds", f"{slowest:.1f}"
        yield (
            "The API's peak MiB in each fifth of the run",
            ", ".join(f"{each / 2**20:.0f}" for each in fifths),
        )

    def _listed(self, state: str) -> Any:
        return self._api.get("/jobs", params={"state": state, "limit": 1000}).json()["items"]

    def _call(self, method: str, path: str, **request: Any) -> Any:
        reply = self._api.request(method, path, **request)
        if reply.status_code in (429, 503):
            self._slowest_refusal = max(self._slowest_refusal, reply.elapsed.total_seconds())
            raise _RefusedError
        return reply.raise_for_status().json()


def soak(data: Path) -> Iterator[Row]:
    """Every answer is compared with the one given before the traffic began."""
    with tempfile.TemporaryDirectory() as folder:
        database = Hanging(database_in(Path(folder)))
        with Service(database.url, Path(folder)) as service:
            run, rng = _Soak(service, database, data / "binary" / "wdbc.csv"), random.Random(1)
            deadline = time.monotonic() + float(os.environ.get("SOAK_SECONDS", 600))

            def repeat(work: Callable[[], None], pause: float) -> None:
                while (due := time.monotonic() + pause * rng.uniform(0.5, 1.5)) < deadline:
                    time.sleep(max(due - time.monotonic(), 0))
                    with suppress(_RefusedError):
                        work()

            pauses = {
                run.predict: 0.01,
                run.weigh: 1,
                run.promote: 1,
                run.submit: 3,
                run.cancel: 10,
                run.kill: 15,
                run.burst: 40,
                run.hang: 60,
            }
            with ThreadPoolExecutor(len(pauses)) as pool:
                list(pool.map(repeat, pauses, pauses.values()))
            yield "Figure", "Value"
            yield from run.figures()


if __name__ == "__main__":
    main(soak)
