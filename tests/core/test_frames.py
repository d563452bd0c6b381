"""Data frames and row weights in the estimators."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.model_selection import cross_val_score

from core import CWTELM, LSTELM
from core.errors import DataError
from tests.samples import blobs, subscribers


def quick():
    return LSTELM(layer="linear")


@pytest.fixture(scope="module")
def fitted():
    return quick().fit(*subscribers())


def test_a_rule_over_every_kind_of_column_is_learned_and_the_identifier_set_aside(fitted):
    kinds = {each.name: each.type for each in fitted.encoder_.features}

    assert kinds == {"plan": "category", "note": "text", "joined": "date", "spend": "number"}
    assert 'Column "customer_id" is ignored. It is an identifier.' in fitted.warnings_
    assert cross_val_score(quick(), *subscribers(), cv=3, error_score="raise").mean() > 0.9


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame.iloc[:, :0:-1].assign(unused=1),
        lambda frame: frame.astype({"plan": "category", "spend": "Float64"}),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.to_numpy(),
        lambda frame: pd.DataFrame(frame.to_numpy()),
        lambda frame: pa.table(frame).to_reader(),
    ],
    ids=["other columns", "other types", "dicts", "matrix", "unnamed", "arrow stream"],
)
def test_every_form_of_the_rows_gets_one_answer(fitted, form):
    frame = subscribers()[0]
    reopened = pickle.loads(pickle.dumps(fitted))

    np.testing.assert_allclose(reopened.predict_proba(form(frame)), fitted.predict_proba(frame), atol=1e-12)


def test_an_arrow_table_gives_the_model_of_its_frame(fitted):
    frame, labels = subscribers()

    np.testing.assert_array_equal(quick().fit(pa.table(frame), labels).planes_, fitted.planes_)


def test_pandas_own_types_and_mixed_cells_are_read():
    values = np.random.default_rng(0).normal(size=80)
    is_high = values > 0
    for column in (
        pd.cut(values, [-9, 0, 9]),
        pd.to_timedelta(is_high * 1, "D"),
        pd.arrays.SparseArray(is_high * 1.0),
        [1 if each else "none" for each in is_high],
    ):
        frame = pd.DataFrame({"x": column})

        assert quick().fit(frame, is_high).score(frame.to_dict("records"), is_high) == 1


@pytest.mark.parametrize("names", [None, ["a", "b"]])
def test_a_frame_of_measurements_gives_the_model_of_its_matrix(names):
    rows, labels = blobs()
    frame = pd.DataFrame(rows[:, :2], columns=names)

    of_frame, of_matrix = (CWTELM(nodes=20).fit(each, labels) for each in (frame, rows[:, :2]))

    np.testing.assert_allclose(of_frame.predict_proba(rows[:, :2]), of_matrix.predict_proba(rows[:, :2]))
    assert hasattr(of_frame, "feature_names_in_") == bool(names)


def test_a_frame_whose_only_column_looks_like_an_identifier_is_learned_from():
    frame = pd.DataFrame({"id": range(60)})

    assert quick().fit(frame, frame["id"] >= 30).predict([[5], [55]]).tolist() == [False, True]


def test_a_later_fit_to_a_matrix_forgets_the_frame():
    rows, labels = blobs(distance=5)

    assert quick().fit(*subscribers()).fit(rows, labels).score(rows, labels) > 0.95


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (lambda frame: frame.drop(columns="plan"), 'needs the column "plan"'),
        (lambda frame: frame.assign(spend="much"), 'Row 0, column "spend": "much" is not a number'),
        (lambda frame: np.ones((2, 3)), "has 3 values, and the model needs 5"),
        (lambda frame: frame.iloc[0].to_dict(), "needs a list around it"),
    ],
)
def test_rows_that_do_not_fit_are_refused(fitted, form, message):
    with pytest.raises(DataError, match=message):
        fitted.predict(form(subscribers()[0]))


def test_a_frame_with_nothing_to_learn_from_is_refused():
    frame, labels = subscribers()
    with pytest.raises(DataError, match=r"No column is left.*identifier"):
        quick().fit(frame[["customer_id"]], labels)
    with pytest.raises(DataError, match="400 rows and y has 399"):
        quick().fit(frame, labels[1:])


@pytest.mark.parametrize("data", [blobs(), subscribers()], ids=["matrix", "frame"])
def test_only_the_ratios_of_weights_matter_and_zero_drops_a_row(data):
    rows, labels = data
    weights = np.random.default_rng(0).integers(3, size=len(labels))

    scaled = quick().fit(rows, labels, sample_weight=weights * 1e307)
    without = quick().fit(rows[weights > 0], labels[weights > 0], sample_weight=weights[weights > 0])

    np.testing.assert_allclose(scaled.planes_, without.planes_)


def test_of_rows_that_contradict_each_other_the_heavier_win():
    rows, labels = blobs(distance=5)
    both = np.vstack([rows, rows]), np.concatenate([labels, 1 - labels])
    scores = [
        CWTELM(layer="linear").fit(*both, sample_weight=np.repeat(each, len(rows))).score(rows, labels)
        for each in ([9, 1], [1, 9])
    ]

    assert scores[0] > 0.95 > 0.05 > scores[1]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, -1, 1], "is -1.0 in row 2"),
        ([1, None, 1, 1], "is nan in row 1"),
        ([1, 1, 1, np.inf], "is inf in row 3"),
        (list("abcd"), "must hold numbers"),
        ([1, 1], "each of 4 rows"),
        ([0, 0, 0, 0], "is zero"),
        ([1, 1, 0, 0], "one class"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(DataError, match=message):
        quick().fit(np.eye(4), [0, 0, 1, 1], sample_weight=weights)


def test_a_column_whose_name_is_a_number_is_found_in_dicts_too():
    frame = pd.DataFrame({"plan": ["a", "b"] * 20, 2024: np.linspace(-1, 1, 40) ** 3})
    model = CWTELM(layer="linear").fit(frame, frame[2024] > 0)

    assert np.allclose(model.predict_proba(frame.to_dict("records")), model.predict_proba(frame))
