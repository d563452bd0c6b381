"""What is particular to each format, and to each way of laying a table out in one."""

import io
from datetime import datetime, time, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from core.errors import DataError

ROWS = "".join(
    f"{20 + row % 9},{('red', 'blue')[row % 2]},{row / 4},{'ab'[row % 3 > 0]}\n" for row in range(30)
)


def parquet(columns, **options):
    pyarrow.parquet.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def arrow(columns):
    pyarrow.feather.write_feather(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "titles", ["Report,Plant 4,May\n", "Report,Plant 4,May,\n,,,\n", "# made by a script\n# do not edit\n"]
)
def test_the_header_is_found_under_a_title_and_the_dataset_says_where(read, titles):
    dataset, cells = read(f"{titles}age,colour,size,label\n{ROWS}")

    assert (list(cells), dataset.rows) == (["age", "colour", "size", "label"], 30)
    assert dataset.options == {
        "header": True,
        "header_line": titles.count("\n") + 1,
        "header_rows": 1,
        "separator": ",",
        "encoding": "utf_8",
    }


def test_an_option_names_the_headers_line(read):
    assert list(read(f"a,b,c,d\n1,2,3,4\nage,colour,size,label\n{ROWS}", header_line=3)[1])[:2] == [
        "age",
        "colour",
    ]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Age?,Colour?,Size?,Buy?\nAnswer,Answer,Answer,Answer\n", ["Age?", "Colour?", "Size?", "Buy?"]),
        ("Person,,Shoe,\nage,hair,size,kind\n", ["Person age", "Person hair", "Shoe size", "Shoe kind"]),
    ],
)
def test_two_header_rows_are_read_by_their_option(read, header, names):
    dataset, cells = read(header + ROWS, header_rows=2)

    assert (list(cells), dataset.rows) == (names, 30)


def test_a_second_header_row_is_never_taken_for_data(read):
    with pytest.raises(DataError, match=r"Line 2 looks like a second header row.*header_rows=2"):
        read(f"age,colour,size,label\nyears,name,cm,answer\n{ROWS}")


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_rs_row_names_become_an_index(read, separator):
    file = '"len" "y"\n"1" 4.5 "a"\n"2" 11.5 "b"\n"3" 7 "a"\n'.replace(" ", separator)

    assert read(file)[1] == {"index": [1, 2, 3], "len": [4.5, 11.5, 7], "y": ["a", "b", "a"]}


def test_a_single_column_of_phrases_is_not_split_at_its_spaces(read):
    assert read("review\nit's so good\nnot at all\n")[1] == {"review": ["it's so good", "not at all"]}


def test_an_error_gives_the_line_beside_the_row(read):
    file = 'Title\n\nnote,age,y\n"two\nlines",30,a\nx,31,b\nx,forty,a\n'

    with pytest.raises(DataError, match=r'Row 2, column "age": "forty" is not a number \(line 7 of'):
        read(file)


@pytest.mark.parametrize(("town", "encoding"), [("Москва", "cp1251"), ("Αθήνα", "cp1253"), ("北京市", "gbk")])
def test_another_alphabet_is_never_taken_for_western_letters(read, town, encoding):
    file = f"town,y\nBonn,a\n{town},b\n".encode(encoding)

    with pytest.raises(DataError, match=r'Line 3 .*"encoding"'):
        read(file)
    assert read(file, encoding=encoding)[1]["town"] == ["Bonn", town]


@pytest.mark.parametrize("stray", [b"\x81", b"\xe9"])
def test_a_stray_byte_in_utf_8_is_named_by_a_line(read, stray):
    with pytest.raises(DataError, match=r'Line [23] .*"encoding"'):
        read("town,y\nKöln,a\nBonn".encode() + stray + b",b\n")


def test_arff_is_read_as_it_declares(read):
    file = (
        '@relation r\n@attribute size\tinteger [1,10] % a comment\n@attribute day date "yy/MM/dd"\n'
        "@attribute grade {1,2}\n@attribute class {a,b}\n"
        "@data\n1.75,24/01/10,1,a % a comment\n2,24/02/11,2,b\n"
    )

    assert read(file)[1] == {
        "size": [1.75, 2],
        "day": [datetime(2024, 1, 10), datetime(2024, 2, 11)],
        "grade": ["1", "2"],
        "class": ["a", "b"],
    }


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_text_may_be_delta_encoded(read, encoding):
    file = parquet(
        {"a": ["gold", "basic"], "y": [0, 1]}, use_dictionary=False, column_encoding={"a": encoding}
    )

    assert read(file)[1]["a"] == ["gold", "basic"]


def test_int96_reaches_the_year_9999(read):
    days = [datetime(9999, 12, 31), datetime(2024, 1, 1)]

    assert read(parquet({"a": days, "y": [0, 1]}, use_deprecated_int96_timestamps=True))[1]["a"] == days


@pytest.mark.parametrize("write", [parquet, arrow])
@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([time(1, 30), time(0, 0, 5)]), [5400, 5]),
        (pa.array([timedelta(days=2), timedelta(seconds=1.5)]), [172_800, 1.5]),
        (pa.array([10, 20]).dictionary_encode(), ["10", "20"]),
        (pa.array(["p", "q"], pa.large_string()).dictionary_encode(), ["p", "q"]),
        (pa.StructArray.from_arrays([[0, 5], [5, 9]], ["left", "right"]), ["(0, 5]", "(5, 9]"]),
    ],
    ids=["times", "durations", "integer categories", "large text", "intervals"],
)
def test_parquet_and_arrow_agree_on_a_columns_type(read, write, column, expected):
    assert read(write({"a": column, "y": [0, 1]}))[1]["a"] == expected


def test_categories_may_be_string_views_as_polars_writes_them(read):
    column = pa.DictionaryArray.from_arrays(
        pa.array([1, 0], pa.uint32()), pa.array(["p", "q"], pa.string_view())
    )

    assert read(arrow({"a": column, "y": [0, 1]}))[1]["a"] == ["q", "p"]


def test_a_nested_column_is_named_and_a_table_of_them_is_refused(read):
    assert (
        '"tags" holds lists' in read(parquet({"tags": [[1], [2]], "x": [1, 2], "y": [0, 1]}))[0].warnings[0]
    )
    with pytest.raises(DataError, match="No column is plain"):
        read(parquet({"tags": [[1], [2]]}))


@pytest.mark.parametrize("index", [None, ["ann", "bob", "cy"]])
@pytest.mark.parametrize("orient", ["index", "columns"])
def test_json_by_row_and_by_column_are_told_apart(read, orient, index):
    columns = {"size": [1.5, 2.5, 4], "y": ["a", "b", "a"]}

    assert read(pd.DataFrame(columns, index).to_json(orient=orient))[1] == columns


@pytest.mark.parametrize(
    ("start", "name"),
    [(b"$FL2@(#)", "SPSS"), (b"<stata_dta><header>", "Stata"), (bytes(12) + b"\xc2\xea\x81\x60", "SAS")],
)
def test_a_statistics_packages_file_is_named_as_one_to_convert(read, start, name):
    with pytest.raises(DataError, match=f"{name} file. Convert it"):
        read(start + bytes(range(256)))
