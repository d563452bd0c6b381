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


def batch(api, file, upload=None, **request):
    body = {"model": "shop", "dataset": api.upload(file, **upload or {})["id"], **request}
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


@pytest.fixture(scope="session")
def german(api):
    """Each column decides one letter of the label."""
    lines = ["Preis;Gewicht;Tag;PLZ;y"]
    for row in range(160):
        dear, heavy, late, east = (row >> bit & 1 for bit in range(4))
        cells = (
            f"{(2, 8)[dear]}.{100 + row}",
            f"{(10, 70)[heavy] + row // 16},5 kg",
            f"{(2, 20)[row > 80]:02}.{(2, 11)[late]:02}.2023",
            ("1234", "01234")[east],
            "ab"[dear ^ east] + "ab"[heavy] + "ab"[late],
        )
        lines.append(";".join(cells))
    api.train(dataset=api.upload("\n".join(lines), types='{"PLZ": "category"}')["id"], model="german")
    return api


HEADER = "Preis\tGewicht\tTag\tPLZ\n"
OTHER_CODES = "".join(f"8.500\t70,5 kg\t20.11.2023\t{code}\n" for code in range(20_000, 20_100))


@pytest.mark.parametrize("as_written", [False, True])
@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (HEADER + "8.500\t70 kg\t20.02.2023\t1234\n", "bba"),
        (HEADER + "8.500\t10,5 kg\t20.11.2023\t01234\n" + OTHER_CODES, "aab"),
        (HEADER + "8.500\t10,5 kg\t11/20/2023\t1234\n" + "-\t70\t-\t1234\n", "bab"),
        ("2.100\t70,5 kg\t20.11.2023\t1234\n", "abb"),
    ],
    ids=["thousands", "a code among many", "gaps and the other order", "no header"],
)
def test_a_batch_reads_a_file_as_predict_does(german, file, expected, as_written):
    answer = german.post("/predict?model=german&probabilities=true", content=file).json()
    output = batch(german, file, {"as_written": as_written}, model="german", probabilities=True)
    scored = pd.read_csv(io.StringIO(german.get(output).text))

    assert answer["predictions"][0] == expected
    np.testing.assert_allclose(scored.filter(like="probability_"), answer["probabilities"], atol=1e-9)


def test_json_may_hold_numbers_as_the_training_file_wrote_them(german):
    rows = [["8.500,00", "70,5 kg", "02.11.2023", "1234"], [2100, "10.5", "2023-02-02", "01234"]]

    assert german.predict("german", rows)["predictions"] == ["bbb", "baa"]


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/predict", '{"model": "german", "rows": [["8.500", 1, null, 1]]}', "thousands separator"),
        ("/predict", '{"model": "german", "rows": [[1, "8.500 kg", null, 1]]}', "thousands separator"),
        ("/predict", '{"model": "german", "rows": [[1, "8kg5", null, 1]]}', "is not a number"),
        ("/predict?model=german", "Preis,Gewicht,Tag,PLZ\n8.500,70,,1\n", "thousands separator"),
        ("/predict?model=german", HEADER + "8500\t70 g\t\t1\n", '"70 g" is not a number'),
    ],
)
def test_a_number_that_may_mean_something_else_to_the_model_is_refused(german, path, body, cause):
    assert_refused(german.post(path, content=body), 422, cause)


def test_a_workbooks_percentages_are_not_taken_for_a_hundredth_of_themselves(api):
    file = "share,size,y\n" + "".join(f"{row}%,1,{row > 50}\n" for row in range(100))
    api.train(dataset=api.upload(file)["id"], model="percent")
    pd.DataFrame({"share": [0.8], "size": [1]}).to_excel(workbook := io.BytesIO(), index=False)

    assert_refused(api.post("/predict?model=percent", content=workbook.getvalue()), 422, "80% as 80")


def test_carried_columns_come_back_as_they_were_written(shop):
    carried = {"id": ["0123", *map(str, range(29))], "phone": "+441234567", "release": "1.10", "lot": "1E5"}
    frame = FRAME[:30].assign(**carried)
    output = batch(shop, frame.to_csv(index=False), keep=list(carried))

    scored = pd.read_csv(io.StringIO(shop.get(output).text), dtype=str)
    assert scored[list(carried)].to_dict("list") == frame[list(carried)].to_dict("list")


def test_a_dataset_that_was_left_as_written_is_not_trained_on(api):
    dataset = api.upload(FRAME.to_csv(index=False), as_written=True)

    assert_refused(api.post("/train", json={"dataset": dataset["id"]}), 422, "without as_written")


def test_a_file_may_come_in_a_form_or_as_json(shop):
    rows = FRAME[:5]
    expected = shop.post("/predict?model=shop", content=rows.to_csv(index=False)).json()

    form = {"files": {"file": rows.to_csv(index=False)}, "data": {"model": "shop"}}
    assert shop.post("/predict", **form).json() == expected
    records = json.loads(rows.to_json(orient="records", date_format="iso"))
    assert shop.post("/predict?model=shop", json=records).json() == expected
    assert_refused(shop.post("/predict", content="a,b\n1,2"), 422, "A file needs .model=")


def test_a_header_of_numbers_is_not_scored_as_a_row(api):
    file = "2023,2024,label\n" + "".join(f"{row}.5,{-row}.5,{row > 9}\n" for row in range(20))
    api.train(dataset=api.upload(file)["id"], model="years")

    assert api.post("/predict?model=years", content="2024,2023\n-19,19\n").json()["predictions"] == ["True"]
    request = {"model": "years", "dataset": api.upload("2024,2023\n-19,19\n")["id"]}
    assert "header=true" in api.post("/predict/batch?wait=60", json=request).json()["error"]


def test_a_target_that_is_named_at_training_keeps_its_classes(api):
    dataset = api.upload(
        "x,grade\n" + "".join(f"{row % 4},{('1.1', '1.10', '2', 'None')[row % 4]}\n" for row in range(20))
    )

    assert api.train(dataset=dataset["id"], target="grade")["classes"] == ["1.1", "1.10", "2", "None"]
