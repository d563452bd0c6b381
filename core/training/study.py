"""One cell of the papers' experiment: an algorithm on a data set, with its training folds spoiled."""

from dataclasses import replace

import numpy as np

from core.estimators.base import PlaneClassifier
from core.evaluation.held_out import HeldOut
from core.evaluation.noise import NoiseKind, add_noise
from core.training import pipeline
from core.training.examples import Examples


def cross_validate(
    estimator: PlaneClassifier, examples: Examples, noise: NoiseKind, level: float, folds: int, seed: int
) -> tuple[list[HeldOut], list[float]]:
    """Each fold's answers and seconds. The folds and the noise depend on the seed alone."""
    answers, seconds = [], []
    for number, split in enumerate(examples.supervision.splits(seed, folds)):
        train = examples.take(split.train)
        if level:
            train = _spoiled(train, noise, level, np.random.default_rng([seed, number]))
        fitted = pipeline.fit(estimator, train)
        answers.append(pipeline.predict(fitted.model, examples.take(split.test)))
        seconds.append(fitted.seconds)
    return answers, seconds


def _spoiled(examples: Examples, noise: NoiseKind, level: float, rng: np.random.Generator) -> Examples:
    features, labels = add_noise(noise, level, examples.features, examples.labels, rng)
    # Noise must not take a class's last row.
    while (lost := np.setdiff1d(examples.labels, labels)).size:
        labels = np.where(np.isin(examples.labels, lost), examples.labels, labels)
    return replace(examples, features=features, supervision=replace(examples.supervision, labels=labels))
