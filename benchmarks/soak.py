"""Mixed traffic for ten minutes, or SOAK_SECONDS, while workers are killed at random."""

import os
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.harness import Row, main
from benchmarks.service import fresh_service


def soak(data: Path) -> Iterator[Row]:
    """Every answer is compared with the one given before the traffic began."""
    seconds = float(os.environ.get("SOAK_SECONDS", 600))
    file, rng = data / "binary" / "wdbc.csv", random.Random(0)
    rows = pd.read_csv(file).drop(columns="class").to_numpy().tolist()
    with fresh_service() as service:
        api = service.serve("--job-slots", "0")
        workers = [service.start("worker", "--job-slots", "1") for _ in range(2)]
        api.train(dataset=api.upload(file)["id"], promote=True)
        expected, jobs, memory = api.predict("wdbc", rows)["predictions"], list[str](), list[int]()
        answers, deadline = list[bool](), time.monotonic() + seconds

        def predict() -> None:
            picks = rng.choices(range(len(rows)), k=rng.choice([1] * 50 + [200] * 10 + [8000]))
            answers.append(
                api.predict("wdbc", [rows[each] for each in picks])["predictions"]
                == [expected[each] for each in picks]
            )

        def submit() -> None:
            # The same file and seed give the same model, so promoting it must change no answer.
            dataset = api.upload(file)["id"]
            path = rng.choice(["/train", "/predict/batch"])
            request = {"model": "wdbc", **({"promote": True} if path == "/train" else {})}
            jobs.append(api.post(path, json={"dataset": dataset, **request}).raise_for_status().json()["id"])

        def kill() -> None:
            victim = workers.pop(0)
            with suppress(psutil.NoSuchProcess):
                rng.choice(
                    [psutil.Process(victim.pid), *psutil.Process(victim.pid).children(recursive=True)]
                ).kill()
            time.sleep(3)
            victim.kill()
            workers.append(service.start("worker", "--job-slots", "1"))
            kills.append(victim.pid)

        def repeat(work: Callable[[], object], pause: float) -> None:
            while time.monotonic() < deadline:
                work()
                time.sleep(pause * rng.uniform(0.5, 1.5))

        kills, server = list[int](), psutil.Process(api.process.pid)
        chores = {
            predict: 0.01,
            submit: 2.0,
            kill: 15.0,
            lambda: memory.append(server.memory_info().rss): 1.0,
        }
        with ThreadPoolExecutor(len(chores)) as pool:
            list(pool.map(repeat, chores, chores.values()))
        ended = [api.get(f"/jobs/{job}?wait=300").json() for job in jobs]
        versions = len(api.get("/models/wdbc/versions?limit=1000").json()["items"]) - 1

    fifths = [max(memory[len(memory) * each // 5 : len(memory) * (each + 1) // 5]) for each in range(5)]
    yield "Figure", "Value"
    yield "Workers killed", len(kills)
    yield "Jobs accepted; succeeded", f"{len(jobs)}; {sum(job['state'] == 'succeeded' for job in ended)}"
    yield "Trainings; versions added", f"{sum(job['kind'] == 'train' for job in ended)}; {versions}"
    yield "Prediction requests; wrong answers", f"{len(answers):,}; {answers.count(False)}"
    yield "The API's peak MiB in each fifth of the run", ", ".join(f"{each / 2**20:.0f}" for each in fifths)


if __name__ == "__main__":
    main(soak)
