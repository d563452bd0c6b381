"""The quick ways to read a body give up, or agree with the grammar, on bodies with every sort of blemish."""

import random

import numpy as np
import orjson
import pytest

from app.errors import InvalidError
from app.limits import FileLimits
from app.open_inference.inference import Inference
from app.predictions import plain
from app.predictions.bodies import FileQuery
from app.predictions.schemas import FileOptions
from app.settings import Settings
from core.encoding.encoder import Encoder
from core.encoding.features import CategoryFeature, DateFeature, NumberFeature
from core.errors import DataError
from core.tables.cells.dates import DateFormat
from core.tables.cells.numbers import NumberFormat
from core.tables.cells.times import TimeFormat
from core.tables.formats.files import read_file

NUMBERS = ["1", "-2.5", "8.500", "0", "1e3", "12", "2024", "1000000000000000001"]
ODD = [
    *[
        "",
        " ",
        "NA",
        "007",
        "+1",
        ".5",
        "1.",
        "1e999",
        "-",
        "1 2",
        " 3",
        "1;2",
        "9" * 30,
        "true",
        "null",
        "1,5",
    ],
    *[
        "a",
        "b ",
        "total",
        "'-a",
        '"a"',
        "é",
        "2020-03-04",
        "03/04/2020",
        "1:30",
        "[1]",
        "1]",
        "\n",
        "\r",
        "\0",
    ],
]


def number(name, format=NumberFormat()):  # noqa: B008
    return NumberFeature(name, 0, False, format)


ENCODERS = {
    "one number": Encoder((number("a"),)),
    "numbers": Encoder((number("a"), number("2024", NumberFormat(".", ("kg",), is_flag=True)))),
    "commas": Encoder((number("a"), number("b", NumberFormat(",")))),
    "time": Encoder((number("a"), number("b", TimeFormat()))),
    "date": Encoder((number("a"), DateFeature("b", 0, False, DateFormat("dmy"), ()))),
    "one category": Encoder((CategoryFeature("a", ("a", "", "1")),)),
    "category": Encoder((number("a"), CategoryFeature("b", ("a", "b", "-a", "1", NUMBERS[-1])))),
}
LIMITS = FileLimits(Settings(), "max_predict_size")


def outcome(read, *arguments):
    try:
        return read(*arguments)
    except (DataError, InvalidError) as error:
        return str(error)


def blemished(rng, count):
    cells = rng.choices(NUMBERS, k=count)
    if rng.random() < 0.6:
        cells[rng.choice([-1, rng.randrange(count)])] = rng.choice(ODD)
    return cells if rng.random() < 0.95 else [rng.choice(ODD[:3])] * count


@pytest.fixture(params=ENCODERS)
def encoder(request):
    return ENCODERS[request.param]


def test_csv_is_read_as_the_grammar_reads_it(encoder):
    rng, taken = random.Random(0), 0
    for _ in range(500):
        names = encoder.names + rng.choice([[], [], ["other"], ["a"], [""]])
        rng.shuffle(names)
        width, count = len(names), rng.choice([1, 1, 1, 1, 2, 3, 400])
        cells, end = blemished(rng, width * count), rng.choice(["\n", "\r\n"])
        rows = [names, *(cells[at : at + width] for at in range(0, len(cells), width))]
        rows += rng.choice([[], [], [], [[]], [[], []], [names]])
        body = end.join(map(",".join, rows)).encode()
        options = FileOptions(**rng.choice([{}] * 6 + [{"decimal": ","}, {"header": False}]))
        if FileQuery.of(options, body).is_delimited and (
            (codes := plain.csv_codes(body, options, LIMITS, encoder)) is not None
        ):
            taken += 1
            expected = encoder.read(read_file(body, options, LIMITS, encoder.names))
            np.testing.assert_array_equal(codes, expected, str(body), strict=True)
    assert taken


def test_a_json_tensor_is_read_the_same_with_and_without_its_length(encoder):
    """With the header that gives its length, a body never takes the quick way."""

    def codes(length, body):
        return Inference.of("model", length, body).codes(encoder, LIMITS)

    rng, width = random.Random(0), len(encoder.names)
    for _ in range(60):
        shape = rng.choice([[600, width]] * 5 + [[600 * width], [300, 2 * width], [599, width]])
        tensor = {"name": rng.choice(["rows", "a"]), "shape": shape, "datatype": "FP64", "data": "@"}
        request = rng.choice(
            [{"inputs": [tensor]}] * 5 + [{"parameters": tensor, "inputs": [tensor | {"data": []}]}]
        )
        body = orjson.dumps(request).replace(b'"@"', f"[{','.join(blemished(rng, 600 * width))}]".encode())

        np.testing.assert_array_equal(outcome(codes, None, body), outcome(codes, str(len(body)), body))
