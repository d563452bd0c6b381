"""Explaining one row, beside shap's KernelExplainer on the same model and background."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import shap
from threadpoolctl import threadpool_limits

from app.runtime.processes import keep_freed_memory
from benchmarks.data import load, synthetic
from benchmarks.harness import Row, main
from core import CWTELM
from core.arrays import Floats, Ints
from core.insights.background import with_background
from core.insights.drift import Baseline
from core.insights.explanations import Explainer
from core.models.model import Model
from core.training.examples import Examples, examples_of
from core.training.pipeline import fit

_ROWS = 20
_REFERENCE_PAIRS = 25
"""Of walks from each background row, which leaves the reference a fifth of the error that it measures."""
_FIRST_SAMPLES, _GROWTH = 100, 1.5
"""KernelExplainer's `nsamples` grows like this until its error is as small as ours."""


def _timed(run: Callable[[], Floats]) -> tuple[Floats, float]:
    """The result, and the CPU milliseconds for each row."""
    started = time.process_time()
    return run(), (time.process_time() - started) * 1000 / _ROWS


def _probability(model: Model, label: int, codes: Floats) -> Floats:
    return model.labels_and_probabilities(codes)[1][:, label]


def _reference(model: Model, background: Floats, row: Floats, label: int) -> Floats:
    """Plain permutation sampling in float64, with orders of its own."""
    rng, count, values = np.random.default_rng(1), len(row), []
    for _ in range(_REFERENCE_PAIRS):
        forward = rng.random(background.shape).argsort(axis=1)
        for ranks in (forward, count - 1 - forward):
            mixed = np.where(ranks[:, None] < np.arange(count + 1)[:, None], row, background[:, None])
            paths = _probability(model, label, mixed.reshape(-1, count)).reshape(len(ranks), -1)
            values.append(np.take_along_axis(np.diff(paths), ranks, axis=1).mean(axis=0))
    reference: Floats = np.mean(values, axis=0)
    return reference


def _by_shap(model: Model, background: Floats, rows: Floats, labels: Ints, samples: int) -> Floats:
    """Without its default lasso, which keeps ten columns and so never converges."""
    np.random.seed(0)  # noqa: NPY002 - shap draws from the global generator
    values = np.empty(rows.shape)
    for label in np.unique(labels):
        explainer = shap.KernelExplainer(partial(_probability, model, label), background)
        values[labels == label] = explainer.shap_values(
            rows[labels == label], nsamples=samples, l1_reg=False, silent=True
        )
    return values


def _compare(examples: Examples, layer: str) -> Row:
    is_held = np.arange(len(examples.labels)) < _ROWS
    training = examples.take(~is_held)
    model = with_background(
        fit(CWTELM(layer=layer), training).model, training.features, training.supervision.weights
    )
    assert model.background is not None
    rows = model.encoder.read_table(examples.take(is_held).features)
    explainer = Explainer(model, Baseline.of(model.encoder, training.features))
    labels = explainer.explain(rows).labels
    reference = np.array(list(map(partial(_reference, model, model.background), rows, labels)))

    def error_of(values: Floats) -> float:
        return float(np.linalg.norm(values - reference) / np.linalg.norm(reference))

    values, ours = _timed(lambda: explainer.explain(rows).contributions)
    error, samples = error_of(values), _FIRST_SAMPLES
    runs: list[tuple[float, int, float]] = []
    while not runs or runs[0][0] > error:
        values, milliseconds = _timed(partial(_by_shap, model, model.background, rows, labels, samples))
        runs.insert(0, (error_of(values), samples, milliseconds))
        samples = round(samples * _GROWTH)
    # Between its last two runs, so that shap is not charged for overshooting.
    errors, *costs = np.log(runs[:2]).T
    needed, theirs = (np.exp(np.interp(np.log(error), errors, each)) for each in costs)
    return f"{error:.1%}", f"{ours:.1f}", f"{needed:.0f}", f"{theirs:.0f}", f"{theirs / ours:.0f}"


def speed(data: Path) -> Iterator[Row]:
    """CPU time for a new row of 20 columns, on one thread. The error is relative to the values' norm."""
    keep_freed_memory()
    matrix, labels = synthetic(4000)
    columns = {f"x{at}": column for at, column in enumerate(matrix.T)}
    tables = {
        "synthetic": examples_of(pa.table(columns | {"class": labels}), "class"),
        "bank-additional": load(data, "bank-additional"),
    }
    yield "Table", "Layer", "Error", "twinserve, ms", "shap's `nsamples`", "shap, ms", "Times faster"
    with threadpool_limits(1):
        for name, examples in tables.items():
            for layer in ("rbf+trees", "rbf", "linear"):
                yield name, f"`{layer}`", *_compare(examples, layer)


if __name__ == "__main__":
    main(speed)
