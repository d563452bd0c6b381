"""A study's charts."""

from markupsafe import Markup

from app.charts.plot import Plot
from app.charts.ranks import rank_diagram
from app.studies.schemas import Findings, Ranking, StudyRequest

_NOISE_AXES = {
    "labels": "Share of wrong labels",
    "outliers": "Share of outlying rows",
    "gaussian": "Gaussian noise, in deviations",
}


def accuracy_curves(request: StudyRequest, findings: Findings) -> Plot:
    """Mean accuracy against the noise or, in a sweep over numbers, against the swept parameter."""
    settings = {cell.contender: cell for cell in findings.cells}
    is_sweep = all(isinstance(cell.value, int | float) for cell in settings.values())
    series: dict[str, list[tuple[float, float]]] = {}
    for ranking in findings.rankings:
        for each in ranking.standings:
            cell = settings[each.contender]
            name = f"{cell.algorithm}, noise {ranking.level:g}" if is_sweep else each.contender
            series.setdefault(name, []).append(
                (cell.value if is_sweep else ranking.level, 100 * each.accuracy)
            )
    across = next(iter(request.sweep)) if is_sweep else _NOISE_AXES[request.noise.kind]
    return Plot(
        "Mean accuracy",
        across,
        "Accuracy, %",
        {name: sorted(points) for name, points in series.items()},
        dots=True,
    )


def critical_difference(ranking: Ranking) -> Markup:
    difference = ranking.friedman.critical_difference if ranking.friedman else None
    return rank_diagram({each.contender: each.rank for each in ranking.standings}, difference)
