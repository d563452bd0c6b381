"""SVG that stands alone or sits in a page, in light or dark. Every label is escaped text.

In a page the browser lays out all names. A drawing that stands alone is set in a monospaced font, so that
the room for a name is known without measuring it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self
from unicodedata import east_asian_width

from markupsafe import Markup

COLOURS = ("#2f7ed8", "#e07b1a", "#1d9e77", "#cc5aa0", "#8a6fe0", "#b39300", "#dd4b4b", "#2aa6bd")
LINE_HEIGHT = 18
_FONT_SIZE = 12
_CELL = 0.62 * _FONT_SIZE
"""The common monospaced fonts advance by 0.55 to 0.61 of their size."""

Length = float | str


@dataclass(frozen=True)
class Axis:
    """Calling it takes a value to its place between `start` and `end`."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def around(cls, values: Sequence[float], start: float, end: float) -> Self:
        """With about five ticks, at round numbers."""
        low, high = min(values, default=0), max(values, default=1)
        if low == high:
            # Towards zero, so that a share of 100% is the axis's end.
            low, high = sorted((high, 0.9 * high)) if high else (0, 1)
        span = high - low
        unit = 10 ** math.floor(math.log10(span / 5))
        step = next(unit * each for each in (1, 2, 5, 10) if unit * each >= span / 5 * 0.999)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-6), first + 1)
        return cls([step * each for each in range(first, last + 1)], start, end)

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 2)


def drawing(title: str, width: float, height: float, marks: Sequence[Markup]) -> Markup:
    return tag(
        "svg",
        tag("title", _printable(title))
        + tag("rect", width="100%", height="100%", fill="#fff")
        + Markup().join(marks),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        role="img",
        color="#1b2330",
        fill="currentColor",
        font_family="monospace",
        font_size=_FONT_SIZE,
    )


def room_for(labels: Iterable[str]) -> int:
    """The width of the longest, in a drawing that stands alone."""
    cells = (sum(1 if east_asian_width(each) in ("Na", "H") else 2 for each in label) for label in labels)
    return math.ceil(_CELL * max(cells, default=0))


def line(start: tuple[Length, Length], end: tuple[Length, Length], **style: object) -> Markup:
    (x1, y1), (x2, y2) = start, end
    return tag("line", "", x1=x1, y1=y1, x2=x2, y2=y2, **{"stroke": "currentColor"} | style)


def text(x: Length, y: Length, label: str, anchor: str = "middle", **style: object) -> Markup:
    return tag("text", _printable(label), x=x, y=y, text_anchor=anchor, **style)


def _printable(label: str) -> str:
    """XML has no way to write a control character."""
    return "".join(each if each.isprintable() else " " for each in label)


def tag(name: str, content: str = "", /, **attributes: object) -> Markup:
    """`content` is escaped unless it is already markup."""
    pairs = (Markup(' {}="{}"').format(key.replace("_", "-"), value) for key, value in attributes.items())
    return Markup("<{0}{1}>{2}</{0}>").format(name, Markup().join(pairs), content)
