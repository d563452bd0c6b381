"""How the templates write values."""

from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import quote

from app.console.wording import reworded


def cell(value: object) -> str:
    """As a file would have it. Thousands are not grouped, since 1990 may be a year."""
    if isinstance(value, float):
        return f"{value:z.15g}"
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).removesuffix("T00:00:00")


def rounded(value: float) -> str:
    """To four digits, or to a whole number if that has more."""
    return cell(float(round(value) if abs(value) >= 1000 else f"{value:.4g}"))


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:z.1%}"


def figure(value: float | None, metric: str = "") -> str:
    if metric.endswith("accuracy"):
        return percent(value)
    return "–" if value is None else f"{value:z.3f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def segment(name: str) -> str:
    return quote(name, safe=":")


FILTERS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (cell, rounded, percent, figure, counted, moment, segment)},
    "count": lambda number: f"{number:,}",
    "reworded": lambda text: reworded(text).text,
}
