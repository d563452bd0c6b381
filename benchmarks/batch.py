"""A batch job through a real server, beside a CatBoost program that reads, scores and writes the same CSV."""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
from catboost import CatBoostClassifier

from benchmarks.data import synthetic
from benchmarks.harness import Row, main, side_by_side
from benchmarks.server import Api, Service, eventually
from benchmarks.service import added_memory, fresh_service

_TRAINING_ROWS = 5000
_SIZES = (250_000, 1_000_000)
"""Two, to show how the memory grows."""


def batch(_: Path) -> Iterator[Row]:
    """An id and 20 numbers a row, with default models. Ours is the job and its download, after the upload."""
    yield "Rows", "Output", "Upload, s", "Ours, s", "CatBoost, s", "Ours, added MB", "CatBoost, added MB"
    matrix, labels = synthetic(_TRAINING_ROWS + max(_SIZES))
    frame = pd.DataFrame(matrix.round(4)).add_prefix("x")
    training, labels = frame[:_TRAINING_ROWS], labels[:_TRAINING_ROWS]
    with fresh_service() as service, tempfile.TemporaryDirectory() as name:
        folder, api = Path(name), service.serve()
        api.upload(training.assign(label=labels).to_csv(index=False), name="numbers")
        api.train(dataset="numbers")
        peer = CatBoostClassifier(verbose=0, allow_writing_files=False).fit(training, labels)
        peer.save_model(str(folder / "model"))
        for rows in _SIZES:
            table = pa.Table.from_pandas(frame[-rows:].assign(id=range(rows)), preserve_index=False)
            pyarrow.csv.write_csv(table, folder / "rows.csv")
            started = time.perf_counter()
            api.upload(folder / "rows.csv", as_written="true")
            upload = f"{time.perf_counter() - started:.2f}"
            for output in ("Labels", "Probabilities"):
                api = _restarted(service)
                yield f"{rows:,}", output, upload, *_compare(api, folder, probabilities=output != "Labels")


def _restarted(service: Service) -> Api:
    """A process keeps memory that it has freed, which would hide what the next job takes."""
    service.stop()
    service.log.write_text("")
    api = service.serve()
    eventually(lambda: "Job slot ready" in service.log.read_text())
    return api


def _compare(api: Api, folder: Path, *, probabilities: bool) -> Row:
    """Each one's seconds, and then its peak memory. CatBoost's start and imports count in neither."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(_catboost_loaded, folder).result()
        peer = psutil.Process(pool.submit(os.getpid).result())
        ours = partial(_ours, api, folder, probabilities)

        def theirs() -> None:
            pool.submit(_catboost, folder, probabilities).result()

        sizes = added_memory(psutil.Process(api.process.pid), ours), added_memory(peer, theirs)
        times = side_by_side(ours, theirs, rounds=3)
    return [*(f"{each:.2f}" for each in times), *(f"{each / 1e6:.0f}" for each in sizes)]


def _ours(api: Api, folder: Path, probabilities: bool) -> None:
    request = {"model": "numbers", "dataset": "rows", "probabilities": probabilities, "keep": ["id"]}
    job = api.post("/predict/batch?wait=600", json=request).raise_for_status().json()
    (folder / "ours.csv").write_bytes(api.get(job["result"]["output"]).raise_for_status().content)


def _catboost_loaded(folder: Path) -> CatBoostClassifier:
    return CatBoostClassifier().load_model(str(folder / "model"))


def _catboost(folder: Path, probabilities: bool) -> None:
    """It reads and writes with pyarrow, as the service does, and uses every core."""
    model, table = _catboost_loaded(folder), pyarrow.csv.read_csv(folder / "rows.csv")
    shares = model.predict_proba(table.drop_columns("id").to_pandas())
    columns = {"id": table["id"], "prediction": shares.argmax(axis=1)}
    if probabilities:
        columns |= {f"probability_{label}": each for label, each in enumerate(shares.T)}
    pyarrow.csv.write_csv(pa.table(columns), folder / "theirs.csv")


if __name__ == "__main__":
    main(batch)
