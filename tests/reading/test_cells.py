"""A column is read as what its writer meant, in any usual spelling, and whatever is changed is reported."""

import csv
import io
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from core.errors import DataError

AMOUNTS = np.random.default_rng(0).integers(1_001, 900_000, 60).tolist()
DAYS = [datetime(1961, 3, 13) + timedelta(days=211 * row) for row in range(60)]
SECONDS = [60 * (37 * row % 1400 + 1) for row in range(60)]


def file_of(cells, name="a"):
    text = io.StringIO()
    csv.writer(text).writerows(
        [[name, "x", "y"], *([cell, row % 7, "ab"[row % 2]] for row, cell in enumerate(cells))]
    )
    return text.getvalue()


def warnings_on(dataset, name="a"):
    return " ".join(each for each in dataset.warnings if f'"{name}"' in each)


@pytest.mark.parametrize(
    ("spelling", "factor"),
    [
        ("Rs{}", 1),
        ("Rs. {:,}.00", 1),
        ("INR{}", 1),
        ("₹{}", 1),
        ("US$ {}", 1),
        ("{} zł", 1),
        ("{}km/h", 1),
        ("{} m²", 1),
        ("{} sq ft", 1),
        ("{}%", 1),
        ("{} months", 1),
        ("{}.0-", -1),
        ("−{}", -1),
        ("–{}", -1),
        ("–{} kg", -1),
        ("Rs. {}/-", 1),
        ("{},- Kč", 1),
        ("CHF {}.–", 1),
        ("S/. {}", 1),
        ("руб. {}", 1),
        ("€{} m²", 1),
        ("{}+", 1),
        ("${}K", 1e3),
        ("{}k", 1e3),
        ("€{}M", 1e6),
        ("{} million", 1e6),
        ("£{}bn", 1e9),
        ("{}K views", 1e3),
    ],
)
def test_a_number_is_read_through_any_shared_prefix_suffix_or_sign(read, spelling, factor):
    dataset, cells = read(file_of(map(spelling.format, AMOUNTS)))

    assert cells["a"] == [each * factor for each in AMOUNTS]
    assert dataset.columns[0].type == "number"


def test_magnitudes_may_differ_from_cell_to_cell(read):
    dataset, cells = read(file_of(["$7.5K", "$1.2M", "$950", "$2B"] * 5))

    assert cells["a"][:4] == [7_500, 1_200_000, 950, 2_000_000_000]
    assert '"$7.5K" is 7500' in warnings_on(dataset)


@pytest.mark.parametrize(
    ("cell", "value"), [("<0.25", 0.25), ("> 90", 90), ("≤3", 3), (">=1.5", 1.5), ("65+", 65)]
)
def test_a_limit_is_read_as_its_number_and_counted(read, cell, value):
    dataset, cells = read(file_of([cell] * 3 + [row / 4 for row in range(40)]))

    assert cells["a"][:4] == [value, value, value, 0]
    assert "read as their limit: 3" in warnings_on(dataset)


@pytest.mark.parametrize("mark", ["#NULL!", r"\N", "<NA>", "#DIV/0!", "None", " NA ", "."])
def test_a_programs_mark_for_a_gap_is_missing(read, mark):
    assert read(file_of([mark, 2.5, 3, mark]))[1]["a"] == [None, 2.5, 3, None]


@pytest.mark.parametrize("infinity", ["inf", "-Inf", "Infinity", "1e999", "∞"])
def test_infinity_is_missing_and_counted(read, infinity):
    dataset, cells = read(file_of([1.5, infinity, 2, infinity]))

    assert cells["a"] == [1.5, None, 2, None]
    assert "read as missing: 2" in warnings_on(dataset)


@pytest.mark.parametrize(
    "spelling",
    [
        "%d%b%Y",
        "%d-%b-%y",
        "%b %d, %Y",
        "%d %B %Y",
        "%Y%m%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%d.%m.%y",
        "%m/%d/%y",
        "%m-%d-%Y",
        "%Y年%m月%d日",
        "%a %b %d 00:00:00 UTC %Y",
        "%d/%b/%Y:01:00:00 +0100",
        "%m/%d/%Y 12:00 AM",
        "%m/%d/%Y 12 AM",
        "%d-%b-%y 12.00.00.000000 AM",
        "%Y-%m-%d-00.00.00",
        "%Y-%m-%d 00:00:00 +0000 UTC",
        "%a %b %d %Y 01:00:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_a_date_is_read_in_any_one_format(read, spelling):
    assert read(file_of(each.strftime(spelling) for each in DAYS))[1]["a"] == DAYS


@pytest.mark.parametrize(
    "spelling", ["%Y-%m", "%b-%y", "%m/%Y", "%B %Y", "%Y/%m", "%b-%Y", "%YM%m", "%Y年%m月"]
)
def test_a_month_is_its_first_day(read, spelling):
    assert read(file_of(each.strftime(spelling) for each in DAYS))[1]["a"] == [
        each.replace(day=1) for each in DAYS
    ]


def test_a_spreadsheets_day_counts_are_pointed_out_and_can_be_read_as_dates(read):
    # In a spreadsheet, DATE(2024, 1, 1) is 45292.
    file = file_of([45_292, 45_293.5, 45_323] * 10)

    assert "45292 is 2024-01-01" in warnings_on(read(file)[0])
    assert read(file, types='{"a": "date"}')[1]["a"][:3] == [
        datetime(2024, 1, 1),
        datetime(2024, 1, 2, 12),
        datetime(2024, 2, 1),
    ]


@pytest.mark.parametrize("years_back", [range(18, 90), range(-3, 12)], ids=["births", "due dates"])
def test_two_digit_years_stay_together_and_out_of_the_far_future(read, years_back):
    days = [datetime(date.today().year - each, 5, 17) for each in years_back]
    dataset, cells = read(file_of(each.strftime("%d/%m/%y") for each in days))

    assert cells["a"] == days
    assert "two-digit years" in warnings_on(dataset)


@pytest.mark.parametrize(
    "spell",
    [
        lambda time: f"{time:%H:%M}",
        lambda time: f"{time:%H:%M:%S}",
        lambda time: f"{time:%I:%M %p}".lstrip("0"),
        lambda time: f"{time:%I.%M %p}".lower(),
        lambda time: f"{time:%H:%M:%S}Z",
        lambda time: f"{time:%H:%M} Uhr",
        lambda time: f"+{time:%H:%M}",
        lambda time: f"{time.hour} hr. {time.minute} min.",
        lambda time: f"{time.hour} hours and {time.minute} minutes",
        lambda time: f"{time.hour}h {time.minute}m",
        lambda time: f"{time.hour} hrs {time.minute} mins",
        lambda time: f"0 days {time:%H:%M:%S}",
        lambda time: f"PT{time.hour}H{time.minute}M",
    ],
)
def test_times_and_durations_are_seconds(read, spell):
    dataset, cells = read(file_of(spell(datetime.min + timedelta(seconds=each)) for each in SECONDS))

    assert cells["a"] == SECONDS
    assert "read as seconds" in warnings_on(dataset)


@pytest.mark.parametrize(
    ("values", "is_identifier"),
    [
        (range(1, 201), True),
        (range(200), True),
        (np.random.default_rng(0).permutation(200) + 1, True),
        ([row for row in range(1, 260) if row % 5], True),
        (range(70_001, 70_201), True),
        ([f"C{row:05}" for row in range(200)], True),
        (np.random.default_rng(0).choice(np.arange(30_000, 190_000), 200, replace=False), False),
        ([row % 199 for row in range(200)], False),
        ([row + 0.5 for row in range(200)], False),
        (range(1880, 2021), False),
    ],
    ids=[
        "from 1",
        "from 0",
        "shuffled",
        "filtered",
        "an offset",
        "lettered",
        "salaries",
        "a repeat",
        "halves",
        "years",
    ],
)
def test_an_identifier_is_known_by_its_values_and_named_in_the_warnings(read, values, is_identifier):
    dataset, _ = read(file_of(values, "Lfd"))

    assert dataset.columns[0].type == ("ignored" if is_identifier else "number")
    assert ("is an identifier" in warnings_on(dataset, "Lfd")) == is_identifier


@pytest.mark.parametrize(
    ("spellings", "count"),
    [
        (["Yes", "yes", "YES ", "No", "no"], 2),
        (["true", "TRUE", "Y", "false", "N"], 2),
        (["New York", "new york", "New  York", "NewYork", "Paris"], 2),
        (["Köln", "KO\u0308LN", "Bonn"], 2),
        (["hid", "hId", "had"], 3),
        (["3.1", "3.10", "3.2"], 3),
        (["1", "1.0", "2"], 2),
        (["AA", "Aa", "aa"], 3),
    ],
)
def test_spellings_of_a_category_are_merged_and_values_that_differ_are_not(read, spellings, count):
    dataset, cells = read(file_of(spellings * 10), types='{"a": "category"}')

    assert len(set(cells["a"])) == dataset.columns[0].distinct == count
    assert ("other spellings" in warnings_on(dataset)) == (count < len(spellings))


@pytest.mark.parametrize(
    "cells",
    [["true", "false"], ["none", "-"], ["007", "012"], ["A1", "A2", "A3"], ["R1", "R2"], ["1.-3.", "4.-6."]],
)
def test_words_and_codes_are_categories(read, cells):
    dataset, found = read(file_of(cells * 10))

    assert (dataset.columns[0].type, found["a"]) == ("category", cells * 10)


@pytest.mark.parametrize("rows", [40, 70_000], ids=["short", "long"])
def test_each_of_several_plain_columns_is_judged_by_its_own_cells(read, rows):
    """Short columns are read end to end, and long ones on threads."""
    cycle = {
        "fractions": (["1.5", "NA", "2"], [1.5, None, 2]),
        "padded": (["12", "01", "02"], ["12", "01", "02"]),
        "words": (["1", "few", "many"], ["1", "few", "many"]),
        "whole": (["0", " 10", ""], [0, 10, None]),
        "days": (["20240131", "", "19991231"], [datetime(2024, 1, 31), None, datetime(1999, 12, 31)]),
    }
    lines = [",".join(written[row % 3] for written, _ in cycle.values()) for row in range(rows)]
    _, cells = read("\n".join([",".join(cycle), *lines]))

    assert cells == {name: (meant * rows)[:rows] for name, (_, meant) in cycle.items()}


@pytest.mark.parametrize(
    ("cells", "type", "cause"),
    [
        (["red", "blue"], "number", "none of its cells is one"),
        (["2024-01-15", "2024-02-01"], "number", "none of its cells is one"),
        (["red", "blue"], "date", '"red" is not a date'),
        (["", ""], "date", "none of its cells is one"),
        (["NA", ""], "category", "it is empty"),
    ],
)
def test_a_type_that_would_leave_a_column_empty_is_refused(read, cells, type, cause):
    with pytest.raises(DataError, match=cause):
        read(file_of(cells * 3), types=f'{{"a": "{type}"}}')


def test_the_profile_of_the_target_shows_what_training_sees(read):
    labels = ["stay"] * 30 + ["leave"] * 20 + ["NaN"] * 5 + ["leave.", "?", ""]
    dataset, _ = read("x,y\n" + "".join(f"{row % 7},{label}\n" for row, label in enumerate(labels)))
    target, warnings = dataset.columns[1], " ".join(dataset.warnings)

    assert {each.value: each.rows for each in target.frequent} == {
        "stay": 30,
        "leave": 20,
        "NaN": 5,
        "leave.": 1,
    }
    assert target.missing == 2
    assert '"NaN" is read as a class' in warnings
    assert '"leave." is a class of only 1 of the rows. Is it "leave"?' in warnings


def test_a_plus_behind_is_a_sign_where_a_minus_is(read):
    dataset, cells = read(file_of(["12.50+", "3.25-", "8.00+"] * 5))

    assert (cells["a"][:3], warnings_on(dataset)) == ([12.5, -3.25, 8], "")


@pytest.mark.parametrize(
    "spell",
    [
        "f{}".format,
        "CUST_{}".format,
        "[{}]".format,
        lambda number: f"SKU{1000 + number % 9000}",
        lambda number: f"v{number % 9}.{number % 13}",
        lambda number: f"+4479{number:08}",
        lambda number: f"+34 600 {number // 1000:03} {number % 1000:03}",
    ],
)
def test_codes_versions_and_telephone_numbers_are_not_amounts(read, spell):
    written = list(map(spell, AMOUNTS)) * 3

    assert read(file_of(written))[1]["a"] == written


@pytest.mark.parametrize("prices", [[199, 499, 1499] * 20, [*range(40, 70)] * 2, range(20_000, 80_000, 997)])
def test_prices_are_numbers_however_much_they_look_like_codes(read, prices):
    dataset, cells = read(file_of(f"Rs{each}" for each in prices))

    assert (dataset.columns[0].type, cells["a"]) == ("number", list(prices))


@pytest.mark.parametrize("word", ["Patient ", "RM"])
def test_a_count_of_the_rows_behind_a_word_is_set_aside(read, word):
    assert "is ignored" in warnings_on(read(file_of(f"{word}{row}" for row in range(1, 80)))[0])


def test_a_first_row_of_amounts_with_units_is_not_a_header(read):
    dataset, cells = read("".join(f"{row + 50} kg,{row % 9}h {row}m,{'ab'[row % 2]}\n" for row in range(40)))

    assert (dataset.rows, cells["column_1"][0]) == (40, 50)


def test_a_duration_below_zero_is_read_as_python_and_pandas_mean_it(read):
    written = [str(timedelta(hours=-1)), "-1 days +22:00:00", "-03:00:00", "-4h 30m"]

    assert read(file_of(written))[1]["a"] == [-3600, -7200, -10_800, -16_200]


def test_the_months_of_a_period_are_not_minutes(read):
    assert read(file_of(["P1M6D", "P7M8D"] * 5))[0].columns[0].type == "category"


@pytest.mark.parametrize(
    ("spelling", "days"),
    [
        ("%y-%m-%d", [datetime(2002, 1, 1) + timedelta(days=37 * row) for row in range(200)]),
        ("%d-%b-%y", [datetime(year, 6, 15) for year in range(2001, 2025)]),
    ],
)
def test_a_two_digit_year_is_told_from_the_day_by_how_each_runs(read, spelling, days):
    assert read(file_of(each.strftime(spelling) for each in days))[1]["a"] == days


def test_a_month_that_looks_like_a_fraction_can_be_given_the_type_date(read):
    cells = read(file_of(["03.2010", "11.1999"]), types='{"a": "date"}')[1]

    assert cells["a"] == [datetime(2010, 3, 1), datetime(1999, 11, 1)]


def test_seasons_are_not_months(read):
    seasons = [f"{year}/{year % 100 + 1:02}" for year in range(2001, 2013)] * 3

    assert read(file_of(seasons))[1]["a"] == seasons


def test_mysqls_zero_date_is_missing(read):
    assert read(file_of(["0000-00-00", "2020-01-02"]))[1]["a"] == [None, datetime(2020, 1, 2)]
