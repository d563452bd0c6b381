from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.encoding.encoder import Encoder
from core.errors import DataError
from tests.samples import supervision_of

TABLE = pa.table({"age": [10, None, 30, 50, 70, 90], "town": ["b", "a", "a", "b", None, None]})


def fit(table):
    return Encoder.fit(table, supervision_of(np.zeros(len(table), int)))


def encode(encoder, rows):
    return encoder.expand(encoder.read_rows(rows))


def test_numbers_are_filled_and_flagged_and_categories_are_one_hot():
    expected = [
        # age, is missing, no town, a, b
        [10, 0, 0, 0, 1],
        [50, 1, 0, 1, 0],
        [30, 0, 0, 1, 0],
        [50, 0, 0, 0, 1],
        [70, 0, 1, 0, 0],
        [90, 0, 1, 0, 0],
    ]

    np.testing.assert_array_equal(fit(TABLE).encode_table(TABLE), expected)


def test_nothing_is_learned_from_later_rows():
    encoder = fit(TABLE[2:4])

    np.testing.assert_array_equal(encode(encoder, [[None, "new"], [1000, "a"]]), [[30, 0], [1000, 1]])


def test_a_date_is_its_seconds_and_its_place_in_the_week():
    encoder = fit(pa.table({"day": [datetime(1970, 1, day) for day in range(1, 22)]}))

    expected = [86_400 * 8, np.sin(2 * np.pi / 7), np.cos(2 * np.pi / 7)]
    np.testing.assert_allclose(
        encode(encoder, [["1970-01-09"], ["9 Jan 1970, 2:00 am +02:00"]]), [expected] * 2
    )


def test_thousands_of_categories_keep_the_matrix_narrow():
    assert fit(pa.table({"zip": [f"z{each % 3000}" for each in range(9000)]})).width < 20


def test_a_category_is_the_same_however_it_is_written():
    encoder = fit(pa.table({"size": ["1", "1.0", "2", "2"], "open": ["True", "TRUE", "no", "no"]}))

    matrix = encode(encoder, [[1, True], [1.0, "true"], ["1", "True"], [" 1.00", " TRUE"]])
    np.testing.assert_array_equal(matrix, [[1, 0, 1, 0]] * 4)


@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "number": st.none() | st.floats(allow_nan=False, allow_infinity=False),
                "word": st.sampled_from([None, "a", "b", "1", "é"]),
                "count": st.integers(-5, 5),
            }
        ),
        min_size=1,
    ),
    st.sampled_from([["number", "word", "count"], ["count", "number"]]),
)
def test_tables_objects_and_arrays_give_the_same_matrix(records, names):
    schema = pa.schema({"number": pa.float64(), "word": pa.string(), "count": pa.int64()})
    table = pa.Table.from_pylist(records, schema).select(names)
    encoder = fit(table)

    matrix = encoder.encode_table(table)
    assert np.isfinite(matrix).all()
    np.testing.assert_array_equal(encode(encoder, records), matrix)
    np.testing.assert_array_equal(encode(encoder, [[each[n] for n in names] for each in records]), matrix)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["forty", "a"], 'Row 1, column "age": "forty" is not a number'),
        (["1 2", "a"], '"1 2" is not a number'),
        ([float("inf"), "a"], '"inf" is not a finite number'),
        ([10**400, "a"], "is not a finite number"),
        ([[1], "a"], "is not a number"),
        ([1, {"a": 1}], 'column "town".* is not a number or a text'),
        ([1], "Row 1 has 1 values, and the model needs 2"),
        ({"age": 1}, 'Row 1 has no column "town"'),
        (5, "Send an array, or an object"),
    ],
)
def test_a_bad_row_is_named(row, message):
    with pytest.raises(DataError, match=message):
        encode(fit(TABLE), [[1, "a"], row])


def test_a_date_takes_the_quick_route_only_if_no_order_could_change_it():
    encoder = fit(pa.table({"day": [datetime(1970, 1, day) for day in range(1, 22)]}))

    assert encoder.read_plain_rows([["Feb-1970"], ["9 Jan 1970"]]).ravel().tolist() == [
        31 * 86_400,
        8 * 86_400,
    ]
    assert encoder.read_plain_rows([["13/01/1970"]]) is None
