"""Explanations through the service, on a rule that is known."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.app.replies import assert_refused
from tests.samples import SETOSA

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 8)).round(3)).add_prefix("x")


@pytest.fixture(scope="module")
def model(api):
    api.upload(FRAME.assign(y=np.where(FRAME["x5"] > 0, "up", "down")).to_csv(index=False), name="explained")
    return api.train(dataset="explained")["model"]


def test_the_planted_column_leads_and_the_parts_add_up_on_every_route(api, model):
    rows = FRAME[FRAME["x5"].abs() > 0.5][:40]
    answer = api.predict(model, rows.to_numpy().tolist(), explain=True, probabilities=True)
    explanations = answer["explanations"]

    assert {max(each["contributions"], key=each["contributions"].get) for each in explanations} == {"x5"}
    assert [each["baseline"] + sum(each["contributions"].values()) for each in explanations] == pytest.approx(
        np.max(answer["probabilities"], axis=1)
    )
    alone = api.predict(model, rows[:1].to_dict("records"), explain=True, ids=["a"])
    from_file = api.post(f"/predict?model={model}&explain=true", content=rows.to_csv(index=False)).json()
    assert (alone["explanations"], from_file["explanations"]) == (explanations[:1], explanations)


def test_a_batch_job_gives_the_top_reasons_of_the_whole_explanation(api, model):
    dataset = api.upload(FRAME[:30].to_csv(index=False), name="to-explain")["id"]
    job = api.post(
        "/predict/batch?wait=60", json={"model": model, "dataset": dataset, "explain": True}
    ).json()
    output = pd.read_csv(io.StringIO(api.get(job["result"]["output"]).text))

    whole = api.predict(model, FRAME[:30].to_numpy().tolist(), explain=True)["explanations"]
    for (_, row), each in zip(output.iterrows(), whole, strict=True):
        top = pd.Series(each["contributions"]).nlargest(3)
        assert {row[f"reason_{at}"]: row[f"contribution_{at}"] for at in (1, 2, 3)} == pytest.approx(
            top.to_dict(), abs=1e-6
        )


def test_explanations_are_bounded_and_only_given_when_asked_for(api):
    reply = api.post("/predict", json={"model": "iris", "rows": [SETOSA] * 1001, "explain": True})

    assert_refused(reply, 413, "at most 1,000 rows")
    assert api.predict("iris", [], explain=True)["explanations"] == []
    assert "explanations" not in api.predict("iris", [SETOSA])
