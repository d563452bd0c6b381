import io

import numpy as np
import pandas as pd
import pytest

from tests.samples import blobs

FLIPPED, BROKEN = [7, 150, 290], {20: "b", 200: "noise"}


@pytest.fixture(scope="session")
def dirty(api):
    rows, labels = blobs(3, rows=100, distance=7)
    frame = pd.DataFrame(rows, columns=["a", "b", "c"]).assign(
        noise=np.random.default_rng(1).normal(size=300)
    )
    frame = frame.assign(
        id=[f"=r{row}" for row in range(300)], y=np.array(["ant", "bee", "cat"], object)[labels]
    )
    frame.loc[FLIPPED, "y"] = ["bee", "cat", "ant"]
    frame.loc[[0, 3], "y"] = None
    for row, column in BROKEN.items():
        frame.loc[row, column] = 999
    api.train(dataset=api.upload(f"Insects\n\n{frame.to_csv(index=False)}")["id"], model="dirty")
    return api


def test_the_changed_labels_come_first_with_their_true_ones(dirty):
    items = dirty.get("/models/dirty/suspects?limit=3").json()["items"]

    assert {each["row"]: each["suggested"] for each in items} == dict(
        zip(FLIPPED, ["ant", "bee", "cat"], strict=True)
    )
    assert all(each["ids"] == {"id": f"=r{each['row']}"} and each["score"] > 0.5 for each in items)
    # A title, a blank line and the header come before row 0.
    assert [each["line"] for each in items] == [each["row"] + 4 for each in items]


def test_outlying_rows_name_their_columns(dirty):
    items = dirty.get("/models/dirty/suspects?kind=outlier&limit=2").json()["items"]

    assert {each["row"]: each["columns"][0] for each in items} == BROKEN


def test_suspects_download_with_their_identifiers_as_text(dirty):
    frame = pd.read_csv(io.StringIO(dirty.get("/models/dirty/suspects", headers={"Accept": "text/csv"}).text))

    assert (len(frame), frame["score"].is_monotonic_decreasing) == (298, True)
    assert frame["id"].tolist() == [f"'=r{row}" for row in frame["row"]]


def test_a_column_of_noise_does_not_matter(dirty):
    *useful, last = dirty.get("/models/dirty/importance").json()["items"]

    assert (last["name"], abs(last["importance"]) < 0.03) == ("noise", True)
    assert useful[0]["importance"] > 0.3 < useful[0]["accuracy_drop"] * 3


def test_suspects_are_counted_and_filtered_by_class_and_show_their_cells_while_the_dataset_lasts(api):
    rows, labels = blobs(rows=100, distance=7)
    labels[:6] = 1
    frame = pd.DataFrame(rows.round(2), columns=["a", "b", "c"]).assign(y=labels)
    api.train(dataset=api.upload(frame.to_csv(index=False), name="counted rows")["id"])
    path = "/models/counted rows/suspects"
    of_ones, of_zeros = (api.get(f"{path}?label={each}&limit=6").json() for each in "10")

    assert (of_ones["estimated_wrong"], of_zeros["estimated_wrong"]) == (6, 0)
    assert {each["row"]: each["values"] for each in of_ones["items"]} == frame[:6].drop(columns="y").to_dict(
        "index"
    )
    assert {each["label"] for each in of_zeros["items"]} == {0}
    assert api.get(f"{path}?format=csv&values=true").text.partition("\n")[0].endswith('"a","b","c"')
    assert api.get(f"{path}?label=2").status_code == 422
    api.delete("/datasets/counted rows")
    assert api.get(path).json()["items"][0]["values"] is None
