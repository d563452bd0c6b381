"""Move a model's decisions to a threshold, a wanted recall or precision, or costs. No probability moves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from core.arrays import Floats
from core.errors import DataError, quote
from core.evaluation import intervals
from core.evaluation.intervals import Interval
from core.evaluation.supervision import FEW_ROWS
from core.evaluation.sweep import Sweep
from core.models.calibration import Calibration
from core.models.model import Model
from core.tables.labels import Label
from core.training.evidence import Evidence
from core.training.labelled import class_index

_LEAST_PROBABILITY = 1e-15
"""Thresholds stay this far from 0 and 1, so that their logits are finite."""
_STEPS = 50
"""The table has a threshold for each such step of the recall, of the share flagged and of the probability."""


@dataclass(frozen=True)
class Wanted:
    """A class and one of the next three, or else costs."""

    label: Label | None = None
    threshold: float | None = None
    recall: float | None = None
    precision: float | None = None
    costs: Mapping[str, float] | None = None
    """Of getting a row of each class wrong. One that is left out costs 1."""

    def check(self, classes: Sequence[Label]) -> None:
        for name in self.costs or [self.label]:
            class_index(str(name), classes)


@dataclass(frozen=True)
class Rule:
    """How a model decides. The last four are measured on held-out rows, for the class `label`."""

    label: Label | None = None
    threshold: float | None = None
    """The class is predicted if its probability is above this. Otherwise the likeliest other one is."""
    costs: dict[str, float] | None = None
    """With no threshold, the class whose probability times its cost is highest is predicted."""
    recall: float | None = None
    recall_interval: Interval | None = None
    precision: float | None = None
    precision_interval: Interval | None = None


@dataclass(frozen=True)
class Threshold:
    threshold: float
    precision: float
    recall: float
    share_flagged: float
    lift: float
    """The precision, over the class's share of all rows."""


def decided(model: Model, evidence: Evidence, wanted: Wanted) -> tuple[Model, Evidence]:
    """The model that decides as wanted, and what it would have answered for the held-out rows."""
    offsets, sought = np.zeros(len(model.classes)), None
    if wanted.costs:
        for name, cost in wanted.costs.items():
            offsets[class_index(name, model.classes)] = np.log(cost)
    else:
        sought = class_index(str(wanted.label), model.classes)
        threshold = wanted.threshold or _threshold_for(wanted, _sweep(evidence, model.classes, sought))
        offsets[sought] = -logit(np.clip(threshold, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    calibration = replace(model.predictor.calibration, decision_offsets=offsets, sought=sought)
    predicted = calibration.decisions(np.log(evidence.served.clip(min=1e-300))).argmax(axis=1)
    return (
        replace(model, predictor=replace(model.predictor, calibration=calibration, rule="calibrated")),
        replace(evidence, held_out=replace(evidence.held_out, predicted=predicted)),
    )


def rule_of(model: Model, evidence: Evidence) -> Rule | None:
    """None under the papers' rule, which does not go by the probabilities."""
    if model.predictor.rule == "nearest":
        return None
    rule, held_out = (
        plain_rule(model.predictor.calibration, model.classes, evidence.commonest),
        evidence.held_out,
    )
    if rule.label is None:
        return rule
    sought, figures = model.classes.index(rule.label), dict[str, Any]()
    for name, rows in (("recall", held_out.labels == sought), ("precision", held_out.predicted == sought)):
        if rows.any():
            part = held_out.take(rows)
            figures |= {
                name: part.accuracy(),
                f"{name}_interval": intervals.of_share(part.predicted == part.labels, part),
            }
    return replace(rule, **figures)


def plain_rule(calibration: Calibration, classes: Sequence[Label], commonest: int) -> Rule:
    """Any rule for two classes is a threshold, which is given for the rarer unless another was named."""
    offsets, sought = calibration.decision_offsets, calibration.sought
    if sought is None and len(classes) > 2:
        costs = np.exp(offsets - offsets.min()).round(9).tolist()
        return Rule(costs=dict(zip(map(str, classes), costs, strict=True)))
    sought = 1 - commonest if sought is None else sought
    return Rule(classes[sought], float(f"{expit(offsets[sought - 1] - offsets[sought]):.15g}"))


def thresholds(evidence: Evidence, classes: Sequence[Label], sought: int) -> list[Threshold]:
    """From the lowest, which flags every row, to the highest."""
    sweep, steps = _sweep(evidence, classes, sought), np.linspace(0, 1, _STEPS + 1)[1:]
    rising = (sweep.found / sweep.found[-1], sweep.flagged / sweep.flagged[-1], 1 - sweep.thresholds)
    chosen = np.unique([each.searchsorted(steps - 1e-12) for each in rising]).clip(max=len(sweep.found) - 1)
    chosen, precisions = np.unique(chosen)[::-1], sweep.found / sweep.flagged
    columns = (_between(sweep), precisions, *rising[:2], precisions / precisions[-1])
    return list(map(Threshold, *(each[chosen].tolist() for each in columns)))


def _sweep(evidence: Evidence, classes: Sequence[Label], sought: int) -> Sweep:
    if not (evidence.held_out.labels == sought).any():
        raise DataError(f"No row of the class {quote(classes[sought])} was held out to measure on. Add rows.")
    return Sweep.of(replace(evidence.held_out, probabilities=evidence.served), sought)


def _between(sweep: Sweep) -> Floats:
    """Each threshold moved halfway to the next lower one, so that no rounding decides a row that was seen."""
    halfway: Floats = (sweep.thresholds + np.append(sweep.thresholds[1:], 0)) / 2
    return halfway.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)


def _threshold_for(wanted: Wanted, sweep: Sweep) -> float:
    """The highest that has the recall, or the lowest that has the precision."""
    if wanted.recall:
        return float(_between(sweep)[(sweep.found / sweep.found[-1]).searchsorted(wanted.recall - 1e-12)])
    assert wanted.precision
    # A precision among the first few rows would be luck.
    precisions = sweep.found / sweep.flagged * (sweep.rows >= min(FEW_ROWS, sweep.rows[-1]))
    if not (enough := np.flatnonzero(precisions >= wanted.precision - 1e-12)).size:
        raise DataError(
            f"No threshold gives {quote(wanted.label)} a precision of {wanted.precision:g} on {FEW_ROWS} "
            f"or more held-out rows. Ask for at most {np.floor(100 * precisions.max()) / 100:g}."
        )
    return float(_between(sweep)[enough[-1]])
