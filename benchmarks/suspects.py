"""Finding wrong labels, beside cleanlab."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks import peers
from benchmarks.catalogue import require
from benchmarks.data import load, small_sets
from benchmarks.harness import Row, main
from core import CWTELM
from core.arrays import Floats, Ints
from core.evaluation.noise import add_noise
from core.insights.suspects import score_labels
from core.training import pipeline
from core.training.examples import Examples

_CLEANLAB: dict[str, Callable[[], Any]] = {
    "logistic regression": peers.logistic,
    "LightGBM": partial(peers.lightgbm, 1),
}
_RANKINGS = ("self_confidence", "normalized_margin")


def _scored(examples: Examples, labels: Ints, seed: int) -> tuple[Floats, list[Floats]]:
    """Our scores for these labels, and each of cleanlab's models' held-out probabilities."""
    examples = replace(examples, supervision=replace(examples.supervision, labels=labels))
    fitted, folds = pipeline.fit(CWTELM(), examples), StratifiedKFold(5, shuffle=True, random_state=seed)
    return score_labels(fitted.estimator, fitted.rows, examples.supervision).scores, [
        cross_val_predict(make(), fitted.rows, labels, cv=folds, method="predict_proba")
        for make in _CLEANLAB.values()
    ]


def _precisions(data: Path, name: str, seed: int) -> list[float]:
    examples = load(data, name)
    labels = add_noise("labels", 0.1, examples.features, examples.labels, np.random.default_rng(seed))[1]
    ours, theirs = _scored(examples, labels, seed)
    ranked = [
        -get_label_quality_scores(labels, each, method=name) for each, name in product(theirs, _RANKINGS)
    ]
    return [average_precision_score(labels != examples.labels, each) for each in (ours, *ranked)]


def _with_rare_class(data: Path, name: str, seed: int) -> list[float]:
    """Of 4,000 rows, 250 are of the smaller class. Then 50 of those are labelled as the larger."""
    examples, rng = load(data, name), np.random.default_rng(seed)
    rare = int(np.bincount(examples.labels).argmin())
    chosen = [
        rng.permutation(np.flatnonzero((examples.labels == rare) == is_rare))[:count]
        for is_rare, count in ((True, 250), (False, 3750))
    ]
    examples = examples.take(np.isin(np.arange(len(examples.labels)), np.concatenate(chosen)))
    is_hidden = np.isin(
        np.arange(len(examples.labels)), rng.permutation(np.flatnonzero(examples.labels == rare))[:50]
    )
    labels = examples.labels ^ is_hidden
    ours, theirs = _scored(examples, labels, seed)
    found = []
    for is_listed in (find_label_issues(labels, each, n_jobs=1) for each in theirs):
        found += [is_hidden[np.argsort(-ours)[: is_listed.sum()]].sum(), is_hidden[is_listed].sum()]
    clean = pipeline.fit(CWTELM(), examples)
    scores = score_labels(clean.estimator, clean.rows, examples.supervision).scores
    return [*found, (scores[examples.labels == rare] > 0.5).mean()]


def rare(data: Path) -> Iterator[Row]:
    """Hidden positives in a list as long as cleanlab's, ours and then its, over two seeds."""
    names = require(data, ["Telco-Customer-Churn", "adult", "bank", "card_default", "magic"])
    runs = Parallel(n_jobs=-1)(delayed(_with_rare_class)(data, *each) for each in product(names, range(2)))
    yield "Set", *(f"Beside {each}" for each in _CLEANLAB), "Rare class above 0.5, with no wrong label"
    totals = np.reshape(runs, (len(names), 2, -1)).sum(axis=1)
    for name, (*counts, accused) in zip(names, totals, strict=True):
        yield (
            f"`{name}`",
            *(f"{ours:.0f}, {theirs:.0f}" for ours, theirs in np.reshape(counts, (-1, 2))),
            f"{accused / 2:.1%}",
        )


def labels(data: Path) -> Iterator[Row]:
    """Mean average precision with 10% of the labels changed, over three seeds."""
    runs = [
        Parallel(n_jobs=-1)(delayed(_precisions)(data, *each) for each in product(names, range(3)))
        for names in small_sets(data).values()
    ]
    yield "Ranking", "binary", "multiclass"
    names = [
        "twinserve",
        *(f"cleanlab, {model}, `{ranking}`" for model, ranking in product(_CLEANLAB, _RANKINGS)),
    ]
    for name, *means in zip(names, *(np.mean(each, axis=0) for each in runs), strict=True):
        yield name, *(f"{each:.3f}" for each in means)


if __name__ == "__main__":
    main(labels, rare)
