"""A row gets one answer, or one refusal, by whatever route and in whatever company it comes."""

import csv
import io
import random
import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

from twinserve_client.tables import file_of, json_of

CODES = [str(10**18 + each) for each in range(3)]
GAPS = [None, "", "NA", "?", "null", "NaN"]


def date_spelling(pattern):
    return lambda day: datetime.fromisoformat(day).strftime(pattern)


KINDS = {
    "number": (
        lambda rng: round(rng.uniform(-3000, 9000), 2),
        [
            float,
            str,
            "{:,.2f}".format,
            "{:.5e}".format,
            " {} ".format,
            lambda value: f"{value:.2f}".replace(".", ","),
        ],
    ),
    "money": (
        lambda rng: rng.randrange(1, 900) * 1000,
        ["${}".format, "${:,}.00".format, lambda value: f"${value // 1000}K"],
    ),
    "date": (
        lambda rng: (
            datetime(2015, 1, 13) + timedelta(days=365 * rng.randrange(9) + rng.randrange(3, 15))
        ).isoformat(),
        [str, *map(date_spelling, ["%Y-%m-%d", "%Y-%m-%dT%H", "%d/%m/%Y", "%d%b%Y", "%B %d, %Y"])],
    ),
    "time": (
        lambda rng: 60 * rng.randrange(61, 1400),
        [
            lambda value: f"{value // 3600}:{value // 60 % 60:02}",
            lambda value: f"{value // 3600}h {value // 60 % 60}m",
        ],
    ),
    "town": (
        lambda rng: rng.choice(["New York", "Köln", "Paris, 8e"]),
        [str, str.lower, str.upper, " {} ".format],
    ),
    "flag": (
        lambda rng: rng.random() < 0.5,
        [bool, str, lambda value: "yes" if value else "no", lambda value: "Y" if value else "N"],
    ),
    "code": (lambda rng: rng.choice(CODES), [str, int]),
}
"""For each kind of column: a random value, and its spellings. The first is the plainest."""


def as_csv(names, rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([names, *rows])
    return text.getvalue()


def as_texts(cells):
    return [None if cell is None else str(cell) for cell in cells]


def as_arrow(names, rows):
    """A column has its cells' own type, if they share one."""
    columns = [
        each
        if len({type(cell) for cell in each if cell is not None}) == 1
        else pa.array(as_texts(each), pa.string())
        for each in zip(*rows, strict=True)
    ]
    table, sink = pa.table(columns, names), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def answers(api, model, names, rows):
    """By each route: the probabilities, or the refusal."""

    def posted(**request):
        reply = api.post(f"/predict?model={model}&probabilities=true", **request).json()
        return reply.get("probabilities") or reply["detail"]

    def tensors(binary):
        inputs = [
            triton.InferInput(name, [len(rows)], "BYTES").set_data_from_numpy(
                np.array([each or "" for each in as_texts(cells)], object), binary
            )
            for name, cells in zip(names, zip(*rows, strict=True), strict=True)
        ]
        with triton.InferenceServerClient(f"127.0.0.1:{api.base_url.port}") as client:
            try:
                result = client.infer(model, inputs, outputs=[triton.InferRequestedOutput("probabilities")])
            except InferenceServerException as error:
                return error.message()
        return result.as_numpy("probabilities").tolist()

    def one_tensor():
        cells = [cell for row in rows for cell in row]
        tensor = {"name": "rows", "shape": [len(rows), len(names)], "datatype": "BYTES", "data": cells}
        reply = api.post(f"/v2/models/{model}/infer", json={"inputs": [tensor]}).json()
        return reply.get("error") or np.reshape(reply["outputs"][1]["data"], (len(rows), -1))

    def batch():
        dataset = api.upload(as_csv(names, rows), as_written=True, header=True)["id"]
        request = {"model": model, "dataset": dataset, "probabilities": True, "format": "parquet"}
        job = api.post("/predict/batch?wait=60", json=request).json()
        if job["error"]:
            return job["error"]
        return (
            pd.read_parquet(io.BytesIO(api.get(job["result"]["output"]).content))
            .filter(like="probability_")
            .values
        )

    return {
        "arrays": posted(json={"rows": rows}),
        "objects": posted(json={"rows": [dict(zip(names, row, strict=True)) for row in rows]}),
        "CSV": posted(content=as_csv(names, rows)),
        "TSV": posted(content=as_csv(names, rows, "\t")),
        "Arrow": posted(content=as_arrow(names, rows)),
        "JSON tensors": tensors(binary=False),
        "binary tensors": tensors(binary=True),
        "one JSON tensor": one_tensor(),
        "batch": batch(),
    }


@pytest.mark.parametrize("api", ["sqlite"], indirect=True)
@pytest.mark.parametrize("seed", range(8))
def test_random_tables_in_random_spellings(api, seed):
    rng, model = random.Random(seed), f"spellings-{seed}"
    # The first tables hold only numbers, which have quick routes of their own.
    kinds = ["number"] * 3 if seed < 2 else rng.sample(list(KINDS), 5)
    names = [f"{kind}_{position}" for position, kind in enumerate(kinds)]

    def values(count):
        return [[KINDS[kind][0](rng) for kind in kinds] for _ in range(count)]

    def spelt(rows, spellings):
        return [
            [None if cell is None else spell(cell) for spell, cell in zip(spellings, row, strict=True)]
            for row in rows
        ]

    def any_spellings():
        return [rng.choice(KINDS[kind][1]) for kind in kinds]

    training = [[*row, rng.choice("ab")] for row in spelt(values(120), any_spellings())]
    dataset = api.upload(as_csv([*names, "y"], training))
    # With so little ridge, the model follows the random labels, and so depends on every column.
    api.train(
        dataset=dataset["id"],
        model=model,
        algorithm="elm",
        params={"layer": "sigmoid", "nodes": 60, "ridge": 1e-4},
    )
    assert [each["name"] for each in api.get(f"/models/{model}").json()["features"]] == names

    for count in (1, 3, 1500):
        meant = [[None if rng.random() < 0.1 else cell for cell in row] for row in values(count)]
        expected = api.predict(model, spelt(meant, [KINDS[kind][1][0] for kind in kinds]), probabilities=True)
        gap = rng.choice(GAPS)
        rows = [[gap if cell is None else cell for cell in row] for row in spelt(meant, any_spellings())]
        for route, answer in answers(api, model, names, rows).items():
            assert not isinstance(answer, str), f"{route}: {answer}"
            np.testing.assert_allclose(answer, expected["probabilities"], atol=1e-7, err_msg=route)
    assert np.std(expected["probabilities"]) > 1e-4

    row, column = (
        rng.randrange(len(rows)),
        next(at for at, kind in enumerate(kinds) if kind not in ("town", "flag", "code")),
    )
    rows[row][column] = "soon"
    refusals = {
        re.sub(r" \(line \d+ of the file\)", "", each) for each in answers(api, model, names, rows).values()
    }
    assert len(refusals) == 1
    assert refusals.pop().startswith(f'Row {row}, column "{names[column]}": "soon" is not a')


@pytest.mark.parametrize("count", [1, 400])
def test_numbers_with_no_gaps_get_the_same_answers_by_the_quick_routes(api, count):
    """A file with tabs is always read by the grammar."""
    names = ["petal_width", "sepal_length", "sepal_width", "petal_length"]
    rows = np.random.default_rng(0).uniform(0, 7, (count, 4)).round(3)
    reordered = api.post(
        "/predict?model=iris&probabilities=true", content=as_csv(names, rows.tolist())
    ).json()

    found = answers(api, "iris", [*names[1:], names[0]], np.roll(rows, -1, axis=1).tolist())
    for route, answer in (found | {"CSV in another order": reordered["probabilities"]}).items():
        np.testing.assert_allclose(answer, found["TSV"], atol=1e-12, err_msg=route)


@pytest.mark.parametrize("count", [1, 400])
def test_long_codes_keep_their_digits_in_a_body_of_any_size(api, count):
    file = as_csv(["code", "y"], [[code, label] for code, label in zip(CODES, "abc", strict=True)] * 10)
    api.train(dataset=api.upload(file)["id"], model="codes")

    assert api.predict("codes", [[int(code)] for code in CODES] * count)["predictions"] == [*"abc"] * count


def test_libsvm_rows_may_leave_out_their_zeros_and_their_label(api):
    file = "".join(f"{row % 2} 1:{row % 7}.5 {'3:1' if row % 2 else '2:1'}\n" for row in range(40))
    api.train(dataset=api.upload(file)["id"], model="sparse")

    assert api.post("/predict?model=sparse", content="1:2.5 2:1\n").json()["predictions"] == [0]
    assert api.post("/predict?model=sparse", content="0 3:1\n1:4.5 2:1\n").json()["predictions"] == [1, 0]


def test_a_blank_first_row_is_answered_when_there_is_no_header(api):
    answer = api.post("/predict?model=iris", content="\n5,3.5,1.4,0.2\n7,3,6,2.5\n").json()

    assert answer["predictions"][1:] == ["setosa", "virginica"]


@pytest.mark.parametrize("as_written", [False, True])
@pytest.mark.parametrize("blank", ["", ",,,,"])
def test_a_batch_has_a_row_for_each_row_of_the_file(api, as_written, blank):
    file = f"id,sepal_length,sepal_width,petal_length,petal_width\na,5,3.5,1.4,0.2\n{blank}\nb,7,3,6,2.5\n"
    request = {"model": "iris", "dataset": api.upload(file, as_written=as_written)["id"]}
    output = api.get(api.post("/predict/batch?wait=60", json=request).json()["result"]["output"]).text

    first, gap, last = csv.DictReader(io.StringIO(output))
    assert (first, last) == ({"id": "a", "prediction": "setosa"}, {"id": "b", "prediction": "virginica"})
    assert gap["id"] == ""
    assert api.post("/predict?model=iris", content=file).json()["predictions"][::2] == ["setosa", "virginica"]


@pytest.mark.parametrize("api", ["sqlite"], indirect=True)
def test_a_frame_of_pandas_own_types_gets_the_answers_of_its_csv_file(api):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "band": pd.cut(rng.integers(0, 99, 60), [0, 10, 50, 100], right=False),
            "share": pd.cut(rng.uniform(0, 2, 60), [0, 0.5, 1, 2]),
            "month": pd.period_range("2010-01", periods=60, freq="M"),
            "quarter": pd.period_range("1965Q2", periods=60, freq="Q"),
            "start": pd.date_range("2020", periods=60, freq="17min").time,
            "y": rng.choice(["a", "b"], 60),
        }
    )
    dataset = api.upload(file_of(frame))
    first = dataset["preview"][0]
    assert (first["month"], first["quarter"]) == ("2010-01-01T00:00:00", "1965-04-01T00:00:00")
    params = {"layer": "sigmoid", "nodes": 60, "ridge": 1e-4}
    api.train(dataset=dataset["id"], model="frame", algorithm="elm", params=params)

    as_file, *others = (
        api.post(
            "/predict?model=frame&probabilities=true", content=body, headers={"content-type": kind}
        ).json()
        for body, kind in (
            (frame.to_csv(index=False), "text/csv"),
            (file_of(frame), "application/vnd.apache.arrow.stream"),
            (json_of({"rows": frame.to_dict("records")}), "application/json"),
        )
    )
    for each in others:
        np.testing.assert_allclose(each["probabilities"], as_file["probabilities"], atol=1e-7)
