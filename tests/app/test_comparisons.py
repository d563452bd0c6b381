import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.app.replies import assert_refused
from tests.samples import subjects

JUNE = subjects(1500, 1, seed=1).drop(columns="who")


@pytest.fixture(scope="session")
def compared(api):
    """Versions 1 and 3 lack the column that matters most."""
    api.upload(subjects(500, 1).drop(columns="who").to_csv(index=False), name="may")
    api.upload(JUNE.to_csv(index=False), name="june")
    for exclude in (["x0"], [], ["x0"]):
        api.train(dataset="may", model="compared", exclude=exclude, params={"layer": "linear"})
    return api


def evaluate(api, *versions, **request):
    body = {"models": [f"compared:{each}" for each in versions], "dataset": "june", **request}
    return api.post("/evaluate?wait=60", json=body)


def test_a_better_version_is_told_from_an_equal_one_by_a_paired_interval(compared):
    result = evaluate(compared, 1, 2, 3).json()["result"]
    found = {(each["version"], each["metric"]): each for each in result["differences"]}
    worse, better = (
        compared.predict(f"compared:{each}", JUNE.to_dict("records"), probabilities=True) for each in "12"
    )
    gains = 1.0 * (better["predictions"] == JUNE["y"]) - (worse["predictions"] == JUNE["y"])
    half_width = 1.96 * gains.std() / np.sqrt(len(gains))

    assert result["items"][1]["metrics"]["roc_auc"] == pytest.approx(
        roc_auc_score(JUNE["y"], np.array(better["probabilities"])[:, 1])
    )
    assert found[2, "accuracy"]["difference"] == pytest.approx(gains.mean())
    assert found[2, "accuracy"]["interval"] == pytest.approx(
        [gains.mean() - half_width, gains.mean() + half_width], abs=half_width / 5
    )
    assert all(
        each["is_real"] == ("compared:2 is better" in each["verdict"]) == (version == 2)
        for (version, _), each in found.items()
    )
    assert result["warnings"] == []


def test_rows_that_a_version_learned_from_are_warned_of_even_after_its_dataset_is_gone(compared):
    frame = subjects(100, 1, seed=2).drop(columns="who")
    compared.train(
        dataset=compared.upload(frame.to_csv(index=False), name="april")["id"], params={"layer": "linear"}
    )
    compared.delete("/datasets/april")
    compared.upload(
        frame[:30].to_csv(index=False) + JUNE[:70].to_csv(index=False, header=False), name="spring"
    )
    (warning,) = evaluate(compared, models=["compared", "april"], dataset="spring").json()["result"][
        "warnings"
    ]

    assert warning.startswith("april:1")
    assert "30 of its 100" in warning


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"models": ["compared", "compared:1"]}, 422, "same version"),
        ({"models": ["compared:9"]}, 404, "no version 9"),
        ({"target": "yy"}, 422, 'Did you mean "y"'),
        ({"dataset": "iris"}, 422, '"iris".*the label "setosa"'),
    ],
)
def test_a_bad_comparison_is_refused_before_a_job_starts(compared, request_, status, cause):
    assert_refused(evaluate(compared, 1, **request_), status, cause)


def test_a_class_that_the_dataset_lacks_is_named(compared):
    compared.upload(JUNE[JUNE["y"] == 1][:20].to_csv(index=False), name="ones", target="y")

    (warning,) = evaluate(compared, 2, dataset="ones").json()["result"]["warnings"]
    assert '"0" is too small to measure' in warning
