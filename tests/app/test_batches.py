"""Batch scoring, and the promise that a row's prediction does not depend on how it came."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.app.replies import assert_refused
from tests.samples import customers

FRAME = customers()


@pytest.fixture(scope="session")
def shop(api):
    api.upload(FRAME.to_csv(index=False, date_format="%d/%m/%Y"), name="shop", types='{"size": "category"}')
    api.train(dataset="shop")
    return api


def batch(api, file, **request):
    body = {"model": "shop", "dataset": api.upload(file)["id"], **request}
    job = api.post("/predict/batch?wait=60", json=body).json()
    assert job["state"] == "succeeded", job
    return job["result"]["output"]


def test_a_row_gets_the_same_probabilities_however_it_comes(shop):
    rows = FRAME.drop(columns="y")
    shuffled, names = (
        rows[rows.columns[::-1]],
        [each["name"] for each in shop.get("/models/shop").json()["features"]],
    )
    objects = json.loads(rows.to_json(orient="records", date_format="iso"))
    expected = shop.predict("shop", objects, probabilities=True)
    assert (FRAME["y"] == expected["predictions"]).mean() > 0.85

    def posted(content):
        return shop.post("/predict?model=shop&probabilities=true", content=content).json()["probabilities"]

    sink, table = io.BytesIO(), pa.Table.from_pandas(shuffled)
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    respelt = [each | {"size": (float, str)[row % 2](each["size"])} for row, each in enumerate(objects)]
    scored = pd.read_csv(
        io.StringIO(shop.get(batch(shop, shuffled.to_csv(index=False), probabilities=True)).text)
    )
    for probabilities in (
        shop.predict("shop", [[each[name] for name in names] for each in objects], probabilities=True)[
            "probabilities"
        ],
        shop.predict("shop", respelt, probabilities=True)["probabilities"],
        posted(shuffled.to_csv(index=False, sep=";", decimal=",", na_rep="NA", date_format="%d/%m/%Y")),
        posted(rows[names].to_csv(index=False, header=False)),
        posted(sink.getvalue()),
        scored.filter(like="probability_"),
    ):
        np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-9)
    many = shop.predict("shop", objects * 30)
    assert many["predictions"] == expected["predictions"] * 30


def test_a_date_is_read_in_the_order_that_the_training_file_showed(shop):
    row = {"spent": 1, "size": 1, "town": "new town", "member": True}
    dates = ("2023-04-03", "03/04/2023", "2023-03-04")
    iso, written, other = shop.predict(
        "shop", [row | {"joined": each} for each in dates], probabilities=True
    )["probabilities"]

    assert written == pytest.approx(iso, abs=1e-12) != other


def test_the_output_keeps_the_order_and_the_identifiers_and_runs_no_formula(shop):
    frame = FRAME[:4].assign(id=["=1+1", "007", "-5", "@x"], note=["+a", "b", None, "d"])
    output = batch(shop, frame.to_csv(index=False), keep=["note"])

    as_csv = pd.read_csv(io.StringIO(shop.get(output).text), dtype=str)
    as_parquet = pd.read_parquet(io.BytesIO(shop.get(f"{output}?format=parquet").content))
    assert as_csv["id"].tolist() == ["'=1+1", "007", "-5", "'@x"]
    assert as_csv["note"][0] == "'+a"
    assert as_parquet["id"].tolist() == frame["id"].tolist()
    assert as_parquet["prediction"].tolist() == as_csv["prediction"].tolist()

    assert shop.delete(output.removesuffix("/output")).status_code == 204
    assert shop.get(output).status_code == 404


def test_a_dataset_that_lacks_a_column_is_refused_at_once(shop):
    assert_refused(
        shop.post("/predict/batch", json={"model": "shop", "dataset": "iris"}),
        422,
        'needs the column "spent"',
    )


def test_a_bad_cell_in_a_csv_body_is_named(shop):
    body = FRAME[:3].assign(spent=[1, "lots", 3]).to_csv(index=False)

    assert_refused(shop.post("/predict?model=shop", content=body), 422, 'Row 1, column "spent": "lots"')


def test_a_small_file_is_read_as_the_training_file_was(api):
    rows = [
        (f"{(36, 60)[row % 2]} months", f"{1 + row // 10}.{row % 10}00,5 g", row % 3 == 0)
        for row in range(60)
    ]
    lines = [f"{term}\t{weight}\t{flag}\t{term[0]}{weight < '4'}{flag}\n" for term, weight, flag in rows]
    api.train(dataset=api.upload("term\tweight\tflag\ty\n" + "".join(lines))["id"], model="spelt")
    expected = ["3TrueTrue", "6FalseFalse"]

    assert (
        api.predict("spelt", [["36 months", "1200 g", 1], ["60 months", 5900, 0]])["predictions"] == expected
    )
    file = "flag\tweight\tterm\nTrue\t1.200 g\t36 months\nFalse\t5.900 g\t60 months\n"
    assert api.post("/predict?model=spelt", content=file).json()["predictions"] == expected
    assert_refused(api.post("/predict?model=spelt", content=file.replace(" g", " kg")), 422, "kg")
    output = batch(api, file.replace(".", ""), model="spelt")
    assert pd.read_csv(io.StringIO(api.get(output).text))["prediction"].tolist() == expected


def test_a_header_of_numbers_is_not_scored_as_a_row(api):
    file = "2023,2024,label\n" + "".join(f"{row},{-row},{row > 9}\n" for row in range(20))
    api.train(dataset=api.upload(file)["id"], model="years")

    assert api.post("/predict?model=years", content="2024,2023\n-19,19\n").json()["predictions"] == ["True"]


def test_a_target_that_is_named_at_training_keeps_its_classes(api):
    dataset = api.upload(
        "x,grade\n" + "".join(f"{row % 4},{('1.1', '1.10', '2', 'None')[row % 4]}\n" for row in range(20))
    )

    assert api.train(dataset=dataset["id"], target="grade")["classes"] == ["1.1", "1.10", "2", "None"]
