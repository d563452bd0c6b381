"""Whether one model is better than another on the same rows, or only luckier."""

from dataclasses import dataclass

from core.evaluation import intervals
from core.evaluation.held_out import HeldOut
from core.evaluation.intervals import Interval
from core.evaluation.resampling import Weightings

_COUNTED = ("accuracy", "balanced_accuracy", "macro_f1")
_LEAST_CHANGED = 6
"""Units that only one of the models gets right. Fewer can all go one way by chance more than one time in 20,
although every resampling of them would agree."""


@dataclass(frozen=True)
class Difference:
    metric: str
    difference: float
    """The second model's figure, less the first's."""
    interval: Interval

    @property
    def is_real(self) -> bool:
        return not self.interval[0] <= 0 <= self.interval[1]

    @property
    def is_gain(self) -> bool:
        return (self.difference > 0) != (self.metric == "log_loss")


def differences(first: HeldOut, second: HeldOut) -> list[Difference]:
    """Both are resampled alike, so the luck that they share cancels out."""
    plain, drawn = Weightings.plain(first.weights), intervals.bootstrap(first)
    (before, after), (drawn_before, drawn_after) = (
        [each.figures(how) for each in (first, second)] for how in (plain, drawn)
    )
    units, found = first.dense_units.max() + 1, []
    changed = len(
        set(
            first.dense_units[
                (first.predicted == first.labels) != (second.predicted == second.labels)
            ].tolist()
        )
    )
    for name in (each for each in before if each in after):
        gap = (after[name] - before[name]).item()
        low, high = intervals.around(gap, drawn_after[name] - drawn_before[name], units)
        if name in _COUNTED and changed < _LEAST_CHANGED:
            low, high = min(low, 0.0), max(high, 0.0)
        found.append(Difference(name, gap, (low, high)))
    return found
