"""What `metric` means to a search."""

import numpy as np

from core.arrays import Floats, Ints
from core.evaluation.held_out import HeldOut, MetricName


def metric_weights(metric: MetricName, labels: Ints, weights: Floats) -> Floats:
    """How much a mistake on each row matters."""
    if metric not in ("balanced_accuracy", "macro_f1"):
        return weights
    balanced: Floats = weights / np.bincount(labels, weights)[labels]
    return balanced


def loss(metric: MetricName, held_out: HeldOut) -> float:
    """The probabilities' squared error stands in for counts of mistakes, which are too noisy to rank by."""
    if metric in ("log_loss", "roc_auc") and (value := held_out.value_of(metric)) is not None:
        return value if metric == "log_loss" else 1 - value
    truth = held_out.labels[:, None] == np.arange(held_out.probabilities.shape[1])
    errors = ((held_out.probabilities - truth) ** 2).sum(axis=1)
    return float(errors @ metric_weights(metric, held_out.labels, held_out.weights))
