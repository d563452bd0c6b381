"""A file that is read in pieces gives what it gives when read whole, or is left to be read whole."""

import gzip
import random

import numpy as np
import pyarrow as pa
import pytest

from app.datasets import service as datasets
from app.datasets.ingest import ingest
from app.predictions import blocks
from app.runtime.offload import Context
from app.settings import Settings
from app.storage import blobs
from app.storage.database import connect, open_sessions
from app.storage.migrate import migrate
from app.uploads import Upload
from core.encoding.encoder import Encoder
from core.encoding.features import CategoryFeature, DateFeature, NumberFeature
from core.tables.cells.dates import DateFormat
from core.tables.cells.numbers import NumberFormat
from core.tables.formats import pieces

ENCODER = Encoder(
    (
        NumberFeature("size", 0, False, NumberFormat()),
        NumberFeature("cost", 0, False, NumberFormat()),
        DateFeature("day", 0, False, DateFormat("dmy"), ()),
        CategoryFeature("town", ("Köln", "Paris, 8e", "-", "")),
    )
)
CARRIED = ["id", "cost"]


def file_with(last_line="", separator=","):
    rng = random.Random(0)
    cells = (
        ["007", "", "NA"],
        ["8.500", "", "NA", "-1e3", "007"],
        ["1.25", ""],
        ["2020-03-04", ""],
        ["Köln", '"Paris, 8e"', "", "NA"],
    )
    rows = [
        ["id", "size", "cost", "day", "town"],
        *([rng.choice(each) for each in cells] for _ in range(300)),
    ]
    return "\n".join([*map(separator.join, rows), last_line]).encode()


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    settings = Settings(database_url=f"sqlite:///{tmp_path_factory.mktemp('pieces')}/db")
    migrate(settings)
    return Context(settings, open_sessions(connect(settings)))


@pytest.fixture
def upload(context, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_BYTES", 1500)
    monkeypatch.setattr(blobs, "_PART_SIZE", 100)

    def upload(file):
        (tmp_path / "file").write_bytes(file)
        identity, _ = ingest(context, Upload(tmp_path / "file"), {"as_written": True})
        with context.sessions() as db:
            return datasets.find(db, identity)

    return upload


@pytest.mark.parametrize(
    "file",
    [
        file_with(),
        file_with("\n\n"),
        file_with("\n1, 2,3,,O'x "),
        file_with(separator="\t"),
        file_with().replace(b"\n", b"\r\n"),
    ],
    ids=["plain", "empty lines at the end", "blemishes", "tabs", "Windows"],
)
def test_the_pieces_add_up_to_the_whole(context, upload, file):
    arguments = context.sessions, upload(file), ENCODER, CARRIED
    parts = [read() for read in blocks.of_pieces(*arguments)]
    (whole,) = [read() for read in blocks.of_whole(*arguments, 1000)]

    assert len(parts) > 3
    np.testing.assert_array_equal(np.concatenate([each.codes for each in parts]), whole.codes)
    assert pa.concat_tables(pa.table(each.carried) for each in parts) == pa.table(whole.carried)


LAST_LINES = {
    "a decimal comma": '1,"1,5",1,,',
    "a decimal comma in a carried column": '1,1,"1,5",,',
    "infinity": "1,inf,1,,",
    "a date of two readings": "1,1,1,03/04/2020,",
    "an escaped formula": "1,1,1,,'-",
    "a space before a quote": '1,1,1,, "Köln"',
    "a line of spaces": " \n1,1,1,,",
}
WHOLE = {name: file_with(line) for name, line in LAST_LINES.items()} | {
    "semicolons": file_with(separator=";"),
    "a title": b"Title\n" + file_with(),
    "single quotes": file_with().replace(b'"', b"'"),
    "Windows-1252": file_with().decode().encode("cp1252"),
    "gzip": gzip.compress(file_with()),
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_file_whose_cells_may_depend_on_each_other_is_left_to_be_read_whole(context, upload, name):
    source = blocks.of_pieces(context.sessions, upload(WHOLE[name]), ENCODER, CARRIED)

    with pytest.raises(pieces.NeedsWholeFileError):
        [read() for read in source]
