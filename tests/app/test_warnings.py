"""Rows that are all missing, or hold a value that the model has never seen, are named on every route."""

import asyncio
import json

import pandas as pd
import pytest

from app.monitoring.traffic import Traffic
from app.predictions.scoring import Coalescer
from app.registry.served import Served
from core.models import artifact

COLUMNS = ["plan", "shop", "age"]
ROWS = [
    ["basic", "s1", 30],
    ["gold", "s1", 30],
    [None, None, None],
    ["trial", "s40", None],
    [" BASIC", "elsewhere", 30],
    [None, "?", 30],
    ["gold", "s2", None],
]
EXPECTED = [
    {"column": "plan", "problem": "unknown value", "rows": [1, 6]},
    {"column": "shop", "problem": "unknown value", "rows": [4]},
    {"column": None, "problem": "all missing", "rows": [2]},
]


@pytest.fixture(scope="module")
def model(api):
    """The plan "trial" and the shop "s40" occur once, and no cell is missing."""
    rows = [[("basic", "plus")[row % 2], f"s{row % 25}", row % 37] for row in range(150)]
    frame = pd.DataFrame([*rows, ["trial", "s40", 5]], columns=COLUMNS)
    api.upload(frame.assign(y=frame["age"] > 18).to_csv(index=False), name="warned")
    return api.train(dataset="warned")["model"]


def as_csv(rows):
    return pd.DataFrame(rows, columns=COLUMNS).assign(other=1).to_csv(index=False)


def test_json_files_and_tensors_give_the_same_warnings(api, model):
    tensor = {"name": "rows", "shape": [len(ROWS), 3], "datatype": "BYTES", "data": ROWS}
    inferred = api.post(f"/v2/models/{model}/infer", json={"inputs": [tensor]}).json()

    assert api.predict(model, ROWS)["warnings"] == EXPECTED
    assert api.post(f"/predict?model={model}", content=as_csv(ROWS)).json()["warnings"] == EXPECTED
    assert json.loads(inferred["parameters"]["warnings"]) == EXPECTED


def test_ordinary_rows_rare_values_and_some_gaps_give_none(api, model):
    assert "warnings" not in api.predict(model, [ROWS[0], ROWS[3], ROWS[5], ["trial", None, None]])
    assert "warnings" not in api.predict("iris", [[None, 3, 1, 0.2]])


def test_a_large_body_has_its_rows_named(api, model):
    answer = api.post(f"/predict?model={model}", content=as_csv(ROWS[:1] * 30_000 + ROWS)).json()

    assert answer["warnings"] == [each | {"rows": [30_000 + at for at in each["rows"]]} for each in EXPECTED]


def test_a_batch_job_counts_them_and_lists_the_first(api, model):
    dataset = api.upload(as_csv(ROWS * 30), name="to-warn-of")["id"]
    job = api.post("/predict/batch?wait=60", json={"model": model, "dataset": dataset}).json()

    assert [each["count"] for each in job["result"]["warnings"]] == [60, 30, 30]
    assert job["result"]["warnings"][2]["rows"] == list(range(2, 2 + 7 * 20, 7))


def test_requests_that_share_a_pass_keep_their_own_row_numbers(api, model):
    loaded = artifact.load(api.get(f"/models/{model}/artifact").content)

    async def together():
        coalescer, served = Coalescer(Traffic(None)), Served("id", model, 1, loaded, None, 0)
        requests = (ROWS[:1], ROWS[:2], ROWS[2:3])
        return await asyncio.gather(
            *(coalescer.score(served, rows, probabilities=False) for rows in requests)
        )

    assert [
        [(problem, rows.tolist()) for _, problem, rows in loaded.encoder.screen.problems(each.findings)]
        for each in asyncio.run(together())
    ] == [[], [("unknown value", [1])], [("all missing", [0])]]
