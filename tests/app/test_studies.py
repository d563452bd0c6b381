import io
from xml.etree import ElementTree

import pandas as pd
import pytest

from tests.app.replies import assert_refused
from tests.samples import blobs_csv

ODD_NAME = "<b>$x$ & co"


def test_a_study_ranks_its_cells_and_survives_one_that_fails(api):
    api.upload(blobs_csv(distance=6), name="apart")
    api.upload(blobs_csv(distance=4, seed=1), name=ODD_NAME)
    request = {
        "datasets": ["apart", ODD_NAME],
        "algorithms": ["cwtelm", "elm", "twin_ksocp"],
        "noise": {"kind": "labels", "levels": [0, 0.5]},
        "params": {"layer": "linear", "eta": 0.7},
        "folds": 3,
    }
    reply = api.post("/studies?wait=60", json=request)
    path, (clean, noisy) = reply.headers["location"], reply.json()["result"]["rankings"]

    cells = pd.read_csv(io.StringIO(api.get(f"{path}?format=csv").text))
    assert cells["error"].dropna().str.contains("is constant").tolist() == [True, True]
    accuracies = cells[cells["level"] == 0].pivot(index="dataset", columns="contender", values="accuracy")
    assert {each["contender"]: each["rank"] for each in clean["standings"]} == accuracies.rank(
        axis=1, ascending=False
    ).mean().to_dict()
    assert (clean["left_out"], noisy["failed"]) == ([], ["twin_ksocp"])
    assert clean["friedman"]["test"] == ("exact" if clean["friedman"]["f"] is None else "iman_davenport")
    assert accuracies.min(axis=None) > 0.95
    assert [each["accuracy"] < 0.85 for each in noisy["standings"]] == [True, True]
    assert clean["friedman"]["critical_difference"] == pytest.approx(2.343, abs=1e-3)
    assert len(pd.read_csv(io.StringIO(api.get(f"{path}?format=csv&table=ranks").text))) == 5
    for drawing in ("accuracy.svg", "ranks.svg?level=0"):
        assert "twin_ksocp" in "".join(
            ElementTree.fromstring(api.get(f"{path}/{drawing}").content).itertext()
        )


def test_a_sweep_runs_each_value(api):
    cells = api.study(
        datasets=["iris"], algorithms=["fcwtelm", "elm"], sweep={"p": [1, 2]}, params={"nodes": 10}, folds=2
    )["cells"]

    assert [each["contender"] for each in cells] == ["fcwtelm p=1", "fcwtelm p=2", "elm"]


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"datasets": ["irsi"]}, 404, 'Did you mean "iris"'),
        ({"datasets": ["iris", "iris"]}, 422, "twice"),
        ({"algorithms": ["eml"]}, 422, 'Did you mean "elm"'),
        ({"sweep": {"eta": [0.5]}}, 422, '"eta"'),
        ({"sweep": {"p": [3]}}, 422, '"p" cannot be'),
        ({"noise": {"levels": [25]}}, 422, "less than or equal to 1"),
    ],
)
def test_a_bad_study_is_refused_before_it_starts(api, change, status, cause):
    assert_refused(
        api.post("/studies", json={"datasets": ["iris"], "algorithms": ["cwtelm"], **change}), status, cause
    )
