"""Errors whose message tells the user what to change.

CoreError
├── ParameterError   a parameter is unknown or out of range
├── DataError        the rows cannot be learned from or scored
│   └── FileLimitError   a file is past what its reader can take
├── TooLargeError    the fit needs more memory than it may use
├── SolverError      no usable planes were found
│   └── CollapseError    the best plane is a constant
└── ArtifactError    a stored model cannot be opened
"""

from collections.abc import Iterable
from difflib import get_close_matches


class CoreError(ValueError):
    pass


class ParameterError(CoreError):
    pass


class DataError(CoreError):
    pass


class FileLimitError(DataError):
    pass


class TooLargeError(CoreError):
    pass


class SolverError(CoreError):
    pass


class CollapseError(SolverError):
    pass


class ArtifactError(CoreError):
    pass


def quote(value: object) -> str:
    """A user's value as it appears in a message: in quotes, and cut short if it is long."""
    text = str(value)
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that there is no such name, and offer the nearest or, failing that, the choices."""
    names = list(known)
    message = f"There is no {kind} {quote(name)}."
    folded = {each.casefold(): each for each in names}
    if nearest := get_close_matches(name[:200].casefold(), folded, n=1):
        return f"{message} Did you mean {quote(folded[nearest[0]])}?"
    return f"{message} Choose from {listing(names)}." if names else message


def listing(names: list[str], most: int = 20) -> str:
    shown = ", ".join(quote(name) for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
