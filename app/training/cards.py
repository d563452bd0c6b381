"""Describe a trained model: what it learned from, how it was measured, and what to beware of."""

from dataclasses import replace
from importlib.metadata import version as installed

import numpy as np

from app.datasets.tables import DatasetRecord
from app.registry.schemas import Card, GridCell, Source
from core.errors import quote
from core.insights.drift import Baseline
from core.training.examples import Examples
from core.training.pipeline import Trained

_LIBRARIES = {name: installed(name) for name in ("twinserve", "numpy", "scipy", "osqp", "clarabel")}


def card_of(
    algorithm: str,
    dataset: DatasetRecord,
    examples: Examples,
    trained: Trained,
    grid: list[GridCell],
    test: DatasetRecord | None,
) -> Card:
    fitted = trained.fitted
    source = Source(
        id=dataset.id,
        name=dataset.name,
        target=examples.target,
        rows=len(examples.labels),
        unlabelled_rows=examples.unlabelled,
        warnings=examples.warnings(),
    )
    validation, warnings = replace(examples.validation, rows=trained.metrics.rows), []
    if test:
        reason = f"The figures are for the dataset {quote(test.name)}, as asked."
        validation = replace(validation, kind="test", column=None, reason=reason, dataset=test.id)
    else:
        if changed := np.count_nonzero(examples.truth.labels != examples.labels):
            reason = (
                "They are measured against the labels as they were uploaded, because labels that a model "
                f"suggested would flatter it. Labels changed since: {changed:,}. To measure against others, "
                'name a "test" dataset.'
            )
            validation = replace(validation, reason=f"{validation.reason} {reason}")
        if dataset.dropped:
            warnings.append(
                f"Rows that revisions dropped: {dataset.dropped:,}. If that was for being hard to predict, "
                'the figures are too high. Name a "test" dataset to be sure.'
            )
    return Card(
        algorithm=algorithm,
        solver=fitted.estimator.solver_,
        params=fitted.estimator.params_,
        fit_seconds=fitted.seconds,
        metrics=trained.metrics,
        validation=validation,
        warnings=warnings,
        grid=grid,
        dataset=source,
        libraries=_LIBRARIES,
        importance=trained.importance,
        curves=trained.curves,
        baseline=Baseline.of(fitted.model.encoder, examples.features, _independent_rows(examples)),
    )


def _independent_rows(examples: Examples) -> int | None:
    """None if the rows are as good as independent, as they are with a few copies among them."""
    units = len(np.unique(examples.supervision.units))
    return units if units < 0.95 * len(examples.labels) else None
