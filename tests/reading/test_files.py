"""Files as people save them give the dataset that a clean copy gives, or a message that names the cause."""

import gzip
import io
import zipfile
from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import OverLimitError, ServiceError
from core.errors import CoreError

FRAME = pd.DataFrame(
    {
        "amount": [1234.5, None, 3.25, -20.0],
        "when": pd.to_datetime(["2024-01-15", "2024-02-03", None, "1999-12-31"]),
        "town": ["Köln", "Paris, 8e", "Köln", None],
        "class": ["yes", "no", "yes", "no"],
    }
)
CELLS = {
    "amount": [1234.5, None, 3.25, -20.0],
    "when": [datetime(2024, 1, 15), datetime(2024, 2, 3), None, datetime(1999, 12, 31)],
    "town": ["Köln", "Paris, 8e", "Köln", None],
    "class": ["yes", "no", "yes", "no"],
}
CSV = FRAME.to_csv(index=False)
ARFF = """% A comment
@RELATION sales
@ATTRIBUTE amount NUMERIC
@ATTRIBUTE when DATE "yyyy-MM-dd"
@ATTRIBUTE town STRING
@ATTRIBUTE class {yes, no}
@DATA
1234.5,2024-01-15,Köln,yes
?,2024-02-03,'Paris, 8e',no
3.25,?,Köln,yes
-20,1999-12-31,?,no
"""


def written(write, **options):
    buffer = io.BytesIO()
    write(buffer, **options)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
    return buffer.getvalue()


def _zipped(*texts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"sales{number}.csv", text)
    return buffer.getvalue()


FORMS = {
    "plain": CSV,
    "byte-order mark and CRLF": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "no final line end": CSV.strip(),
    "UTF-16 with tabs": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows-1252": CSV.encode("cp1252"),
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "thousands points": FRAME.to_csv(index=False, sep=";", decimal=",").replace("1234", "1.234"),
    "thousands commas": CSV.replace("1234.5", '"1,234.5"'),
    "thousands spaces": CSV.replace("1234.5", "1\u00a0234.5"),
    "currency": FRAME.assign(amount=["$1,234.50", None, "$3.25", "$-20"]).to_csv(index=False),
    "a sign before the currency": FRAME.assign(amount=["$1,234.50", None, "$3.25", "-$20"]).to_csv(
        index=False
    ),
    "a ledger": FRAME.assign(amount=["$ 1,234.50", None, "$ 3.25", "$ (20.00)"]).to_csv(index=False),
    "a ledger with no currency": FRAME.assign(amount=["1,234.50", None, "3.25", "(20)"]).to_csv(index=False),
    "a currency's code": FRAME.assign(amount=["CHF 1'234.50", None, "CHF 3.25", "CHF -20"]).to_csv(
        index=False
    ),
    "a unit with no space": FRAME.assign(amount=["1234.5kg", None, "3.25kg", "-20kg"]).to_csv(index=False),
    "weekdays": FRAME.to_csv(index=False, date_format="%A, %B %d, %Y"),
    "month first": FRAME.to_csv(index=False, date_format="%m/%d/%Y"),
    "month names": FRAME.to_csv(index=False, date_format="%d-%b-%y"),
    "times and zones": FRAME.to_csv(index=False, date_format="%Y-%m-%dT02:00:00+02:00"),
    "pipes": FRAME.to_csv(index=False, sep="|"),
    "spaces": FRAME.to_csv(index=False, sep=" ", quoting=1),
    "everything quoted": FRAME.to_csv(index=False, quoting=1),
    "spaces after separators": FRAME.to_csv(index=False, quoting=1).replace('","', '", "'),
    "spaces around values": FRAME.to_csv(index=False, sep=";").replace(";", " ; "),
    "Excel's separator line": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "titles": f"Sales report\nExported by,Ann\n\n{CSV}",
    "padded titles": f"Sales report,,,\nExported by,Ann,,\n,,,\n{CSV}",
    "blank rows": CSV.replace("\n3.25", "\n\n   \n,,,\n3.25") + ",,,\n\n",
    "trailing separator": CSV.replace("\n", ",\n"),
    "trailing separator on the data alone": CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
    "question marks": CSV.replace("\n,", "\n?,").replace(",,Köln", ",NA,Köln"),
    "zip": _zipped(CSV),
    "gzip": gzip.compress(CSV.encode()),
    **{
        f"JSON {orient}": FRAME.to_json(orient=orient, date_format="iso")
        for orient in ("records", "split", "columns")
    },
    "JSON Lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "Excel": workbook(sales=FRAME),
    "Excel with notes": workbook(notes=pd.DataFrame({"Read me": ["Exported today"]}), sales=FRAME),
    "Excel, offset": written(FRAME.to_excel, index=False, startrow=2, startcol=1),
    "OpenDocument": written(FRAME.to_excel, index=False, engine="odf"),
    "Parquet": written(FRAME.to_parquet),
    "Parquet, gzipped": gzip.compress(written(FRAME.astype({"town": "category"}).to_parquet)),
    "Arrow": written(FRAME.to_feather),
    "ARFF": ARFF,
}


def types_of(dataset):
    return {column.name: column.type for column in dataset.columns}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cells(read, form):
    dataset, cells = read(FORMS[form])

    assert (cells, dataset.target) == (CELLS, "class")
    assert list(types_of(dataset).values()) == ["number", "date", "category", "category"]


def test_utf_8_that_looks_odd_is_still_utf_8(read):
    assert read("name,town,y\n乎抚狄眷,Köln,1\nBob,Paris,0\n")[1]["name"] == ["乎抚狄眷", "Bob"]


def test_what_was_passed_over_is_reported(read):
    assert "Sales report" in read(FORMS["titles"])[0].warnings[0]
    assert "Blank rows were passed over: 4" in read(FORMS["blank rows"])[0].warnings[0]


@pytest.mark.parametrize(
    "file", ["1,5.5,a\n2,6.5,b\n3,7,a\n", "y,n,a\nn,y,b\ny,n,a\n", " 1   5.5  a\n 2  16.5  b\n 3   7  a \n"]
)
def test_with_no_header_the_last_column_is_the_target(read, file):
    dataset, cells = read(file)

    assert (dataset.target, cells["column_3"]) == ("column_3", ["a", "b", "a"])


def test_libsvm_leaves_out_zeros_and_puts_the_label_first(read):
    assert read("+1 1:0.5 3:2 \n-1 2:1\n")[1] == {
        "column_1": [0.5, 0],
        "column_2": [0, 1],
        "column_3": [2, 0],
        "label": [1, -1],
    }


@pytest.mark.parametrize(
    ("file", "cause", "option", "settled"),
    [
        ('a,y\n"1,234",x\n"5,678",z\n', '"1,234".*"decimal"', {"decimal": "."}, [1234, 5678]),
        ('a,y\n"1,234",x\n"5,678",z\n', '"1,234".*"decimal"', {"decimal": ","}, [1.234, 5.678]),
        ("a;y\n1.234;x\n12;z\n", '"1.234".*"decimal"', {"decimal": ","}, [1234, 12]),
        ("a,y\n03/04/2024,x\n", '"03/04/2024".*day_first', {"day_first": True}, [datetime(2024, 4, 3)]),
        ("a,y\n1,x\n2,x\nforty,z\n", '"forty".*types=', {"types": '{"a": "number"}'}, [1, 2, None]),
        ("a,y\n1,x\n2,x\nforty,z\n", '"forty".*types=', {"types": '{"a": "category"}'}, ["1", "2", "forty"]),
        ("a,1,2,3\n5,6,7,8\n", "names or data.*header=", {"header": True}, [5]),
        ("a,2023\n" + "x,5\nz,7\n" * 5, "names or data.*header=", {"header": True}, ["x", "z"] * 5),
        (
            workbook(one=FRAME, two=pd.DataFrame({"a": [1], "b": [2]})),
            '"one", "two".*"sheet"',
            {"sheet": "two"},
            [1],
        ),
    ],
    ids=lambda each: "workbook" if isinstance(each, bytes) else None,
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, file, cause, option, settled):
    with pytest.raises((ServiceError, CoreError), match=cause):
        read(file)
    assert read(file, **option)[1]["a"] == settled


def test_labels_that_are_one_number_are_still_two_labels(read):
    assert read("a,y\n1,1.1\n2,1.10\n")[1]["y"] == ["1.1", "1.10"]


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ('a,y\n"two\nlines, here",x\nb,z\n', ["two\nlines, here", "b"]),
        (",a,kind\nr0,red,p\nr1,blue,q\n", ["red", "blue"]),
        (
            "a,y\n9876543210987654321,x\n1234567890123456789,z\n",
            ["9876543210987654321", "1234567890123456789"],
        ),
        ("a,y\n07,x\n" + "5,x\n12,z\n" * 10, [7, *[5, 12] * 10]),
        ("a,y\n(2006),x\n(2007),z\n", ["(2006)", "(2007)"]),
        ("a,y\n$64K,x\n$70k,z\n", [64_000, 70_000]),
        ("a,y\n0127a,x\n0128a,z\n", ["0127a", "0128a"]),
        ('a,pack,y\n2.125,"1,5l",x\n8.250,"0,5l",z\n', [2.125, 8.25]),
        ("a;pack;y\n2.125;1,5 l;x\n8.250;0,5 l;z\n", [2125, 8250]),
        ("a,y\n$5.00,x\n$ -,z\n($2.00),z\n", [5, 0, -2]),
    ],
    ids=[
        "line break",
        "unnamed text index",
        "long keys",
        "one padded number",
        "years in brackets",
        "magnitudes",
        "codes with a letter",
        "a label with a comma",
        "a unit that shows the mark",
        "a ledger's zero",
    ],
)
def test_cells_that_are_easy_to_misread(read, file, expected):
    assert read(file)[1]["a"] == expected


def test_labels_in_brackets_are_not_negative_numbers(read):
    assert read("a,y\n1,(1)\n2,(2)\n")[1]["y"] == ["(1)", "(2)"]


def test_identifiers_are_told_from_amounts_and_may_have_a_stray_letter(read):
    lines = [
        f"{row},{row},{6000 + row * 37},10.0.0.{row},{row if row else 'A103'},{row % 2}\n"
        for row in range(60)
    ]
    dataset, _ = read("userid,InvoiceNo,amount_paid,host,id,y\n" + "".join(lines))

    assert [each.name for each in dataset.columns if each.is_id] == ["userid", "InvoiceNo", "host", "id"]


def test_a_guess_is_reported(read):
    assert "read as 1967-03-25" in read("born,y\n25/03/67,x\n14/07/72,z\n")[0].warnings[0]
    censored = "".join(f"{cell},x\n" for cell in [*range(40), "low", "high", "none found", "trace"])
    assert "mostly numbers" in read(f"dose,kind\n{censored}")[0].warnings[0]


def test_one_columns_decimal_mark_settles_anothers(read):
    assert read("a;b;y\n1.234;0,5;x\n12;1,25;z\n")[1]["a"] == [1234, 12]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("id,a,y\n1,2,x\n2,3,z\nTotal,5,\n", "totals"),
        ("a,class\nred,x\nblue,z\n\ufeffa,class\nred,z\n", "Row 2 repeats the header"),
        (_zipped(CSV, CSV), "zip archive must hold one table"),
        ('a,y\n1,"x\n2,z\n3,x\n', "never closed"),
        ('a,y\n1,"great\n2,z\n3,12" pipe\n4,x\n', "Line 2 opens a quote"),
        ('a y\n1 "great\n2 z\n3 x\n', "Line 2 opens a quote"),
        ("a,y\n0000-01-01,x\n2024-01-01,z\n", "years 1 to 9999"),
        ('[{"\\ud800": 1, "y": 1}]', "cannot be decoded"),
        ("a,y\n2024-02-30,x\n2024-01-01,z\n", '"2024-02-30" is not a date'),
        ('{"a": 1, "y": 0}\n{"a": 2, "y": \n', "Line 2 is not valid JSON"),
        (written(FRAME.to_parquet)[:-20], "damaged"),
        (workbook(sales=FRAME)[:-50], "not a workbook"),
        (bytes(range(256)) * 4 + bytes(100), "known format|damaged|Line"),
    ],
    ids=range(13),
)
def test_a_damaged_file_is_named_as_such(read, file, cause):
    with pytest.raises((ServiceError, CoreError), match=cause):
        read(file)


def test_identifiers_and_constants_are_set_aside_unless_asked_for(read):
    rows = range(40)
    frame = pd.DataFrame(
        {
            "customerID": [f"{row:04}" for row in rows],
            "code": [f"k-{row * 7}" for row in rows],
            "remark": [f"called {'again ' * row}and left" for row in rows],
            "country": "NZ",
            "paid": [row * 13 % 41 for row in rows],
            "zip": ["00501", "10001"] * 20,
            "doors": ["2", "3", "4", "5more"] * 10,
            "y": [0, 0, 1, 1, 0] * 8,
        }
    )
    dataset, cells = read(frame.to_csv())

    reasons = {
        each.name: each.reason.split()[-1 if each.is_id else 2] for each in dataset.columns if each.reason
    }
    assert reasons == {
        "index": "identifier.",
        "customerID": "identifier.",
        "code": "identifier.",
        "country": "constant.",
    }
    assert (cells["customerID"][1], cells["zip"][0], types_of(dataset)["doors"]) == (
        "0001",
        "00501",
        "category",
    )
    assert types_of(dataset)["remark"] == "text"
    overridden = types_of(read(frame.to_csv(), types='{"index": "number", "paid": "ignored"}')[0])
    assert (overridden["index"], overridden["paid"]) == ("number", "ignored")


def test_the_profile_is_what_pandas_finds(read):
    amount, _, town, _ = read(CSV)[0].columns

    assert (amount.min, amount.mean, amount.max) == pytest.approx(
        FRAME["amount"].agg(["min", "mean", "max"]).tolist()
    )
    assert {each.value: each.rows for each in town.frequent} == FRAME["town"].value_counts().to_dict()


def test_warns_of_merged_labels_missing_labels_and_a_leak(read):
    labels = ["Yes", "No"] * 30 + ["yes", "NO ", "", "?"]
    frame = pd.DataFrame(
        {"noise": [row * 7 % 5 for row in range(64)], "refund": [each[:1] in "Yy" for each in labels]}
    )
    warnings = " ".join(read(frame.assign(y=labels).to_csv(index=False))[0].warnings)

    for expected in ("training leaves out: 2", '"Yes", "yes"', 'merged as "No"', '"refund" all but gives'):
        assert expected in warnings
    assert "noise" not in warnings


def _bomb_workbook():
    buffer = io.BytesIO(workbook(sales=FRAME))
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2**21))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("file", "limit"),
    [
        (CSV, {"max_rows": 3}),
        (CSV, {"max_columns": 3}),
        (written(FRAME.to_parquet), {"max_rows": 3}),
        ("1 1:1 9999999:1\n", {"max_columns": 5000}),
        (_bomb_workbook(), {"max_upload_size": 2**20}),
        (written(pd.DataFrame({"a": ["x" * 10_000] * 200, "y": 1}).to_parquet), {"max_upload_size": 2**20}),
        (written(pd.DataFrame({"a": [0.0] * 200_000, "y": 1}).to_feather), {"max_upload_size": 2**20}),
    ],
    ids=range(7),
)
def test_a_file_past_a_limit_is_refused_by_the_limits_name(read, file, limit):
    with pytest.raises(OverLimitError, match=f"TWINSERVE_{next(iter(limit)).upper()}"):
        read(file, limit)


@given(
    st.lists(st.floats(-1e15, 1e15) | st.none(), min_size=2).filter(any),
    st.sampled_from([",.", ";,", "\t.", "\t,"]),
)
def test_any_numbers_survive_any_dialect(read, numbers, dialect):
    separator, decimal = dialect
    file = pd.DataFrame({"a": numbers, "y": "x"}).to_csv(index=False, sep=separator, decimal=decimal)

    assert read(file, decimal=decimal)[1]["a"] == numbers


@pytest.mark.parametrize("form", ["titles", "JSON split", "Excel", "Parquet", "Arrow", "ARFF"])
@given(st.data())
def test_a_file_with_a_changed_byte_is_read_or_refused_but_never_crashes(read, form, data):
    file = bytearray(FORMS[form].encode() if isinstance(FORMS[form], str) else FORMS[form])
    file[data.draw(st.integers(0, len(file) - 1))] = data.draw(st.integers(0, 255))
    try:
        outcome = read(bytes(file))[0].rows
    except (ServiceError, CoreError) as error:
        outcome = len(str(error))
    assert outcome > 0
