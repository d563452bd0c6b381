"""A version's charts."""

from app.charts.plot import Plot, Points
from app.decisions.schemas import Thresholds
from app.registry.schemas import Card
from core.tables.labels import Label


def of_card(card: Card, classes: list[Label]) -> dict[str, Plot]:
    curves = card.curves

    def by_name(series: dict[int, list[tuple[float, float]]]) -> dict[str, Points]:
        return {str(label): series[place] for place, label in enumerate(classes) if place in series}

    return {
        "roc": Plot(
            "ROC",
            "False positive rate",
            "True positive rate",
            by_name(curves.roc),
            square=True,
            diagonal=True,
        ),
        "calibration": Plot(
            "Calibration",
            "Predicted probability",
            "Observed share",
            {"": curves.calibration},
            dots=True,
            square=True,
            diagonal=True,
        ),
        "planes": Plot(
            "Rows and planes",
            *curves.plane_axes,
            by_name(curves.planes),
            lines=False,
            dots=True,
            square=True,
            diagonal=True,
        ),
        "convergence": Plot("Convergence", "Step", "Objective", {"": curves.convergence}),
    }


def precision_and_recall(table: Thresholds) -> Plot:
    points = [(each.recall, each.precision) for each in table.items]
    return Plot("Precision and recall", "Recall", "Precision", {"": points}, square=True)
