"""What /train and /studies do with `group`, `time`, `test` and `weight`."""

import re

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from tests.app.replies import assert_refused
from tests.samples import subjects, turning

QUICK = {"algorithm": "fcwtelm", "params": {"layer": "linear"}}


@pytest.fixture(scope="session")
def with_visits(api):
    visits = subjects(120, 4).assign(who=lambda each: "p" + each["who"].astype(str), row=range(480))
    visits = visits.assign(worth=np.where(visits["x2"] > 0, 3, 0), debt=visits["x3"])
    api.upload(visits.to_csv(index=False), name="visits")
    api.upload(subjects(300, 1, seed=1).assign(worth=1, debt=0.5).to_csv(index=False), name="newcomers")
    api.upload(visits[:50].replace({"y": {0: 7}}).to_csv(index=False), name="other labels")
    api.upload(visits[:50].drop(columns="x1").to_csv(index=False), name="fewer columns")
    return api, visits


def test_a_version_says_which_validation_was_used_and_why(with_visits):
    api = with_visits[0]
    found, off, timed = (
        api.train(dataset="visits", model="visited", **QUICK, **request)
        for request in ({}, {"group": False}, {"group": False, "time": "row"})
    )

    assert found["validation"].items() >= {"kind": "group", "column": "who", "rows": 480}.items()
    assert '"who"' in found["validation"]["reason"]
    assert ["who" in str(each["features"]) for each in (found, off)] == [False, True]
    assert (off["validation"]["kind"], off["metrics"]["roc_auc"] > found["metrics"]["roc_auc"] + 0.1) == (
        "random",
        True,
    )
    assert timed["validation"].items() >= {"kind": "time", "column": "row", "rows": 240}.items()
    assert "who" in api.get("/models/visited:1/suspects?limit=1").json()["items"][0]["ids"]


def test_a_test_dataset_gives_scikit_learns_figures_for_the_served_answers(with_visits):
    api, frame = with_visits[0], subjects(300, 1, seed=1).assign(worth=1, debt=0.5)
    version = api.train(dataset="visits", model="tested", test="newcomers", **QUICK)
    served = np.array(api.predict("tested", frame.to_dict("records"), probabilities=True)["probabilities"])
    rarer, metrics = frame["y"].value_counts().idxmin(), version["metrics"]

    assert version["validation"].items() >= {"kind": "test", "rows": 300}.items()
    assert [metrics[each] for each in ("roc_auc", "log_loss", "average_precision")] == pytest.approx(
        [
            roc_auc_score(frame["y"], served[:, 1]),
            log_loss(frame["y"], served),
            average_precision_score(frame["y"] == rarer, served[:, rarer]),
        ]
    )
    assert all(low < metrics[name] < high for name, (low, high) in metrics["intervals"].items())
    assert not any("shares rows" in each for each in version["warnings"])


def test_a_test_dataset_that_holds_training_rows_is_warned_of(api):
    frame = turning(300, turn=0).assign(note=[f"note {row} of {row % 7}" for row in range(300)])
    api.upload(frame[:200].to_csv(index=False), name="earlier")
    api.upload(frame[170:].iloc[:, ::-1].to_csv(index=False, sep=";", decimal=","), name="overlapping")
    version = api.train(dataset="earlier", test="overlapping", **QUICK)

    assert any("30 of its 130" in each for each in version["warnings"])


def test_weights_are_no_feature_and_a_weight_of_0_leaves_a_row_out(with_visits):
    api, visits = with_visits
    version = api.train(dataset="visits", model="weighed", weight="worth", **QUICK)

    assert (version["dataset"]["rows"], version["dataset"]["unlabelled_rows"]) == (
        (visits["worth"] > 0).sum(),
        0,
    )
    assert "worth" not in str(version["features"])


def test_accepting_suggested_labels_reports_no_false_gain(api):
    api.upload(subjects(600, 1).drop(columns="who").to_csv(index=False), name="mended")
    before = api.train(dataset="mended", **QUICK)
    labels = {
        each["row"]: each["suggested"] for each in api.get("/models/mended/suspects?limit=80").json()["items"]
    }
    api.post("/datasets/mended/revisions", json={"labels": labels}).raise_for_status()
    after = api.train(dataset="mended", **QUICK)

    assert after["metrics"]["roc_auc"] == pytest.approx(before["metrics"]["roc_auc"], abs=0.02)
    assert re.search("as they were uploaded.* 80", after["validation"]["reason"])


def test_a_study_splits_as_training_does(with_visits):
    request = {"datasets": ["visits"], "algorithms": ["fcwtelm"], "params": {"layer": "linear"}, "folds": 3}
    found, off = (with_visits[0].study(**request, **each) for each in ({}, {"group": False}))

    assert [each["validations"]["visits"]["kind"] for each in (found, off)] == ["group", "random"]
    assert off["cells"][0]["accuracy"] > found["cells"][0]["accuracy"] + 0.1
    assert found["cells"][0]["accuracy"] * 480 == pytest.approx(round(found["cells"][0]["accuracy"] * 480))


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"group": "whoo"}, 422, 'Did you mean "who"'),
        ({"group": True}, 422, r'^"group" cannot be "True". Input should be a valid string, or False\.$'),
        ({"group": "y"}, 422, "different columns"),
        ({"time": "who"}, 422, "must be a date or a number"),
        ({"weight": "who"}, 422, "column of numbers"),
        ({"weight": "debt"}, 422, r'Row \d+, column "debt": the weight is negative'),
        ({"test": "visits"}, 422, "the dataset that is trained on"),
        ({"test": "nothing"}, 404, 'no dataset "nothing"'),
        ({"test": "other labels"}, 422, '"other labels".*the label "7"'),
        ({"test": "fewer columns"}, 422, '"fewer columns".*needs the column "x1"'),
    ],
)
def test_a_bad_validation_is_refused_before_a_job_starts(with_visits, request_, status, cause):
    assert_refused(with_visits[0].post("/train", json={"dataset": "visits", **request_}), status, cause)
