"""SVG that stands alone or sits in a page, in light or dark. Every label is escaped text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from markupsafe import Markup

COLOURS = ("#2f7ed8", "#e07b1a", "#1d9e77", "#cc5aa0", "#8a6fe0", "#b39300", "#dd4b4b", "#2aa6bd")
WIDTH = 440
LINE_HEIGHT = 18

Point = tuple[float, float]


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
        span = (high - low) or abs(high) / 10 or 1
        unit = 10 ** math.floor(math.log10(span / 5))
        step = next(unit * each for each in (1, 2, 5, 10) if unit * each >= span / 5 * 0.999)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls([step * each for each in range(first, last + 1)], start, end)

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


def drawing(title: str, height: float, marks: Sequence[Markup]) -> Markup:
    return tag(
        "svg",
        tag("title", title) + Markup().join(marks),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {WIDTH} {height}",
        role="img",
        fill="currentColor",
        font_family="system-ui, sans-serif",
        font_size=12,
    )


def line(
    start: Point, end: Point, *, opacity: float = 1, width: float = 1, colour: str = "currentColor"
) -> Markup:
    (x1, y1), (x2, y2) = start, end
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_opacity=opacity, stroke_width=width)


def text(x: float, y: float, label: str, anchor: str = "middle", most: int = 26) -> Markup:
    # XML has no way to write a control character.
    label = "".join(each if each.isprintable() else " " for each in label)
    return tag("text", label if len(label) <= most else f"{label[: most - 1]}…", x=x, y=y, text_anchor=anchor)


def tag(name: str, content: str = "", **attributes: object) -> Markup:
    """`content` is escaped unless it is already markup."""
    pairs = (Markup(' {}="{}"').format(key.replace("_", "-"), value) for key, value in attributes.items())
    return Markup("<{0}{1}>{2}</{0}>").format(name, Markup().join(pairs), content)
