"""The main job through a real server. TWINSERVE_DATABASE_URL names an empty database, or SQLite is used."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
from sklearn.model_selection import train_test_split

from benchmarks.bursts import burst, mixed_calls
from benchmarks.data import file_of, load, names_in, synthetic
from benchmarks.harness import Row, main, side_by_side
from benchmarks.server import Api, Service, database_in, eventually, pinned
from core import CWTELM
from core.encoding.learning import fit_encode

_ALGORITHMS = ("cwtelm", "fcwtelm", "rtelm")


@contextmanager
def fresh_service() -> Iterator[Service]:
    with tempfile.TemporaryDirectory() as folder, Service(database_in(Path(folder)), Path(folder)) as service:
        yield service


def restart(data: Path) -> Iterator[Row]:
    """Each set of `binary/` on a separate worker: accuracy in `metrics`, then on a fifth never uploaded."""

    def predict_all(api: Api) -> dict[tuple[str, str], list[object]]:
        return {
            (name, algorithm): api.predict(f"{name}-{algorithm}", rows.to_dict("records"))["predictions"]
            for name, rows in held_out.items()
            for algorithm in _ALGORITHMS
        }

    held_out, reported = {}, {}
    with fresh_service() as service:
        api = service.serve("--job-slots", "0")
        service.start("worker")
        for name in names_in(data, "binary"):
            frame = pd.read_csv(data / "binary" / f"{name}.csv")
            kept, held = train_test_split(frame, test_size=0.2, stratify=frame["class"], random_state=0)
            held_out[name] = held.astype(object).where(held.notna(), None)
            api.upload(kept.to_csv(index=False), name=name)
            for algorithm in _ALGORITHMS:
                result = api.train(dataset=name, model=f"{name}-{algorithm}", algorithm=algorithm)
                reported[name, algorithm] = result["metrics"]["accuracy"]
        before = predict_all(api)
        service.stop()
        after = predict_all(service.serve("--job-slots", "0"))

    yield "Algorithm", "In `metrics`", "Never uploaded", "Same after a restart"
    for algorithm in _ALGORITHMS:
        keys = [(name, algorithm) for name in held_out]
        tested = np.mean([(held_out[key[0]]["class"] == before[key]).mean() for key in keys])
        same = sum(before[key] == after[key] for key in keys)
        yield algorithm, f"{100 * np.mean([reported[key] for key in keys]):.2f}", f"{100 * tested:.2f}", same


def overhead(data: Path) -> Iterator[Row]:
    """Seconds for `/train?wait=`, metrics included, beside the bare tuned fit."""
    yield "Set", "`/train`", "Bare fit", "Solver", "Accuracy"
    with fresh_service() as service:
        api = service.serve()
        for name in [*names_in(data, "binary"), "magic"]:
            api.upload(file_of(data, name))
            examples, result = load(data, name), api.train(dataset=name)
            rows = fit_encode(examples.features, examples.supervision, 0)[1]
            served, bare = side_by_side(
                partial(api.train, dataset=name), partial(CWTELM().fit, rows, examples.labels), rounds=3
            )
            accuracy = 100 * result["metrics"]["accuracy"]
            yield name, f"{served:.2f}", f"{bare:.3f}", result["solver"], f"{accuracy:.1f}"


def upload(_: Path) -> Iterator[Row]:
    """A CSV file of 16 numbers, 3 categories and a label, sent as a form, beside `pyarrow.csv.read_csv`."""
    yield "File, MB", "Upload, seconds", "pyarrow, seconds", "Ratio", "Added memory ÷ size"
    for rows in (135_000, 1_350_000):
        matrix, labels = synthetic(rows)
        words = {
            f"word{at}": np.array(["north", "south", "east", "west"])[(matrix[:, at] % 4).astype(int)]
            for at in range(17, 20)
        }
        frame = pd.DataFrame(matrix[:, :16].round(5)).add_prefix("x").assign(**words, label=labels)
        with fresh_service() as service, tempfile.NamedTemporaryFile(suffix=".csv") as file:
            pyarrow.csv.write_csv(
                pa.Table.from_pandas(frame), file.name, pyarrow.csv.WriteOptions(quoting_style="none")
            )
            api, size = service.serve(), Path(file.name).stat().st_size
            api.upload("a,y\n1,2")
            send = partial(
                subprocess.run,
                ["curl", "-sf", "-o", os.devnull, "-F", f"file=@{file.name}", f"{api.base_url}/datasets"],
                check=True,
            )
            ours, theirs = side_by_side(send, partial(pyarrow.csv.read_csv, file.name))
            added = added_memory(psutil.Process(api.process.pid), send)
        yield (
            f"{size / 1e6:.0f}",
            f"{ours:.2f}",
            f"{theirs:.2f}",
            f"{ours / theirs:.1f}",
            f"{added / size:.1f}",
        )


def added_memory(server: psutil.Process, work: Callable[[], object]) -> int:
    """The peak, summed over all the server's processes, with shared pages counted once."""

    def used() -> int:
        total = 0
        for process in (server, *server.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
        return total

    before = peak = used()
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while not working.done():
            peak = max(peak, used())
    return peak - before


def workers(data: Path) -> Iterator[Row]:
    """Seconds for a study of 48 cells on one-slot workers, each held to a core of its own."""
    yield "Workers", "Seconds"
    with fresh_service() as service:
        api = service.serve("--job-slots", "0")
        names = [api.upload(file_of(data, name))["name"] for name in names_in(data, "binary")]
        request = {
            "datasets": names,
            "algorithms": _ALGORITHMS,
            "noise": {"kind": "labels", "levels": [0, 0.2]},
        }
        for count, core in enumerate(sorted(os.sched_getaffinity(0))[:2], start=1):
            with pinned(core):
                service.start("worker", "--job-slots", "1")
            api.study(**request | {"datasets": names[:2], "algorithms": ["elm"]})
            eventually(lambda: service.log.read_text().count("Job slot ready") == count)  # noqa: B023
            yield count, f"{side_by_side(partial(api.study, **request), rounds=1)[0]:.1f}"


def overload(data: Path) -> Iterator[Row]:
    """Simultaneous calls across fifteen routes, from uploads to pages, and `/readyz` meanwhile."""
    yield "Calls", "Right", "Refused", "The last ends, seconds", "Slowest `/readyz`, seconds"
    with fresh_service() as service:
        api, file = service.serve(), data / "multiclass" / "iris.csv"
        api.train(dataset=api.upload(file)["id"])
        row = [5.1, 3.5, 1.4, 0.2]
        calls = mixed_calls("iris", row, api.predict("iris", [row])["predictions"][0], file.read_text())
        for count in (200, 500):
            endings, probes = burst(api, calls, count)
            right, refused = (
                sum(each.is_right for each in endings),
                sum(each.status in (429, 503) for each in endings),
            )
            yield (
                count,
                right,
                refused,
                *(f"{max(each.seconds for each in ended):.2f}" for ended in (endings, probes)),
            )


if __name__ == "__main__":
    main(restart, overhead, upload, workers, overload)
