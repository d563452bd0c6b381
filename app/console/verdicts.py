"""Figures as a sentence that says what to make of them."""

from dataclasses import dataclass
from typing import Literal

from app.console.filters import percent
from app.registry.schemas import Version
from app.studies.schemas import Ranking

_SIGNIFICANCE = 0.05
"""That of Nemenyi's critical difference."""


@dataclass(frozen=True)
class Verdict:
    headline: str
    reason: str
    tone: Literal["good", "warn", ""] = ""


def of_version(version: Version) -> Verdict:
    metrics = version.metrics
    right = f"It gets {percent(metrics.accuracy)} of held-out rows right"
    if (baseline := metrics.baseline_accuracy) is None:
        baseline = max(each.rows for each in metrics.per_class) / metrics.rows
    reason = f"{right}. Always answering the commonest class gets {percent(baseline)}."
    is_faulted = any("baseline" in each for each in version.warnings)
    # An interval by time also allows for the future, in which the baseline will move too.
    is_timed_gain = version.validation.time and not is_faulted and metrics.accuracy > baseline
    if metrics.accuracy_interval[0] > baseline or is_timed_gain:
        return Verdict("Better than the baseline", reason, "good")
    chance = 1 / len(version.classes)
    # A version that gives up accuracy for a rare class is judged by its recalls, and has no such warning.
    if not is_faulted and metrics.intervals.get("balanced_accuracy", (0, 0))[0] > chance:
        balanced = f"With each class counting alike, it is {metrics.balanced_accuracy:.1%} to {chance:.1%}."
        return Verdict("Better than the baseline at finding each class", f"{reason} {balanced}", "good")
    return Verdict("No better than the baseline", reason, "warn")


def of_ranking(ranking: Ranking) -> Verdict:
    if len(ranking.standings) < 2:
        return Verdict("No winner", "A comparison needs two algorithms that finish on the same dataset.")
    best, *others = sorted(ranking.standings, key=lambda each: each.rank)
    if level := [each.contender for each in others if each.rank == best.rank]:
        return Verdict("A tie", f"{_joined([best.contender, *level])} share the first rank.")
    if (test := ranking.friedman) is None:
        return Verdict(
            f"{best.contender} comes first",
            f"It gets {best.accuracy:.1%} right, and {others[0].contender} {others[0].accuracy:.1%}. "
            "Telling that from chance takes two datasets or more.",
        )
    close = [
        each.contender
        for each in others
        if test.p_value >= _SIGNIFICANCE or each.rank - best.rank <= test.critical_difference
    ]
    if close:
        return Verdict(
            "A tie", f"{best.contender} ranks first, but these datasets cannot tell it from {_joined(close)}."
        )
    return Verdict(f"{best.contender} wins", "It ranks above every other by more than chance would.", "good")


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
