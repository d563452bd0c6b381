"""Text and many-valued categories, from an upload with no options to each route of prediction."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.app.replies import assert_refused
from tests.samples import orders

FRAME = orders(1500)


@pytest.fixture(scope="session")
def version(api):
    return api.train(dataset=api.upload(FRAME.to_csv(index=False))["id"], model="orders")


def test_a_default_version_reads_text_and_combines_layers(api, version):
    types = {each["name"]: each["type"] for each in version["features"]}

    assert (types["note"], types["shop"]) == ("text", "category")
    assert version["params"]["layer"].endswith("+trees")
    assert version["metrics"]["roc_auc"] > 0.75
    assert version["metrics"]["wrong_label_share"] < 0.03
    assert len(api.get("/models/orders/suspects?limit=5").json()["items"]) == 5
    assert_refused(api.get("/models/orders/onnx"), 409, '"note" is text')


def test_json_a_file_and_a_batch_give_one_answer(api, version):
    rows = orders(40, seed=1).drop(columns="y")
    rows.loc[0, ["note", "shop"]] = None
    file, records = rows.to_csv(index=False), rows.astype(object).where(rows.notna(), None).to_dict("records")
    request = {"model": "orders", "dataset": api.upload(file)["id"], "probabilities": True}
    output = api.get(api.post("/predict/batch?wait=60", json=request).json()["result"]["output"]).text

    expected = [api.predict("orders", [each], probabilities=True)["probabilities"][0] for each in records]
    in_file = api.post("/predict?model=orders&probabilities=true", content=file).json()["probabilities"]
    np.testing.assert_allclose(in_file, expected, atol=1e-9)
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(output)).filter(like="probability_"), expected, atol=1e-9
    )
