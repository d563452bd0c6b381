"""How long a fit and a prediction take in process, beside the peers."""

import contextlib
import io
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import hpelm
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.preprocessing import StandardScaler

from benchmarks import peers
from benchmarks.catalogue import present, require
from benchmarks.data import first_split, names_in, synthetic
from benchmarks.harness import Row, main, side_by_side
from core import CWTELM, FCWTELM, RTELM, TwinKSOCP
from core.estimators.base import PlaneClassifier
from core.estimators.catalogue import ALGORITHMS
from core.tables.schema import TEXT
from core.training import pipeline
from core.training.examples import examples_of

_FIXED: dict[str, Any] = {
    "scaling": "robust",
    "gain": 3,
    "ridge": 0.01,
    "C": 1,
    "p": 2,
    "sigma": 0.5,
    "cap": 0.64,
    "theta": 1,
    "loss_cap": 1,
    "eta": 0.6,
    "band": 0.5,
}


def fixed(algorithm: type[PlaneClassifier], layer: Any, nodes: int, columns: int) -> PlaneClassifier:
    """Every parameter held at a usual value, so that nothing is searched."""
    estimator = algorithm(layer=layer, nodes=nodes, gamma=1 / columns)
    estimator.set_params(**{name: _FIXED[name] for name in _FIXED.keys() & estimator.get_params()})
    return estimator


def magic(data: Path) -> Iterator[Row]:
    """Fixed parameters on 14,265 rows of `magic`. Calibration is included in our times."""
    split = first_split(data, "magic")
    standard = StandardScaler().fit(split.rows)
    plain = hpelm.ELM(10, 2, classification="c")

    def fit_plain() -> None:
        plain.nnet.neurons, plain.nnet.L = [], 0
        plain.add_neurons(1000, "sigm")
        with contextlib.redirect_stdout(io.StringIO()):
            plain.train(standard.transform(split.rows), np.eye(2)[split.labels], "c")

    models = {
        "CWTELM, 200 rbf nodes": fixed(CWTELM, "rbf", 200, 10),
        "CWTELM, 200 sigmoid nodes": fixed(CWTELM, "sigmoid", 200, 10),
        "SVC": peers.svc(),
        "FCWTELM, 1,000 sigmoid nodes": fixed(FCWTELM, "sigmoid", 1000, 10),
    }
    *seconds, plain_seconds = side_by_side(
        *(partial(model.fit, split.rows, split.labels) for model in models.values()), fit_plain
    )
    yield "Model", "Seconds", "Accuracy"
    for (name, model), each in zip(models.items(), seconds, strict=True):
        yield name, f"{each:.3f}", f"{100 * model.score(split.test_rows, split.test_labels):.1f}"
    right = plain.predict(standard.transform(split.test_rows)).argmax(axis=1) == split.test_labels
    yield "hpelm, 1,000 sigmoid nodes", f"{plain_seconds:.3f}", f"{100 * right.mean():.1f}"


def algorithms(_: Path) -> Iterator[Row]:
    """Seconds to fit 20 columns with 200 rbf nodes and fixed parameters, then with only `nodes` given."""
    sizes = (500, 5000, 20_000, 50_000)
    samples = {rows: synthetic(rows) for rows in sizes}
    svc = {rows: side_by_side(partial(peers.svc().fit, *samples[rows]), rounds=1)[0] for rows in sizes}
    yield "Algorithm", *(f"{rows:,} rows" for rows in sizes), "SVC ÷ ours at 20,000", "Tuned, at 20,000"
    yield "SVC", *(f"{svc[rows]:.3f}" for rows in sizes), "", ""
    for name, algorithm in ALGORITHMS.items():
        fits = [partial(fixed(algorithm, "rbf", 200, 20).fit, *samples[rows]) for rows in sizes]
        seconds = side_by_side(*fits, rounds=3)
        tuned = side_by_side(partial(algorithm(nodes=200).fit, *samples[20_000]), rounds=1)[0]
        yield (
            f"`{name}`",
            *(f"{each:.3f}" for each in seconds),
            f"{svc[20_000] / seconds[2]:.1f}",
            f"{tuned:.2f}",
        )


def cones(data: Path) -> Iterator[Row]:
    """Default Twin-KSOCP on 15,000 rows of `letter`: 26 classes, so 650 cone programs."""
    split = first_split(data, "letter")
    yield "Model", "Seconds", "Accuracy"
    for name, model in (("Twin-KSOCP", TwinKSOCP()), ("LightGBM", peers.lightgbm())):
        seconds = side_by_side(partial(model.fit, split.rows, split.labels), rounds=1)[0]
        yield name, f"{seconds:.1f}", f"{100 * model.score(split.test_rows, split.test_labels):.1f}"


def solvers(data: Path) -> Iterator[Row]:
    """What ending with Algorithm 1 adds to a default fit, beside `solver="primal"`, and what is reported."""
    sizes = {
        "qsar": 844,
        "segment": 1848,
        "waveform": 4000,
        "magic": 10_000,
        "letter": 10_000,
        "adult": 36_631,
    }
    algorithms = {"CWTELM": CWTELM, "RTELM": RTELM, "FCWTELM": FCWTELM}
    yield "Set", "Rows", "Classes", *algorithms
    for name in present(data, sizes):
        rows = sizes[name]
        split, cells = first_split(data, name), []
        sample = split.rows[:rows], split.labels[:rows]
        for algorithm in algorithms.values():
            default, primal = algorithm(), algorithm(solver="primal")
            fits = partial(default.fit, *sample), partial(primal.fit, *sample)
            seconds, without = side_by_side(*fits, rounds=3 if rows < 5000 else 1)
            cells.append(f"{seconds:.2f} s, {seconds / without - 1:+.0%}, `{default.solver_}`")
        yield f"`{name}`", f"{rows:,}", len(default.classes_), *cells
    require(data, list(sizes))


def tuned(data: Path) -> Iterator[Row]:
    """Milliseconds with default settings, as the mean over the sets of `binary/`."""
    makers = {"CWTELM": CWTELM, "FCWTELM": FCWTELM, "SVC": peers.svc}
    makers |= {"SVC, searched": peers.searched_svc, "LightGBM": peers.lightgbm}
    by_set = []
    for name in names_in(data, "binary"):
        split, models = first_split(data, name), [make() for make in makers.values()]
        many = np.resize(split.test_rows, (10_000, split.rows.shape[1]))
        fits = side_by_side(*(partial(model.fit, split.rows, split.labels) for model in models), rounds=3)
        single = side_by_side(*(partial(model.predict, many[:1]) for model in models), rounds=101)
        by_set.append([fits, single, side_by_side(*(partial(model.predict, many) for model in models))])
    yield "Model", "Fit", "Predict 1 row", "Predict 10,000 rows"
    for name, (fit, one, all_rows) in zip(makers, 1000 * np.mean(by_set, axis=0).T, strict=True):
        yield name, f"{fit:.0f}", f"{one:.3f}", f"{all_rows:.1f}"


def million(_: Path) -> Iterator[Row]:
    """CWTELM with 500 nodes on 20 columns, under the default budget of 2,048 MiB. Memory is its peak."""
    yield "Rows", "Fixed, seconds", "Tuned, seconds", "LightGBM, seconds", "Tuned, MiB"
    for rows in (100_000, 1_000_000):
        sample, models = synthetic(rows), (fixed(CWTELM, "rbf", 500, 20), CWTELM(nodes=500), peers.lightgbm())
        seconds = side_by_side(*(partial(model.fit, *sample) for model in models), rounds=1)
        tracemalloc.start()
        models[1].fit(*sample)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield f"{rows:,}", *(f"{each:.2f}" for each in seconds), f"{peak / 2**20:,.0f}"


def mixed(_: Path) -> Iterator[Row]:
    """Default training, with metrics, on 10 numbers, a category of 100,000 values and 8 words of text."""
    yield "Rows", "Seconds", "MiB beyond the table", "Reported AUC"
    for rows in (100_000, 1_000_000):
        rng = np.random.default_rng(0)
        numbers, shops, words = (
            rng.normal(size=(10, rows)),
            rng.integers(0, 100_000, rows),
            rng.zipf(1.3, (8, rows)) % 20_000,
        )
        logits = numbers[0] + rng.normal(size=100_000)[shops] + rng.normal(0, 0.4, 20_000)[words].sum(axis=0)
        columns = {f"x{at}": each for at, each in enumerate(numbers)} | {
            "shop": pa.array(shops).cast(pa.string())
        }
        table = pa.table(columns | {"y": logits + rng.logistic(size=rows) > np.median(logits)}).append_column(
            pa.field("note", pa.string(), metadata=TEXT),
            pc.binary_join_element_wise(*(pa.array(each * 7919).cast(pa.string()) for each in words), " "),
        )
        examples, started = examples_of(table, "y"), time.perf_counter()
        trained = pipeline.train(CWTELM(), examples)
        seconds = time.perf_counter() - started
        tracemalloc.start()
        pipeline.train(CWTELM(), examples)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield f"{rows:,}", f"{seconds:.1f}", f"{peak / 2**20:,.0f}", f"{trained.metrics.roc_auc:.3f}"


if __name__ == "__main__":
    main(magic, algorithms, solvers, cones, tuned, million, mixed)
