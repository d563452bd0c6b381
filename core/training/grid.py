"""The paper's k-fold grid search, nested so that the metrics are not flattered by the choice.

A combination is scored once on all rows, which chooses the model, and once within the training rows of each
split of the metrics, which chooses the model that this split measures. The fit to the rows that splits i and
j both train on serves both i and j.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from core.arrays import Mask
from core.errors import DataError, ParameterError
from core.estimators.base import PlaneClassifier
from core.evaluation.held_out import HeldOut
from core.training import pipeline
from core.training.examples import Examples
from core.training.labelled import LabelledRows

MOST_COMBINATIONS = 2000
"""Each costs over a dozen fits, so a larger grid is more often a mistake than meant."""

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
        # Two splits' test rows are out at once, so a class needs three rows to be sure of one in training.
        if np.bincount(examples.labels).max() < 3:
            raise DataError("A grid search needs a class with three rows or more. Add rows.")
        self._splits = examples.supervision.splits(estimator.random_state or 0, folds, least_rows=3)
        outer = range(len(examples.supervision.first_splits(self._splits)))
        # For each split of the metrics, the others that test some of its training rows.
        self._inner = {index: inner for index in outer if (inner := self._nested_in(index))}
        if not self._inner:
            raise DataError("The training rows cannot be split again for a grid search. Add rows or folds.")

    def score(self, combination: Combination) -> list[float]:
        """Its cross-validated `metric` on all rows, and then within each split of the metrics."""
        estimator, examples = self._with(combination), self._examples

        @cache
        def answers(*indices: int) -> dict[int, HeldOut]:
            model = pipeline.fit(estimator, examples.take(self._shared_rows(*indices))).model
            return {
                index: pipeline.predict(model, examples.take(rows))
                for index in indices
                if (rows := self._tested(index, *(set(indices) - {index}))).any()
            }

        def score_of(inner: Iterable[int], *outer: int) -> float:
            held_out = HeldOut.pooled(answers(*sorted([*outer, index]))[index] for index in inner)
            return held_out.value_of(estimator.metric) or 0

        nested = [score_of(inner, outer) for outer, inner in self._inner.items()]
        return [score_of(range(len(self._splits))), *nested]

    def train(
        self,
        scored: Sequence[tuple[Combination, list[float]]],
        report: pipeline.Report,
        test: LabelledRows | None = None,
    ) -> pipeline.Trained:
        sign = -1 if self._estimator.metric == "log_loss" else 1
        winners = (sign * np.array([scores for _, scores in scored])).argmax(axis=0)
        final, *measuring = (self._with(scored[winner][0]) for winner in winners)
        splits = [self._splits[index] for index in self._inner]
        return pipeline.train(final, self._examples, report, list(zip(splits, measuring, strict=True)), test)

    def _nested_in(self, outer: int) -> list[int]:
        return [
            index
            for index in range(len(self._splits))
            if self._tested(index, outer).any()
            and self._examples.supervision.has_every_class(self._shared_rows(outer, index))
        ]

    def _tested(self, index: int, *outer: int) -> Mask:
        """A split's test rows among the training rows of others. Splits by group and time overlap in part."""
        tested: Mask = self._splits[index].test & self._shared_rows(*outer)
        return tested

    def _shared_rows(self, *indices: int) -> Mask:
        """Those on which all these splits train."""
        shared: Mask = np.all([self._splits[index].train for index in indices], axis=0)
        return shared

    def _with(self, combination: Combination) -> PlaneClassifier:
        estimator: PlaneClassifier = clone(self._estimator).set_params(**combination)
        return estimator
