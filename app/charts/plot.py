"""Lines or dots on two axes. Marks are placed in per cent, so they fill any box and text keeps its size."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

from markupsafe import Markup

from app.charts.svg import COLOURS, LINE_HEIGHT, Axis, drawing, line, room_for, tag, text

Points = Sequence[tuple[float, float]]

_STYLES = [(colour, dashes) for dashes in ("none", "7 3", "2 3", "9 3 2 3", "1 6") for colour in COLOURS]
_WIDTH, _HEIGHT, _MARGIN = 420, 260, 24
_SWATCH_WIDTH = 26


@dataclass
class Plot:
    title: str
    across: str
    up: str
    series: Mapping[str, Points]
    """One named "" has no entry in the legend."""
    lines: bool = True
    dots: bool = False
    square: bool = False
    """Both axes have one range, which takes in 0 and 1."""
    diagonal: bool = False

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        xs, ys = ([point[axis] for points in self.series.values() for point in points] for axis in (0, 1))
        if self.square:
            xs = ys = [*xs, *ys, 0, 1]
        return Axis.around(xs, 0, 100), Axis.around(ys, 100, 0)

    @property
    def up_labels(self) -> list[str]:
        return list(map(_label, self.axes[1].ticks))

    def marks(self) -> Markup:
        """The ticks' labels lie outside the box, to its left and below it."""
        x, y = self.axes
        marks = list(self._frame())
        for points, (colour, dashes) in zip(self.series.values(), cycle(_STYLES)):
            if self.lines:
                path = " ".join(f"{x(a)},{y(b)}" for a, b in points)
                curve = tag(
                    "polyline",
                    points=path,
                    fill="none",
                    vector_effect="non-scaling-stroke",
                    **_stroke(colour, dashes),
                )
                marks.append(
                    tag("svg", curve, viewBox="0 0 100 100", preserveAspectRatio="none", overflow="visible")
                )
            if self.dots or len(points) == 1:
                circles = (tag("circle", cx=f"{x(a)}%", cy=f"{y(b)}%", r=3) for a, b in points)
                marks.append(
                    tag("g", Markup().join(circles), fill=colour, fill_opacity=1 if self.lines else 0.6)
                )
        return Markup().join(marks)

    def legend(self) -> dict[str, Markup]:
        """Each name's swatch."""
        swatches = {}
        for name, (colour, dashes) in zip(self.series, cycle(_STYLES)):
            mark = line((0, 5), (_SWATCH_WIDTH, 5), **_stroke(colour, dashes))
            if not self.lines:
                mark = tag("circle", cx=_SWATCH_WIDTH - 5, cy=5, r=4, fill=colour)
            swatches[name] = tag("svg", mark, width=_SWATCH_WIDTH, height=10, aria_hidden="true")
        return {name: swatch for name, swatch in swatches.items() if name}

    def standalone(self) -> Markup:
        """The legend has a line for each name, and the drawing is as large as its longest text needs."""
        legend, left = self.legend(), 2 * _MARGIN + room_for(self.up_labels)
        width = max(_WIDTH, room_for([self.across]), _SWATCH_WIDTH + room_for(legend))
        height = max(_HEIGHT, room_for([self.up]))
        bottom = _MARGIN + height
        marks = [
            tag("svg", self.marks(), x=left, y=_MARGIN, width=width, height=height, overflow="visible"),
            text(left + width / 2, bottom + 2 * LINE_HEIGHT + 4, self.across),
            text(-_MARGIN - height / 2, _MARGIN, self.up, transform="rotate(-90)"),
        ]
        for row, (name, swatch) in enumerate(legend.items(), start=3):
            entry = swatch + text(_SWATCH_WIDTH + 6, 9, name, "start")
            marks.append(tag("g", entry, transform=f"translate({left} {bottom + LINE_HEIGHT * row})"))
        return drawing(
            self.title, left + width + 2 * _MARGIN, bottom + LINE_HEIGHT * (len(legend) + 3), marks
        )

    def _frame(self) -> Iterator[Markup]:
        x, y = self.axes
        for tick in y.ticks:
            yield line((0, f"{y(tick)}%"), ("100%", f"{y(tick)}%"), stroke_opacity=0.15)
            yield text(-7, f"{y(tick)}%", _label(tick), "end", dy=4)
        for tick in x.ticks:
            yield text(f"{x(tick)}%", "100%", _label(tick), dy=18)
        if self.diagonal:
            yield line((0, "100%"), ("100%", 0), stroke_opacity=0.35)


def _stroke(colour: str, dashes: str) -> dict[str, object]:
    return {"stroke": colour, "stroke_width": 2, "stroke_dasharray": dashes}


def _label(tick: float) -> str:
    return f"{tick:z.8g}"
