"""Charts as SVG that stands alone or sits in a page, in light or dark. Every label is escaped text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

Points = Sequence[tuple[float, float]]

_COLOURS = ("#2f7ed8", "#e07b1a", "#1d9e77", "#cc5aa0", "#8a6fe0", "#b39300", "#dd4b4b", "#2aa6bd")
_DASHES = ("none", "6 3", "2 3")
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 440, 54, 428, 10, 250
_LINE_HEIGHT = 18


@dataclass(frozen=True)
class _Axis:
    ticks: list[float]
    start: float
    end: float

    @classmethod
    def around(cls, values: Sequence[float], start: float, end: float) -> "_Axis":
        low, high = min(values, default=0), max(values, default=1)
        span = (high - low) or abs(high) / 10 or 1
        unit = 10 ** math.floor(math.log10(span / 5))
        step = next(unit * each for each in (1, 2, 5, 10) if unit * each >= span / 5 * 0.999)
        first = math.floor(low / step + 1e-9)
        return cls(
            [step * each for each in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)],
            start,
            end,
        )

    def __call__(self, value: float) -> float:
        return round(
            self.start + (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]) * (self.end - self.start),
            1,
        )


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
    x, y = _Axis.around(xs, _LEFT, _RIGHT), _Axis.around(ys, _BOTTOM, _TOP)
    marks = [
        _line(_LEFT, y(tick), _RIGHT, y(tick), opacity=0.12)
        + _text(_LEFT - 7, y(tick) + 4, f"{tick:.6g}", "end")
        for tick in y.ticks
    ]
    marks += [_text(x(tick), _BOTTOM + 17, f"{tick:.6g}") for tick in x.ticks]
    marks += [_text((_LEFT + _RIGHT) / 2, _BOTTOM + 36, across, most=56)]
    marks += [_tag("g", _text(-(_TOP + _BOTTOM) / 2, 12, up, most=40), transform="rotate(-90)")]
    marks += [_line(_LEFT, _BOTTOM, _RIGHT, _TOP, opacity=0.35)] * diagonal
    left, baseline = _LEFT, _BOTTOM + 58
    for number, (name, points) in enumerate(series.items()):
        colour, dashes = _COLOURS[number % len(_COLOURS)], _DASHES[number // len(_COLOURS) % len(_DASHES)]
        if lines:
            path = " ".join(f"{x(a)},{y(b)}" for a, b in points)
            marks.append(
                _tag(
                    "polyline",
                    points=path,
                    fill="none",
                    stroke=colour,
                    stroke_width=2,
                    stroke_dasharray=dashes,
                )
            )
        if dots or len(points) == 1:
            circles = Markup().join(
                _tag("circle", cx=x(a), cy=y(b), r=3 if lines else 2.5) for a, b in points
            )
            marks.append(_tag("g", circles, fill=colour, fill_opacity=1 if lines else 0.6))
        if name:
            room = 30 + 7 * min(len(name), 26)
            left, baseline = (_LEFT, baseline + _LINE_HEIGHT) if left + room > _WIDTH else (left, baseline)
            marks += [
                _tag("rect", x=left, y=baseline - 9, width=10, height=10, rx=2, fill=colour),
                _text(left + 15, baseline, name, "start"),
            ]
            left += room
    return _drawing(f"{title}: {up} against {across}", baseline + 8 if any(series) else _BOTTOM + 44, marks)


def rank_diagram(ranks: Mapping[str, float], critical_difference: float | None) -> Markup:
    """Demšar's diagram: a bar joins contenders that the test cannot tell apart."""
    ordered = sorted(ranks.items(), key=lambda each: each[1])
    x = _Axis([1, max(len(ranks), 2)], 130, _WIDTH - 130)
    marks = [_line(x.start, 50, x.end, 50)]
    for tick in range(1, len(ranks) + 1, 1 + len(ranks) // 12):
        marks += [_line(x(tick), 45, x(tick), 50), _text(x(tick), 40, str(tick))]
    groups: list[tuple[float, float]] = []
    if critical_difference is not None:
        end = min(x(1 + critical_difference), _WIDTH)
        marks += [
            _line(x(1), 14, end, 14, width=2),
            _text(x(1) - 8, 18, f"CD {critical_difference:.2f}", "end"),
        ]
        for _, best in ordered:
            worst = max(rank for _, rank in ordered if rank - best <= critical_difference)
            if (
                worst > (groups[-1][1] if groups else 0)
                and sum(best <= rank <= worst for _, rank in ordered) > 1
            ):
                groups.append((best, worst))
    half, first_label = math.ceil(len(ordered) / 2), 76 + 8 * len(groups)
    for place, (name, rank) in enumerate(ordered):
        is_left = place < half
        height, edge = (
            first_label + _LINE_HEIGHT * (place if is_left else len(ordered) - 1 - place),
            x.start - 6 if is_left else x.end + 6,
        )
        marks += [
            _line(x(rank), 50, x(rank), height, opacity=0.5),
            _line(x(rank), height, edge, height, opacity=0.5),
        ]
        marks.append(
            _text(
                edge + (-4 if is_left else 4),
                height + 4,
                f"{name} {rank:.2f}",
                "end" if is_left else "start",
                most=21,
            )
        )
    marks += [
        _line(x(best) - 3, 61 + 8 * row, x(worst) + 3, 61 + 8 * row, width=4, colour=_COLOURS[0])
        for row, (best, worst) in enumerate(groups)
    ]
    return _drawing("Mean ranks, best first", first_label + _LINE_HEIGHT * half, marks)


def _drawing(title: str, height: float, marks: Sequence[Markup]) -> Markup:
    content = _tag("title", title) + Markup().join(marks)
    return _tag(
        "svg",
        content,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {_WIDTH} {height}",
        role="img",
        fill="currentColor",
        font_family="system-ui, sans-serif",
        font_size=12,
    )


def _line(
    x1: float,
    y1: float,
    x2: float,
    y2: float,
    *,
    opacity: float = 1,
    width: float = 1,
    colour: str = "currentColor",
) -> Markup:
    return _tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_opacity=opacity, stroke_width=width)


def _text(x: float, y: float, text: str, anchor: str = "middle", most: int = 26) -> Markup:
    # XML has no way to write a control character.
    text = "".join(each if each.isprintable() else " " for each in text)
    return _tag("text", text if len(text) <= most else f"{text[: most - 1]}…", x=x, y=y, text_anchor=anchor)


def _tag(name: str, content: str = "", **attributes: object) -> Markup:
    """`content` is escaped unless it is already markup."""
    listed = Markup().join(
        Markup(' {}="{}"').format(key.replace("_", "-"), value) for key, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, listed, content)
