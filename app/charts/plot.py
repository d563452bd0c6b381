"""Lines or dots on two axes, with a legend."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle

from markupsafe import Markup

from app.charts.svg import COLOURS, LINE_HEIGHT, WIDTH, Axis, Point, drawing, line, tag, text

Points = Sequence[Point]

_STYLES = [(colour, dashes) for dashes in ("none", "6 3", "2 3") for colour in COLOURS]
_LEFT, _RIGHT = 54, 428
_TOP, _BOTTOM = 10, 250


def plot(
    title: str,
    across: str,
    up: str,
    series: Mapping[str, Points],
    *,
    lines: bool = True,
    dots: bool = False,
    diagonal: bool = False,
) -> Markup:
    """A series named "" has no entry in the legend. `diagonal` draws y = x, with both axes over one range."""
    xs, ys = ([point[axis] for points in series.values() for point in points] for axis in (0, 1))
    if diagonal:
        xs = ys = [*xs, *ys, 0, 1]
    x, y = Axis.around(xs, _LEFT, _RIGHT), Axis.around(ys, _BOTTOM, _TOP)
    marks = list(_frame(x, y, across, up))
    if diagonal:
        marks.append(line((_LEFT, _BOTTOM), (_RIGHT, _TOP), opacity=0.35))

    for points, (colour, dashes) in zip(series.values(), cycle(_STYLES)):
        placed = [(x(a), y(b)) for a, b in points]
        if lines:
            path = " ".join(f"{a},{b}" for a, b in placed)
            stroke = {"stroke": colour, "stroke_width": "2", "stroke_dasharray": dashes}
            marks.append(tag("polyline", points=path, fill="none", **stroke))
        if dots or len(points) == 1:
            circles = (tag("circle", cx=a, cy=b, r=3 if lines else 2.5) for a, b in placed)
            marks.append(tag("g", Markup().join(circles), fill=colour, fill_opacity=1 if lines else 0.6))

    legend, height = _legend(series)
    return drawing(f"{title}: {up} against {across}", height, marks + legend)


def _frame(x: Axis, y: Axis, across: str, up: str) -> Iterator[Markup]:
    for tick in y.ticks:
        yield line((_LEFT, y(tick)), (_RIGHT, y(tick)), opacity=0.12)
        yield text(_LEFT - 7, y(tick) + 4, f"{tick:.6g}", "end")
    for tick in x.ticks:
        yield text(x(tick), _BOTTOM + 17, f"{tick:.6g}")
    yield text((_LEFT + _RIGHT) / 2, _BOTTOM + 36, across, most=56)
    yield tag("g", text(-(_TOP + _BOTTOM) / 2, 12, up, most=40), transform="rotate(-90)")


def _legend(names: Iterable[str]) -> tuple[list[Markup], float]:
    """Its marks, and the height of the chart with them."""
    marks, left, baseline = [], _LEFT, _BOTTOM + 58
    for name, colour in zip(names, cycle(COLOURS)):
        if not name:
            continue
        room = 30 + 7 * min(len(name), 26)
        if left + room > WIDTH:
            left, baseline = _LEFT, baseline + LINE_HEIGHT
        marks.append(tag("rect", x=left, y=baseline - 9, width=10, height=10, rx=2, fill=colour))
        marks.append(text(left + 15, baseline, name, "start"))
        left += room
    return marks, baseline + 8 if marks else _BOTTOM + 44
