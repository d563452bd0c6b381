"""The CWTELM paper's experiments, through the API. The figures are written to docs/figures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from app.charts.plot import Plot
from app.studies import plots
from app.studies.schemas import Findings, StudyRequest
from benchmarks.data import file_of, names_in
from benchmarks.harness import Row, main
from benchmarks.server import Api
from benchmarks.service import fresh_service

_FIGURES = Path(__file__).parents[1] / "docs" / "figures"
_LAYERS = dict.fromkeys(["elm", "chelm", "telm", "ctsvm", "rtelm", "cwtelm", "fcwtelm"], "sigmoid") | {
    "ctsvm": "rbf"
}
_AS_PUBLISHED = {"rule": "nearest", "scaling": "standard", "nodes": 100}
"""The paper's decision rule, and none of our protection against outlying inputs. The rest is tuned."""


def _study(api: Api, data: Path, **request: Any) -> tuple[StudyRequest, Findings]:
    names = [api.upload(file_of(data, name))["name"] for name in names_in(data, "binary")]
    own = {name: {"layer": _LAYERS[name]} for name in request["algorithms"]}
    request |= {"datasets": names, "folds": 10, "params": _AS_PUBLISHED, "algorithm_params": own}
    return StudyRequest(**request), Findings(**api.study(**request))


def tables(data: Path) -> Iterator[Row]:
    """Tables 4 to 8: 10-fold accuracy under Gaussian noise, with mean ranks and seconds a fit."""
    with fresh_service() as service:
        noise = {"kind": "gaussian", "levels": [0, 0.1, 0.2, 0.25]}
        request, findings = _study(
            service.serve("--job-slots", "2"), data, algorithms=list(_LAYERS), noise=noise
        )
    (_FIGURES / "ranks.svg").write_text(plots.critical_difference(findings.rankings[2]))
    yield "Noise", "Set", *_LAYERS
    for ranking in findings.rankings:
        level, test = f"{ranking.level:.0%}", ranking.friedman
        for name in request.datasets:
            cells = [each for each in findings.cells if (each.level, each.dataset) == (ranking.level, name)]
            yield (
                level,
                name,
                *(f"{100 * each.accuracy:.1f}" if each.accuracy else "failed" for each in cells),
            )
        yield level, "**mean**", *(f"**{100 * each.accuracy:.2f}**" for each in ranking.standings)
        yield (
            level,
            f"rank (p = {test and test.p_value:.2f})",
            *(f"{each.rank:.2f}" for each in ranking.standings),
        )
        yield level, "seconds", *(f"{each.seconds:.3f}" for each in ranking.standings)


def exponent(data: Path) -> Iterator[Row]:
    """Figure 5: mean accuracy for each p."""
    values = [0.25, 0.5, 1, 1.5, 2]
    with fresh_service() as service:
        request, findings = _study(
            service.serve("--job-slots", "2"), data, algorithms=["cwtelm", "fcwtelm"], sweep={"p": values}
        )
    yield "Algorithm", *(f"p = {each}" for each in values)
    for name in request.algorithms:
        yield (
            name,
            *(
                f"{100 * each.accuracy:.2f}"
                for each in findings.rankings[0].standings
                if each.contender.split()[0] == name
            ),
        )


def gaussians(_: Path) -> Iterator[Row]:
    """Figure 2: 100 rows of two Gaussians and nine outliers. Accuracy on 2,000 fresh rows, over ten draws."""
    rng, accuracies = np.random.default_rng(0), {name: list[float]() for name in _LAYERS}
    heights = np.linspace(-4, 4, 33)
    mesh = np.stack(np.meshgrid(np.linspace(-5, 5, 401), heights), axis=-1)

    def draw(counts: list[int], centre: float) -> tuple[Any, Any]:
        signs = np.repeat([1, -1], counts)
        return rng.normal(size=(len(signs), 2)) + np.outer(signs, [centre, 0]), signs

    with fresh_service() as service:
        api = service.serve()
        for attempt in range(10):
            rows, labels = map(np.concatenate, zip(draw([50, 50], 1.5), draw([4, 5], -4), strict=True))
            fresh_rows, fresh_labels = draw([1000, 1000], 1.5)
            api.upload(
                pd.DataFrame(rows, columns=["a", "b"]).assign(label=labels).to_csv(index=False), name="two"
            )
            for name in _LAYERS:
                api.train(
                    dataset="two",
                    model=name,
                    algorithm=name,
                    params={"rule": "nearest", "scaling": "standard", "layer": "linear"},
                    promote=True,
                )
                accuracies[name].append(
                    (fresh_labels == api.predict(name, fresh_rows.tolist())["predictions"]).mean()
                )
                if attempt == 0:
                    sides = np.reshape(
                        api.predict(name, mesh.reshape(-1, 2).tolist())["predictions"], mesh.shape[:2]
                    )
                    series = {str(sign): rows[labels == sign].tolist() for sign in (1, -1)}
                    series["boundary"] = mesh[:, 1:][np.diff(sides) != 0].tolist()
                    (_FIGURES / f"boundary-{name}.svg").write_text(
                        Plot(name, name, "", series, lines=False, dots=True).standalone()
                    )
    yield "", *_LAYERS
    yield "Accuracy", *(f"{100 * np.mean(each):.1f}" for each in accuracies.values())


if __name__ == "__main__":
    main(tables, exponent, gaussians)
