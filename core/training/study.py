"""One cell of the papers' experiment: an algorithm on a data set, with its training folds spoiled."""

from dataclasses import replace

import numpy as np

from core.estimators.base import PlaneClassifier
from core.evaluation.noise import NoiseKind, add_noise
from core.evaluation.splitters import held_out_folds
from core.training import pipeline
from core.training.examples import Examples


def cross_validate(
    estimator: PlaneClassifier, examples: Examples, noise: NoiseKind, level: float, folds: int, seed: int
) -> tuple[list[float], list[float]]:
    """Each fold's accuracy and seconds. The folds and the noise depend on the seed alone."""
    accuracies, seconds = [], []
    for number, held in enumerate(held_out_folds(examples.labels, len(examples.labels), seed, count=folds)):
        features, labels = examples.features.filter(~held), examples.labels[~held]
        if level:
            features, spoiled = add_noise(
                noise, level, features, labels, np.random.default_rng([seed, number])
            )
            # Noise must not take a class's last row.
            while (lost := np.setdiff1d(labels, spoiled)).size:
                spoiled = np.where(np.isin(labels, lost), labels, spoiled)
            labels = spoiled
        fitted = pipeline.fit(
            estimator, replace(examples, features=features, labels=labels), np.ones(len(labels), bool)
        )
        predicted = fitted.model.labels(fitted.model.encoder.read_table(examples.features.filter(held)))
        accuracies.append(float((predicted == examples.labels[held]).mean()))
        seconds.append(fitted.seconds)
    return accuracies, seconds
