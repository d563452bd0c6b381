"""Accuracy with default settings beside the peers, on the same folds, as the mean over three seeds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import accuracy_score, balanced_accuracy_score, log_loss, roc_auc_score

from benchmarks import peers
from benchmarks.catalogue import group, require
from benchmarks.data import Split, load, names_in, small_sets, splits
from benchmarks.harness import Row, main
from core import CWTELM, FCWTELM, RTELM, TwinKSOCP
from core.arrays import Floats
from core.evaluation.noise import NoiseKind

Makers = Mapping[str, Callable[[], Any]]

_SEEDS = (0, 1, 2)
_NOISES: dict[str, NoiseKind | None] = {"clean": None, "wrong labels": "labels", "outliers": "outliers"}
_OURS: Makers = {"CWTELM": CWTELM, "FCWTELM": FCWTELM}
_PEERS: Makers = {
    "Logistic regression": peers.logistic,
    "SVC": peers.svc,
    "SVC, searched": peers.searched_svc,
    "LightGBM": partial(peers.lightgbm, threads=1),
}


def _accuracy(model: Any, split: Split) -> list[float]:
    return [100 * accuracy_score(split.test_labels, model.predict(split.test_rows))]


def _measure(
    data: Path,
    makers: Makers,
    names: Sequence[str],
    noises: Sequence[NoiseKind | None],
    score: Callable[[Any, Split], list[float]] = _accuracy,
) -> Floats:
    """Scores by model, set, noise and kind of score."""

    def run(name: str, noise: NoiseKind | None, seed: int) -> Any:
        folds = splits(load(data, name), seed, noise)
        by_fold = [
            [score(make().fit(each.rows, each.labels), each) for make in makers.values()] for each in folds
        ]
        return np.mean(by_fold, axis=0)

    runs = Parallel(n_jobs=-1)(delayed(run)(*each) for each in product(names, noises, _SEEDS))
    by_seed = np.reshape(runs, (len(names), len(noises), len(_SEEDS), len(makers), -1))
    scores: Floats = by_seed.mean(axis=2).transpose(2, 0, 1, 3)
    return scores


def _by_group(data: Path, makers: Makers, groups: Mapping[str, Sequence[str]]) -> Iterator[Row]:
    means = [_measure(data, makers, names, list(_NOISES.values())).mean(axis=1) for names in groups.values()]
    yield "Model", *(f"{folder}, {noise}" for folder, noise in product(groups, _NOISES))
    for name, scores in zip(makers, np.hstack(means), strict=True):
        yield name, *(f"{each:.2f}" for each in scores.ravel())


def small(data: Path) -> Iterator[Row]:
    """Mean accuracy over the sets of each folder. Noise spoils a quarter of the training rows."""
    yield from _by_group(data, {**_OURS, **_PEERS}, small_sets(data))


def unseen(data: Path) -> Iterator[Row]:
    """The same, on sets that played no part in choosing the defaults."""
    names = require(data, [*group("unseen"), "heart_scale", "titanic", "winequality-red"])
    yield from _by_group(data, {**_OURS, **_PEERS}, {"unseen": [*names, "digits"]})


def large(data: Path) -> Iterator[Row]:
    """Accuracy on each set of `large/`: clean, then with a quarter of the training labels wrong."""
    names, makers = names_in(data, "large"), {**_OURS, "LightGBM": _PEERS["LightGBM"]}
    yield "Model", *(f"`{name}`" for name in names), "Mean"
    for name, scores in zip(makers, _measure(data, makers, names, [None, "labels"])[..., 0], strict=True):
        yield name, *(f"{clean:.2f}, {dirty:.2f}" for clean, dirty in [*scores, scores.mean(axis=0)])


def imbalanced(data: Path) -> Iterator[Row]:
    """Balanced accuracy, AUC and log loss where one class is rare."""

    def score(model: Any, split: Split) -> list[float]:
        probabilities, truth = model.predict_proba(split.test_rows), split.test_labels
        auc = roc_auc_score(truth[:, None] == np.unique(truth), probabilities)
        return [
            balanced_accuracy_score(truth, model.predict(split.test_rows)),
            auc,
            log_loss(truth, probabilities),
        ]

    names = require(data, ["bank-additional", "Telco-Customer-Churn", "adult", "shuttle"])
    makers: Makers = {
        "CWTELM": CWTELM,
        'CWTELM, `metric="balanced_accuracy"`': partial(CWTELM, metric="balanced_accuracy"),
    }
    everyone = {**makers, **{name: _PEERS[name] for name in ("Logistic regression", "LightGBM")}}
    yield "Model", *(f"`{name}`" for name in names)
    for name, scores in zip(everyone, _measure(data, everyone, names, [None], score)[:, :, 0], strict=True):
        yield name, *(", ".join(f"{each:.3f}" for each in triple) for triple in scores)


def relatives(data: Path) -> Iterator[Row]:
    """Mean accuracy of two more algorithms, on clean data."""
    makers: Makers = {"RTELM": RTELM, "Twin-KSOCP": TwinKSOCP, "SVC": peers.svc}
    means = [_measure(data, makers, names, [None]).mean(axis=1) for names in small_sets(data).values()]
    yield "Model", "binary", "multiclass"
    for name, scores in zip(makers, np.hstack(means), strict=True):
        yield name, *(f"{each:.2f}" for each in scores.ravel())


def ablation(data: Path) -> Iterator[Row]:
    """CWTELM with one part taken away, on the sets of at most 1,100 rows."""
    makers: Makers = {
        "Everything": CWTELM,
        "No search (sigmoid, 200 nodes, gain 3, ridge 0.01)": partial(
            CWTELM,
            layer="sigmoid",
            nodes=200,
            gain=3,
            ridge=0.01,
            scaling="robust",
            C=1,
            p=2,
            cap=0.64,
            sigma=0.5,
        ),
        "Standard scaling": partial(CWTELM, scaling="standard"),
        "No cap": partial(CWTELM, cap=1e9),
        "No Welsch loss (σ → ∞)": partial(CWTELM, sigma=1e4),
        "Neither cap nor Welsch loss": partial(CWTELM, cap=1e9, sigma=1e4),
    }
    groups = {
        folder: [name for name in names if len(load(data, name).labels) <= 1100]
        for folder, names in small_sets(data).items()
    }
    yield from _by_group(data, makers, groups)


if __name__ == "__main__":
    main(small, unseen, large, imbalanced, relatives, ablation)
