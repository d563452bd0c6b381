"""How far a figure may lie from the one that new rows would give: 95% intervals that respect the units."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from scipy.special import stdtrit

from core.arrays import Floats, Mask
from core.evaluation.held_out import HeldOut
from core.evaluation.resampling import Weightings

Interval = tuple[float, float]

_DRAWS = 400
"""They place an end within about a tenth of the interval's half-width."""
_MOST_UNITS = 2000
"""More are dealt out to this many, which leaves the variance as it is."""
_Z = NormalDist().inv_cdf(0.975)


def of_figures(held_out: HeldOut, figures: dict[str, float], too_small: Sequence[int]) -> dict[str, Interval]:
    units = held_out.dense_units.max() + 1
    drawn = _draws_with_doubt(held_out, too_small)
    intervals = {name: around(figure, drawn[name], units) for name, figure in figures.items()}
    intervals["accuracy"] = of_share(held_out.predicted == held_out.labels, held_out)
    for name, reach in _change_between_periods(held_out, too_small).items():
        low, high = intervals[name]
        intervals[name] = min(low, figures[name] - reach), max(high, figures[name] + reach)
    return {
        name: (max(low, 0.0), high if name == "log_loss" else min(high, 1.0))
        for name, (low, high) in intervals.items()
    }


def bootstrap(held_out: HeldOut) -> Weightings:
    """Rubin's Bayesian bootstrap of whole units. No weight is zero, so no draw loses a class."""
    units, rng = held_out.dense_units, np.random.default_rng(0)
    count = int(units.max()) + 1
    draws = rng.standard_exponential((min(count, _MOST_UNITS), _DRAWS))
    return Weightings(held_out.weights, rng.permutation(count)[units] % _MOST_UNITS, draws)


def around(figure: float, drawn: Floats, units: int) -> Interval:
    """The middle 95% of the draws. They spread too little for a few units, which Student's t makes up for."""
    widening = _quantile(units) / _Z * np.sqrt((units + 1) / max(units - 1, 1))
    low, high = figure + widening * (np.quantile(drawn, [0.025, 0.975]) - figure)
    return min(float(low), figure), max(float(high), figure)


def of_share(is_counted: Mask, held_out: HeldOut) -> Interval:
    """Wilson's, for as many independent rows as would give the share this variance (Korn and Graubard)."""
    weights, units = held_out.weights / held_out.weights.sum(), held_out.dense_units
    share, sizes = min(float(weights @ is_counted), 1), np.bincount(units, weights)
    # Kish's effective size: of the rows at best, and of the units if each one's rows all fare alike.
    best, worst = weights @ weights, sizes @ sizes
    variance = (np.bincount(units, weights * (is_counted - share)) ** 2).sum()
    inverse_size = np.clip(variance / (share * (1 - share)), best, worst) if variance > 1e-20 else worst
    prior = float(_quantile(len(sizes)) ** 2 * inverse_size if worst > best * (1 + 1e-9) else _Z**2 * best)
    centre, radius = share + prior / 2, (prior * share * (1 - share) + prior**2 / 4) ** 0.5
    return max((centre - radius) / (1 + prior), 0.0), min((centre + radius) / (1 + prior), 1.0)


def _quantile(units: int) -> float:
    """Student's t, for a deviation that is estimated from so many units."""
    return float(stdtrit(max(units - 1, 1), 0.975))


def _draws_with_doubt(held_out: HeldOut, too_small: Sequence[int]) -> dict[str, Floats]:
    """A bootstrap would be certain of a class whose few rows are all right, or all wrong.

    So each class gets two more units, one right and one wrong. For two classes, that is Jeffreys's prior.
    """
    real, classes = bootstrap(held_out), held_out.classes
    present = np.unique(held_out.labels)
    labels, predicted = (
        np.tile(present, 2),
        np.append(present, np.roll(present, 1) if len(present) > 1 else present ^ 1),
    )
    # Each has the probabilities of the row that is surest of its predicted class.
    probabilities = held_out.probabilities[held_out.probabilities.argmax(axis=0)[predicted % classes]]
    unit_weights = np.bincount(held_out.labels, held_out.weights)[present] / [
        len(np.unique(real.units[held_out.labels == each])) for each in present
    ]
    doubts = HeldOut(labels, np.tile(unit_weights, 2), predicted % classes, probabilities)
    both = HeldOut.pooled([held_out, doubts])
    draws = np.random.default_rng(1).gamma((2 * max(len(present), 2)) ** -0.5, size=(len(labels), _DRAWS))
    units = np.append(real.units, len(real.draws) + np.arange(len(labels)))
    return both.figures(Weightings(both.weights, units, np.vstack([real.draws, draws])), too_small)


def _change_between_periods(held_out: HeldOut, too_small: Sequence[int]) -> dict[str, float]:
    """How far the next period may lie from the figure: half the width of Student's prediction interval."""
    by_name: dict[str, list[float]] = {}
    for period in () if held_out.periods is None else np.unique(held_out.periods):
        part = held_out.take(held_out.periods == period)
        for name, value in part.figures(Weightings.plain(part.weights), too_small).items():
            by_name.setdefault(name, []).append(value.item())
    return {
        name: float(_quantile(len(each)) * np.std(each, ddof=1) * np.sqrt(1 + 1 / len(each)))
        for name, each in by_name.items()
        if len(each) > 1
    }
