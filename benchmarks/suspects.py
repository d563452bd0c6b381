"""Finding wrong labels, beside cleanlab."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from cleanlab.rank import get_label_quality_scores
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks import peers
from benchmarks.data import load, names_in
from benchmarks.harness import Row, main
from core import CWTELM
from core.encoding.learning import fit_encode
from core.evaluation.noise import add_noise
from core.insights.suspects import score_labels

_CLEANLAB: dict[str, Callable[[], Any]] = {
    "logistic regression": peers.logistic,
    "LightGBM": partial(peers.lightgbm, 1),
}
_RANKINGS = ("self_confidence", "normalized_margin")


def _precisions(data: Path, name: str, seed: int) -> list[float]:
    examples = load(data, name)
    labels = add_noise("labels", 0.1, examples.features, examples.labels, np.random.default_rng(seed))[1]
    supervision = replace(examples.supervision, labels=labels)
    rows = fit_encode(examples.features, supervision, 0)[1]
    scores = [score_labels(CWTELM().fit(rows, labels), rows, supervision).scores]
    for make in _CLEANLAB.values():
        probabilities = cross_val_predict(
            make(),
            rows,
            labels,
            cv=StratifiedKFold(5, shuffle=True, random_state=seed),
            method="predict_proba",
        )
        scores += [-get_label_quality_scores(labels, probabilities, method=each) for each in _RANKINGS]
    return [average_precision_score(labels != examples.labels, each) for each in scores]


def labels(data: Path) -> Iterator[Row]:
    """Mean average precision with 10% of the labels changed, over three seeds."""
    runs = [
        Parallel(n_jobs=-1)(
            delayed(_precisions)(data, *each) for each in product(names_in(data, group), range(3))
        )
        for group in ("binary", "multiclass")
    ]
    yield "Ranking", "binary", "multiclass"
    names = [
        "twinserve",
        *(f"cleanlab, {model}, `{ranking}`" for model, ranking in product(_CLEANLAB, _RANKINGS)),
    ]
    for name, *means in zip(names, *(np.mean(each, axis=0) for each in runs), strict=True):
        yield name, *(f"{each:.3f}" for each in means)


if __name__ == "__main__":
    main(labels)
