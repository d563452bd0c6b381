"""What `metric` means to a search."""

import numpy as np
from sklearn.metrics import roc_auc_score

from core.arrays import Floats, Ints
from core.evaluation.metrics import MetricName, confusion_of, f1_of

_MOST_LEAN = 0.2


def stakes_of(metric: MetricName, labels: Ints, weights: Floats) -> Floats:
    """How much a mistake on each row matters."""
    if metric not in ("balanced_accuracy", "macro_f1"):
        return weights
    balanced: Floats = weights / np.bincount(labels, weights)[labels]
    return balanced


def loss_of(metric: MetricName, probabilities: Floats, labels: Ints, stakes: Floats) -> float:
    """The probabilities' squared error stands in for counts of mistakes, which are too noisy to rank by."""
    truth = labels[:, None] == np.arange(probabilities.shape[1])
    if metric == "log_loss":
        return float(-np.log(probabilities[truth].clip(min=1e-15)) @ stakes)
    if metric == "roc_auc" and len(present := np.unique(labels)) > 1:
        return 1 - float(roc_auc_score(truth[:, present], probabilities[:, present]))
    return float(((probabilities - truth) ** 2).sum(axis=1) @ stakes)


def lean_of(metric: MetricName, probabilities: Floats, weights: Floats, class_sizes: Floats) -> Floats:
    """What to add to the calibration's biases, so that the nearest ties go to the rarer class.

    Accuracy is level around the best threshold, and a rare class's recall is not. So of the biases that the
    held-out rows cannot tell apart, within one standard error, this takes the kindest to rare classes.
    """
    if metric != "accuracy":
        return np.zeros(len(class_sizes))
    rarity: Floats = 1 - class_sizes / class_sizes.max()
    information = (probabilities @ rarity**2 - (probabilities @ rarity) ** 2) @ weights / weights.mean()
    return rarity / float(max(information, _MOST_LEAN**-2) ** 0.5)


def handicaps_of(metric: MetricName, logits: Floats, labels: Ints, class_sizes: Floats) -> Floats:
    """What to add to each class's logit before taking the highest, for the best value of the metric."""
    rarity: Floats = -np.log(class_sizes)
    if metric != "macro_f1":
        return rarity * (metric == "balanced_accuracy")

    def f1(handicaps: Floats) -> float:
        return float(f1_of(confusion_of(labels, (logits + handicaps).argmax(axis=1), len(rarity))).mean())

    candidates: list[Floats] = [share * rarity for share in np.linspace(0, 1, 9)]
    return max(candidates, key=f1)
