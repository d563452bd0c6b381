"""The settings of an objective to choose among, from the values that each parameter declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

Params = SimpleNamespace
"""All of an estimator's parameters, as attributes, with none left to tune."""
Value = float | Callable[[Mapping[str, Any]], float]
"""A number, or a function of the parameters that are numbers."""

_FINE_FROM_ROWS = 2000
"""With fewer, the held-out rows cannot tell near settings apart."""


@dataclass(frozen=True)
class Tuned:
    """Put in a parameter's annotation, it gives the values to try when the parameter is left at None."""

    usual: Value
    others: tuple[Value, ...] = ()
    """Each is tried with the other parameters at their usual values."""
    lenient: Value | None = None
    """Under it the objective ignores almost no row, which suits clean labels and rare classes. All
    parameters take their lenient values together."""
    fine: tuple[Value, ...] = ()
    """Like `others`, but they seldom matter. A small set tries one only if it has nothing else to try."""


def candidates(given: Mapping[str, Any], tuned: Mapping[str, Tuned], rows: int) -> list[Params]:
    """The usual setting comes first."""
    unset = {name: each for name, each in tuned.items() if given[name] is None}
    usual = {name: each.usual for name, each in unset.items()}
    lenient = {name: each.lenient for name, each in unset.items() if each.lenient is not None}
    changes: list[dict[str, Value]] = [{}, lenient] if lenient else [{}]
    changes += [{name: value} for name, each in unset.items() for value in each.others]
    # An algorithm's own parameters come after those that it inherits, and matter more.
    fine = [{name: value} for name, each in reversed(unset.items()) for value in each.fine]
    changes += fine if rows >= _FINE_FROM_ROWS else fine[: max(2 - len(changes), 0)]
    return [_resolved({**given, **usual, **change}) for change in changes]


def _resolved(values: dict[str, Any]) -> Params:
    return Params(**{name: value(values) if callable(value) else value for name, value in values.items()})
