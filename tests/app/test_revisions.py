import io

import numpy as np
import pandas as pd
import pytest

from app.datasets import service
from app.datasets.relabelling import labels_as_uploaded
from app.settings import Settings
from app.storage import database
from tests.app.replies import assert_refused

GERMAN = """id;price;day;note;y
7;1.234;03/04/2024;=1+1;No
;;;;
8;2,5;25/04/2024;''=a;Yes
9;1.500;05/06/2024;-;No
10;3.000;06/07/2024;-;Yes
"""
AMERICAN = """y,note,day,price,id
yes,plain,03/04/2024,"1,234",11
No,-,04/25/2024,1.25,12
"""


def revise(api, ref, **changes):
    reply = api.post(f"/datasets/{ref}/revisions", json=changes)
    assert reply.status_code == 201, reply.text
    return reply.json()


def table(api, dataset):
    return pd.read_parquet(io.BytesIO(api.get(f"/datasets/{dataset['id']}/file?format=parquet").content))


def days(frame):
    return [str(each) for each in frame["day"]]


def first_labels(api, dataset, target="y"):
    engine = database.connect(Settings(database_url=api.database_url))
    sessions = database.open_sessions(engine)
    with sessions() as db:
        record = service.find(db, dataset["id"])
    labels = labels_as_uploaded(sessions, record, target)
    engine.dispose()
    return labels and labels.to_pylist()


def test_a_revision_takes_the_name_and_outlives_what_it_was_made_from(api):
    parent, other = api.upload(GERMAN, name="mended"), api.upload(AMERICAN)
    revision = revise(api, "mended", labels={"2": "yes"}, drop=[3], append=other["id"])

    assert api.get(f"/datasets/{parent['id']}").json() == parent
    for each in (parent, other):
        assert api.delete(f"/datasets/{each['id']}").status_code == 204
    assert api.get("/datasets/mended").json() == revision
    assert revision["parent"] == parent["id"]
    assert revision["lineage"][0]["summary"] == "Relabelled 1 row. Dropped 1 row. Appended 2 rows."
    found = table(api, revision)
    assert found["id"].tolist() == [7, 8, 9, 11, 12]
    assert found["price"].tolist() == [1234, 2.5, 1500, 1234, 1.25]
    assert days(found) == ["2024-04-03", "2024-04-25", "2024-06-05", "2024-03-04", "2024-04-25"]
    assert found["y"].str.title().tolist() == ["No", "Yes", "Yes", "Yes", "No"]


def test_dropping_the_row_that_showed_how_a_file_is_written_changes_no_value(api):
    revision = revise(api, api.upload(GERMAN)["id"], drop=[1])

    assert table(api, revision)["price"].tolist() == [1234, 1500, 3000]
    assert days(table(api, revision)) == ["2024-04-03", "2024-06-05", "2024-07-06"]


def test_a_model_of_joined_files_reads_rows_as_the_first_was_written(api):
    sizes = np.random.default_rng(0).uniform(1, 9, 60).round(1)
    text = "size;y\n" + "".join(f"{size} kg;{int(size > 5)}\n".replace(".", ",") for size in sizes[:30])
    typed = pd.DataFrame({"y": (sizes[30:] > 5).astype(int), "size": sizes[30:]}).to_parquet()
    revision = revise(api, api.upload(text)["id"], append=api.upload(typed)["id"])
    api.train(dataset=revision["id"], model="joined", algorithm="elm")

    assert table(api, revision)["size"].tolist() == sizes.tolist()
    assert api.predict("joined", [["1,5 kg"], ["8,5 kg"]])["predictions"] == [0, 1]


def test_a_column_that_is_constant_in_each_file_is_a_feature_of_both(api):
    june = api.upload("day,a,y\n01/06/2024,1,x\n01/06/2024,5,z\n", day_first="true")
    july = api.upload("day,a,y\n07/01/2024,2,x\n07/01/2024,5,z\n", day_first="false")
    revision = revise(api, june["id"], append=july["id"])

    assert revision["columns"][0]["type"] == "date"
    assert days(table(api, revision)) == ["2024-06-01"] * 2 + ["2024-07-01"] * 2


def test_types_and_the_target_change_and_later_revisions_keep_them(api):
    parent = api.upload(
        "zip,flag,y\n1.10,true,a\n1.1,false,b\n3,true,a\n3,true,b\n", types='{"flag": "ignored"}'
    )
    retyped = revise(api, revise(api, parent["id"], drop=[3])["id"], types={"zip": "category"})
    last = revise(api, retyped["id"], target="flag", types={"flag": "category"}, labels={"0": False})

    assert [each["type"] for each in retyped["columns"]] == ["category", "ignored", "category"]
    assert (last["target"], len(last["lineage"])) == ("flag", 3)
    assert table(api, last)["zip"].tolist() == ["1.10", "1.1", "3"]
    assert table(api, last)["flag"].tolist() == ["false", "false", "true"]


@pytest.mark.parametrize("classes", [("a", "b"), (0, 1), (False, True), (0.5, 1.5)])
def test_the_uploaded_labels_are_known_through_any_chain_of_revisions(api, classes):
    rng = np.random.default_rng(1)

    def upload():
        frame = pd.DataFrame({"x": rng.normal(size=12), "y": classes * 6})
        return api.upload(frame.to_parquet()), [[each, each] for each in frame["y"].tolist()]

    def mend(dataset, rows, **more):
        labels = {int(row): classes[rng.integers(2)] for row in rng.choice(len(rows), 8, replace=False)}
        for row, label in labels.items():
            rows[row][1] = label
        del rows[gone := int(rng.integers(len(rows)))]
        return revise(api, dataset["id"], labels=labels, drop=[gone], **more)

    (dataset, rows), (other, more) = upload(), upload()
    assert first_labels(api, revise(api, dataset["id"], drop=[0], labels={"1": classes[1]})) is None
    dataset = mend(mend(dataset, rows), rows, append=mend(other, more)["id"])
    rows += more
    dataset = mend(dataset, rows)

    assert first_labels(api, dataset) == [first for first, _ in rows]
    assert table(api, dataset)["y"].tolist() == [now for _, now in rows]
    assert (dataset["relabelled"], dataset["dropped"]) == (sum(first != now for first, now in rows), 4)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_download_uploads_again_to_the_same_table(api, format):
    dataset = api.upload(GERMAN.replace("note", "@note"), name='a "b" é')
    file = api.get(f"/datasets/{dataset['id']}/file", params={"format": format})
    again = api.upload(file.content)

    assert again["preview"] == dataset["preview"]
    assert [each["type"] for each in again["columns"]] == [each["type"] for each in dataset["columns"]]
    assert file.headers["content-disposition"].endswith(f"a%20%22b%22%20%C3%A9.{format}")
    if format == "csv":
        assert pd.read_csv(io.BytesIO(file.content))["'@note"].tolist() == ["'=1+1", "''=a", "'-", "'-"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, "Nothing would change"),
        ({"drop": [3]}, "no row 3.*0 to 2"),
        ({"drop": [-1]}, "greater than or equal to 0"),
        ({"drop": [0, 1, 2]}, "every row"),
        ({"labels": {"9" * 30: 1}}, "no row 999"),
        ({"labels": {"first": 1}}, "first"),
        ({"labels": {"0": "Yes"}}, 'Row 0: "Yes" cannot be a label'),
        ({"labels": {"0": 10**30}}, "cannot be a label"),
        ({"target": "sise"}, 'Did you mean "size"'),
        ({"types": {"size": "date"}}, "not a date"),
        ({"append": "size,z\n1,0\n2,1\n"}, 'lacks "y" and also has "z"'),
        ({"append": "size,y\nbig,0\nsmall,1\n"}, 'Row 0, column "size": "big" is not a number'),
        ({"append": "size,y\n1 lb,0\n2 lb,1\n"}, 'is in "lb", and this dataset\'s is in "kg"'),
        ({"append": "size,y\n1,2\n2,3\n"}, 'Its labels are "2", "3"'),
    ],
)
def test_a_revision_that_does_not_fit_is_refused_with_the_cause(api, changes, cause):
    parent = api.upload("size,y\n1 kg,0\n5 kg,1\n2 kg,0\n", name="unrevised")
    if "append" in changes:
        changes = {"append": api.upload(changes["append"])["id"]}

    assert_refused(api.post("/datasets/unrevised/revisions", json=changes), 422, cause)
    assert api.get("/datasets/unrevised").json() == parent


def test_new_options_read_the_file_again_and_keep_the_chosen_types(api):
    api.upload("size,zip,y\n3.093,10,a\n4.250,20,b\n5.125,10,a\n6.500,20,b\n", name="reread", decimal=",")
    revise(api, "reread", types={"zip": "category"})
    again = revise(api, "reread", options={"decimal": "."})

    assert [row["size"] for row in again["preview"]] == [3.093, 4.25, 5.125, 6.5]
    assert [each["type"] for each in again["columns"]] == ["number", "category", "category"]
    assert revise(api, "reread", drop=[0])["preview"][0] == {"size": 4.25, "zip": "20", "y": "b"}
    assert_refused(api.post("/datasets/reread/revisions", json={"options": {}}), 409, "undo")


def test_a_former_target_is_read_as_at_an_upload(api):
    parent = api.upload("share,y\n10%,a\n20%,b\n10%,a\n35%,b\n", target="share")

    revision = revise(api, revise(api, parent["id"], drop=[0])["id"], target="y")

    assert table(api, revision)["share"].tolist() == [20, 10, 35]


@pytest.mark.parametrize(("cells", "is_assumed"), [("0.3,a\n0.45,b", True), ("30%,a\n45%,b", False)])
def test_an_append_says_when_it_assumes_a_unit(api, cells, is_assumed):
    parent, more = api.upload("share,y\n15%,a\n20%,b\n"), api.upload(f"share,y\n{cells}\n")

    warnings = revise(api, parent["id"], append=more["id"])["warnings"]

    assert any('taken to be in "%"' in each for each in warnings) == is_assumed
