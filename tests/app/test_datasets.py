import gzip
import socket

import pandas as pd
import pytest

from benchmarks.server import eventually
from tests.app.replies import assert_refused
from tests.samples import DATA


def profile(dataset):
    return dataset["rows"], dataset["target"], dataset["columns"]


def test_an_upload_reports_what_pandas_finds(api):
    frame = pd.read_csv(DATA / "vote.csv")
    dataset = api.upload(DATA / "vote.csv")

    assert (dataset["name"], dataset["rows"], dataset["target"]) == ("vote", len(frame), "class")
    assert {each["name"]: each["missing"] for each in dataset["columns"]} == frame.isna().sum().to_dict()
    assert api.get(f"/datasets/{dataset['id']}").json() == dataset


def test_options_work_in_the_query_and_in_the_form(api):
    file, options = "a;b\n1;x\n2;y\n", {"separator": ";", "target": "b", "types": '{"a": "category"}'}
    in_query, in_form = (
        api.post("/datasets", content=file, params=options).json(),
        api.upload(file, **options),
    )

    assert profile(in_query) == profile(in_form)
    assert (in_form["target"], in_form["columns"][0]["type"]) == ("b", "category")


def test_a_name_points_to_the_newest_upload_and_older_ones_remain(api):
    old, new = (api.upload("a,y\n" + "1,x\n" * rows, name="ventes d'été") for rows in (2, 3))

    assert api.get("/datasets/ventes d'été").json() == new
    assert api.delete(f"/datasets/{new['id']}").status_code == 204
    assert api.get("/datasets/ventes d'été").json() == old
    assert_refused(api.get(f"/datasets/{new['id']}"), 404, "no dataset")


def test_pages_list_every_dataset_once_newest_first(api):
    uploaded = [api.upload("a,y\n1,x\n")["id"] for _ in range(5)]
    listed, page = [], api.get("/datasets", params={"limit": 2}).json()
    while listed.extend(each["id"] for each in page["items"]) or page["next"]:
        page = api.get("/datasets", params={"limit": 2, "cursor": page["next"]}).json()

    assert listed[:5] == uploaded[::-1]
    assert len(set(listed)) == len(listed)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"a,class", "empty"),
        (b"[]", "empty"),
        (b"a,b,class\n1,2,x\n1,x\n", "Line 3 has 2 values, and the table has 3"),
        (b'{"columns": ["a", "y"], "data": [[1, 2], [1]]}', "Row 1 must be an array of 2"),
        (b"age,y\n30,a\n41,b\nforty,a\n", 'Row 2, column "age": "forty" is not a number'),
        (b'[{"age": 1', "not valid JSON"),
        (b'{"age": 1}', "not a table"),
        (b'[{"a": "\\ud800", "y": 1}]', "cannot be decoded"),
        (b"a,a,y\n1,2,x\n", '2 columns are called "a"'),
        (b"\x1f\x8b\x08 cut short", "damaged"),
    ],
)
def test_a_bad_file_is_refused_and_leaves_nothing(api, file, cause):
    assert_refused(api.post("/datasets?name=refused", content=file), 422, cause)
    assert api.get("/datasets/refused").status_code == 404


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "clas"}, 'Did you mean "class"'),
        ({"tagret": "class"}, 'Did you mean "target"'),
        ({"name": "a/b"}, "cannot be a name"),
        ({"types": '{"class": "date"}'}, '"x" is not a date'),
        ({"encoding": "klingon"}, "not an encoding"),
    ],
)
def test_a_bad_option_is_refused(api, options, cause):
    file = "a,class\n1,x\n"
    assert_refused(api.post("/datasets", content=file, params=options), 422, cause)
    assert_refused(api.post("/datasets", files={"file": file}, data=options), 422, cause)


def test_a_form_without_the_file_is_refused(api):
    assert_refused(api.post("/datasets", files={"data": "a,y\n1,x"}), 422, 'field "file"')


def test_an_upload_past_the_limit_is_refused_however_it_comes(api):
    large = b"a,y\n" + b"1,x\n" * 2**20
    for content in (large, iter([large]), gzip.compress(large)):
        assert_refused(api.post("/datasets", content=content), 413, "4.0 MiB.*TWINSERVE_MAX_UPLOAD_SIZE")


def test_an_upload_that_is_cut_off_leaves_nothing(api):
    with socket.create_connection(("127.0.0.1", api.base_url.port)) as connection:
        head = (
            "POST /datasets?name=cut HTTP/1.1\r\nHost: localhost\r\nX-Request-ID: cut\r\nContent-Length: 999"
        )
        connection.sendall(f"{head}\r\n\r\na,y\n1,x\n2,z\n".encode())
    eventually(lambda: '"request_id": "cut"' in api.log.read_text())

    assert api.get("/datasets/cut").status_code == 404
