"""The paper's k-fold grid search, nested so that the metrics are not flattered by the choice.

A combination is scored once on all rows, which chooses the model, and once within the training rows of each
split of the metrics, which chooses the model that this split measures. The fit to the rows that splits i and
j both train on serves both i and j.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from core.arrays import Mask
from core.errors import DataError, ParameterError
from core.estimators.base import PlaneClassifier
from core.evaluation.splitters import held_out_folds
from core.training import pipeline
from core.training.examples import Examples

MOST_COMBINATIONS = 2000

Combination = dict[str, Any]


def combinations_of(grid: Mapping[str, Sequence[Any]]) -> list[Combination]:
    if (count := math.prod(map(len, grid.values()))) > MOST_COMBINATIONS:
        raise ParameterError(
            f"The grid has {count:,} combinations, and the limit is {MOST_COMBINATIONS:,}. Thin it."
        )
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


class GridSearch:
    def __init__(self, estimator: PlaneClassifier, examples: Examples, folds: int) -> None:
        self._estimator, self._examples = estimator, examples
        labels, seed = examples.labels, estimator.random_state or 0
        # Two folds are out at once, so a class needs three rows to be sure of one in training.
        self._folds: list[Mask] = held_out_folds(labels, len(labels), seed, count=folds, least_rows=3)
        if len(self._folds) < 3:
            raise DataError("A grid search needs a class with three rows or more. Add rows.")
        self._measuring = -(-pipeline.METRIC_ROWS * folds // len(labels))

    def score(self, combination: Combination) -> list[float]:
        """The combination's cross-validated `metric` on all rows, and then without each measuring fold."""
        estimator, places = self._with(combination), range(len(self._folds))

        @cache
        def answers(*out: int) -> dict[int, pipeline.Answers]:
            kept = ~np.any([self._folds[each] for each in out], axis=0)
            model = pipeline.fit(estimator, self._examples, kept).model
            return {each: pipeline.answer(model, self._examples, self._folds[each]) for each in out}

        def score_without(*out: int) -> float:
            pooled = [answers(*sorted([*out, each]))[each] for each in places if each not in out]
            return float(getattr(pipeline.measure_all(pooled, self._examples), estimator.metric) or 0)

        return [score_without(), *map(score_without, places[: self._measuring])]

    def train(
        self, scored: Sequence[tuple[Combination, list[float]]], report: pipeline.Report
    ) -> pipeline.Trained:
        sign = -1 if self._estimator.metric == "log_loss" else 1
        winners = (sign * np.array([scores for _, scores in scored])).argmax(axis=0)
        final, *measuring = (self._with(scored[winner][0]) for winner in winners)
        return pipeline.train(final, self._examples, report, list(zip(self._folds, measuring, strict=False)))

    def _with(self, combination: Combination) -> PlaneClassifier:
        estimator: PlaneClassifier = clone(self._estimator).set_params(**combination)
        return estimator
