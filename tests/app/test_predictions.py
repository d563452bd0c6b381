import json
import signal
import socket
from http.client import HTTPResponse

import pandas as pd
import pytest

from tests.app.replies import assert_refused
from tests.samples import DATA, SETOSA


def test_objects_in_any_order_and_arrays_give_the_same_answer(api):
    rows = [list(SETOSA.values()), dict(reversed(SETOSA.items())) | {"note": "ignored"}]
    answer = api.predict("iris", rows, probabilities=True)

    assert answer["predictions"] == ["setosa"] * 2
    assert answer["classes"] == ["setosa", "versicolor", "virginica"]
    assert answer["probabilities"][0] == pytest.approx(answer["probabilities"][1])
    assert sum(answer["probabilities"][0]) == pytest.approx(1)


def test_a_row_gets_the_same_label_alone_and_among_thousands(api, iris):
    rows = iris[0].to_numpy().tolist()
    alone = [api.predict("iris", [row])["predictions"][0] for row in rows]

    assert api.predict("iris", rows * 100)["predictions"] == alone * 100
    assert api.predict("iris", []) == {"model": "iris", "version": 1, "predictions": []}


def test_categories_and_missing_values_are_served(api):
    api.train(dataset=api.upload(DATA / "vote.csv")["id"], model="votes")
    frame = pd.read_csv(DATA / "vote.csv")

    predictions = api.predict("votes", json.loads(frame.to_json(orient="records")))["predictions"]
    assert (frame["class"] == predictions).mean() > 0.95


@pytest.mark.parametrize(
    "labels", [[-1, 10], [False, True], ["1", "2"], ["hid", "hId"], [0.5, 1.5], ["NA", "é"]]
)
def test_labels_keep_their_type(api, labels):
    records = [{"x": row, "y": labels[row >= 10]} for row in range(20)]
    dataset = api.post("/datasets", json=records).json()
    api.train(dataset=dataset["id"])

    assert json.dumps(api.predict(dataset["name"], [[0], [19]])["predictions"]) == json.dumps(labels)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"model": "irsi", "rows": []}', 404, 'Did you mean "iris"'),
        ('{"model": "iris:9", "rows": []}', 404, "no version 9"),
        ('{"model": "iris@lvie", "rows": []}', 404, 'Did you mean "live"'),
        ('{"model": "iris:x", "rows": []}', 422, "not a model reference"),
        ('{"model": "\\u0000\\ud800", "rows": []}', 422, "model"),
        ('{"model": "iris"}', 422, 'needs "rows"'),
        ('{"model": "iris", "rows": [], "probability": true}', 422, 'Did you mean "probabilities"'),
        ('{"model": "iris", "rows": [[1, 2, 3, 4], [1, 2, 3]]}', 422, "Row 1 has 3 values.*needs 4"),
        ('{"model": "iris", "rows": [[1, "two", 3, 4]]}', 422, 'Row 0, column "sepal_width": "two"'),
        ('{"model": "iris", "rows": [[1, 2, Infinity, 4]]}', 422, '"petal_length".*not a finite'),
        ('{"model": "iris", "rows": [[1e999, 2, 3, 4]]}', 422, '"sepal_length".*not a finite'),
        ('{"model": "iris", "rows": [{"sepal_length": 1}]}', 422, 'no column "sepal_width"'),
        ('{"model": "iris", "rows": [1, 2, 3, 4]}', 422, "Send an array"),
        ('{"model": ', 422, "not valid JSON"),
        ("[]", 422, "JSON object"),
        pytest.param("[" * 100_000, 422, "not valid JSON", id="deep"),
        pytest.param(" " * 3 * 2**20, 413, "TWINSERVE_MAX_PREDICT_SIZE", id="large"),
    ],
)
def test_a_bad_request_is_refused(api, body, status, cause):
    assert_refused(api.post("/predict", content=body), status, cause)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("[1, 2, 3], [1, 2, 3, 4, 5]", "Row 500 has 3 values"),
        ("[1, [2], 3, 4]", 'Row 500, column "sepal_width"'),
        ('[1, 2, "inf", 4]', 'Row 500, column "petal_length": "inf"'),
        ("[1, 2, 3, Infinity]", 'Row 500, column "petal_width"'),
        ("[1, 2, 3, 1e999]", 'Row 500, column "petal_width"'),
    ],
)
@pytest.mark.parametrize("after", [0, 80_000])
def test_the_fast_routes_name_a_fault_as_the_slow_one_does(api, row, cause, after):
    rows = ", ".join(["[1, 2, 3, 4]"] * 500 + [row] + ["[1, 2, 3, 4]"] * after)

    assert_refused(api.post("/predict", content=f'{{"model": "iris", "rows": [{rows}]}}'), 422, cause)


def test_simultaneous_requests_each_get_their_own_answer_or_error(api, iris):
    rows = iris[0].to_numpy().tolist()[::5]
    expected = api.predict("iris", rows)["predictions"]

    def request(row):
        body = json.dumps({"model": "iris", "rows": [row]})
        return (
            f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )

    # While the server is stopped, the requests pile up, so that it finds them all at once.
    api.process.send_signal(signal.SIGSTOP)
    try:
        sockets = [socket.create_connection(("127.0.0.1", api.base_url.port)) for _ in range(len(rows) + 1)]
        for connection, row in zip(sockets, [*rows, ["bad", 1, 1, 1]], strict=True):
            connection.sendall(request(row))
    finally:
        api.process.send_signal(signal.SIGCONT)
    replies = [HTTPResponse(connection) for connection in sockets]
    *good, bad = [json.loads(reply.begin() or reply.read()) for reply in replies]
    assert [each["predictions"][0] for each in good] == expected
    assert bad["detail"].startswith('Row 0, column "sepal_length"')


def test_a_guarded_formula_is_the_same_category_in_an_upload_and_in_a_request(api):
    file = "grade,y\n" + "'=top,1\n'-low,0\n" * 20
    api.train(dataset=api.upload(file, name="guarded")["id"])
    reply = api.post("/predict?model=guarded", content=file).json()

    assert (reply["predictions"], "warnings" in reply) == ([1, 0] * 20, False)
