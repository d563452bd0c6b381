"""Demšar's critical-difference diagram: a bar joins contenders that the test cannot tell apart."""

import math
from collections.abc import Mapping

from markupsafe import Markup

from app.charts.svg import COLOURS, LINE_HEIGHT, Axis, drawing, line, room_for, text

_AXIS_AT = 50
_AXIS_WIDTH = 260


def rank_diagram(ranks: Mapping[str, float], critical_difference: float | None) -> Markup:
    labels = {name: f"{name} {rank:.2f}" for name, rank in ranks.items()}
    margin = room_for([*labels.values(), "CD 00.00"]) + 20
    x = Axis([1, max(len(ranks), 2)], margin, margin + _AXIS_WIDTH)
    marks = [line((x.start, _AXIS_AT), (x.end, _AXIS_AT))]
    for tick in range(1, len(ranks) + 1, 1 + len(ranks) // 12):
        marks += [line((x(tick), _AXIS_AT - 5), (x(tick), _AXIS_AT)), text(x(tick), _AXIS_AT - 10, str(tick))]

    groups = []
    if critical_difference is not None:
        marks.append(line((x(1), 14), (min(x(1 + critical_difference), x.end + margin), 14), stroke_width=2))
        marks.append(text(x(1) - 8, 18, f"CD {critical_difference:.2f}", "end"))
        groups = _groups(sorted(ranks.values()), critical_difference)

    half, top = math.ceil(len(ranks) / 2), _AXIS_AT + 26 + 8 * len(groups)
    for place, (name, rank) in enumerate(sorted(ranks.items(), key=lambda each: each[1])):
        if place < half:
            row, edge, gap, anchor = place, x.start - 6, -4, "end"
        else:
            row, edge, gap, anchor = len(ranks) - 1 - place, x.end + 6, 4, "start"
        height = top + LINE_HEIGHT * row
        marks.append(line((x(rank), _AXIS_AT), (x(rank), height), stroke_opacity=0.5))
        marks.append(line((x(rank), height), (edge, height), stroke_opacity=0.5))
        marks.append(text(edge + gap, height + 4, labels[name], anchor))

    for row, (best, worst) in enumerate(groups):
        height = _AXIS_AT + 11 + 8 * row
        marks.append(line((x(best) - 3, height), (x(worst) + 3, height), stroke_width=4, stroke=COLOURS[0]))
    return drawing("Mean ranks, best first", x.end + margin, top + LINE_HEIGHT * half, marks)


def _groups(ranks: list[float], critical_difference: float) -> list[tuple[float, float]]:
    """The best and the worst rank of each run that lies within the difference, and within no other run."""
    groups: list[tuple[float, float]] = []
    for best in ranks:
        alike = [rank for rank in ranks if 0 <= rank - best <= critical_difference]
        if len(alike) > 1 and (not groups or alike[-1] > groups[-1][1]):
            groups.append((best, alike[-1]))
    return groups
