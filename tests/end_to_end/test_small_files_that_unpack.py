"""A small file that unpacks to a huge table gets a 413 that names a limit, and costs the API nothing."""

import gzip
import io
import json
import time
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import psutil
import pyarrow as pa
import pyarrow.parquet
import pytest

from benchmarks.server import Service, eventually
from tests.app.replies import assert_refused
from tests.end_to_end.processes import family, frozen, kill_all, log_of, peak_memory
from tests.samples import DATA, SETOSA

LONG = "x" * 30_000
UNPACKED, MEMORY = "Unpacked.*TWINSERVE_MAX_(UPLOAD|PREDICT)_SIZE", "TWINSERVE_MAX_READ_MEMORY"


def arrow(columns, **options):
    table, sink = pa.table(columns), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return sink.getvalue()


def parquet(columns):
    sink = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), sink, compression="zstd")
    return sink.getvalue()


def repeated(rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [LONG])


def views(rows):
    one = pa.array([LONG], pa.string_view()).buffers()
    return pa.Array.from_buffers(
        pa.string_view(), rows, [None, pa.py_buffer(one[1].to_pybytes()[:16] * rows), one[2]]
    )


def workbook(cells):
    book, sink = openpyxl.Workbook(), io.BytesIO()
    for address, value in ({"A1": "a", "B1": "y", "A2": 1, "B2": "x"} | cells).items():
        book.active[address] = value
    book.save(sink)
    return sink.getvalue()


def zipped(members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return sink.getvalue()


def shared_text(rows):
    book = zipfile.ZipFile(io.BytesIO(workbook({})))
    members = {name: book.read(name) for name in book.namelist()}
    members["xl/sharedStrings.xml"] = f"<sst><si><t>{LONG}</t></si></sst>"
    cells = '<row><c t="s"><v>0</v></c></row>' * rows
    return zipped(
        members | {"xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>"}
    )


def open_document(rows, columns):
    value = 'office:value-type="float" office:value="1"'
    cell = f'<table:table-cell table:number-columns-repeated="{columns}" {value}/>'
    row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-row>'
    table = f'<table:table table:name="a">{row}</table:table>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:spreadsheet>{table}</office:spreadsheet>",
        }
    )


NAMES = [f"c{each}" for each in range(4000)]
FILES = {
    "gzip": (lambda: gzip.compress(b"1,x\n" * 2**20) * 40, UNPACKED),
    "Arrow, null columns": (lambda: arrow(dict.fromkeys(NAMES[:100], pa.nulls(10**7))), UNPACKED),
    "Arrow, compressed": (
        lambda: arrow(dict.fromkeys(NAMES[:20], pa.array(np.zeros(10**6))), compression="zstd"),
        UNPACKED,
    ),
    "Arrow, dictionary": (lambda: arrow({"a": repeated(100_000)}), UNPACKED),
    "Arrow, views": (lambda: arrow({"a": views(40_000)}), f"{UNPACKED}|{MEMORY}"),
    "Parquet, constant columns": (
        lambda: parquet(dict.fromkeys(NAMES[:40], pa.nulls(10**6, pa.int8()))),
        UNPACKED,
    ),
    "Parquet, dictionary": (lambda: parquet({"a": repeated(100_000)}), UNPACKED),
    "JSON Lines": (lambda: "\n".join([json.dumps(dict.fromkeys(NAMES, 1)), *["{}"] * 100_000]), UNPACKED),
    "JSON in UTF-16": (
        lambda: json.dumps([dict.fromkeys(NAMES, 1), *[{}] * 100_000]).encode("utf-16"),
        UNPACKED,
    ),
    "ARFF": (
        lambda: "\n".join(
            ["@relation r", *(f"@attribute {each} real" for each in NAMES), "@data", *["{}"] * 100_000]
        ),
        UNPACKED,
    ),
    "LIBSVM": (lambda: "1 4000:1\n" * 100_000, UNPACKED),
    "Excel, a far cell": (lambda: workbook({"CA1048576": "x"}), f"{MEMORY}.*stray cell"),
    "Excel, the farthest cell": (lambda: workbook({"XFD1048576": "x"}), "limit.*stray cell"),
    "Excel, a shared text": (lambda: shared_text(200_000), f"{MEMORY}.*long text"),
    "OpenDocument": (lambda: open_document(90_000, 1000), MEMORY),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacking")
    with Service(f"sqlite:///{folder}/db", folder, max_upload_size="128MiB") as service:
        api = service.serve()
        api.train(dataset=api.upload(DATA / "iris.csv")["id"])
        yield api


@pytest.fixture
def api(server):
    """Afterwards the API has not grown, still serves, and has logged nothing but JSON."""
    before = peak_memory(server.process)
    yield server
    assert peak_memory(server.process) - before < 30 * 2**20
    assert server.predict("iris", [SETOSA])["predictions"] == ["setosa"]
    assert [line for line in log_of(server) if line["level"] == "error"] == []


@pytest.mark.parametrize("name", FILES)
def test_it_is_refused_as_an_upload_and_as_rows_to_predict(api, name):
    make, cause = FILES[name]
    file = make()

    assert len(file) < 2**20
    for path in ("/datasets", "/predict?model=iris"):
        assert_refused(api.post(path, content=file), 413, cause)


@pytest.mark.parametrize("path", ["/datasets", "/predict", "/models/iris/artifact"])
def test_a_compressed_body_is_held_to_the_limit(api, path):
    reply = api.post(
        path, content=zlib.compress(bytes(2**27 + 1), 1), headers={"Content-Encoding": "deflate"}
    )

    assert_refused(reply, 413, UNPACKED)


def test_a_packed_file_within_the_limits_is_read_whole(api):
    file = gzip.compress(b"a,b,y\n") + gzip.compress(b"1.5,north,x\n2.5,south,z\n" * 100_000) * 25

    assert api.upload(file, name="packed")["rows"] == 5_000_000


def test_wide_and_sparse_files_within_the_limits_are_read_whole(api):
    wide = ",".join(NAMES) + "\n" + ("1," * (len(NAMES) - 1) + "2\n") * 300
    sparse = workbook(
        {
            f"{'ABCDEFGHIJ'[row % 10]}{'ABCDEFGHIJKLMNOPQRSTUVWXYZ'[row % 26]}{row}": row
            for row in range(3, 8000)
        }
    )

    assert (
        api.upload(wide, name="wide")["rows"],
        api.upload(sparse, name="sparse", header="true")["rows"],
    ) == (300, 7998)


def test_a_reader_that_is_killed_gives_503_and_the_next_call_works(api):
    file = gzip.compress(b"a,b,y\n") + gzip.compress(b"1.5,north,x\n2.5,south,z\n" * 100_000) * 25
    api.upload("a,y\n1,x\n")
    # The job slot is among them, and is started again.
    readers = [each for each in family(api.process) if "forkserver" in " ".join(each.parent().cmdline())]
    with ThreadPoolExecutor(1) as pool, frozen(readers):
        reply = pool.submit(api.post, "/datasets", content=file)
        eventually(
            lambda: any("/twinserve-" in each.path for each in psutil.Process(api.process.pid).open_files())
        )
        time.sleep(0.5)
        kill_all(readers)

    assert_refused(reply.result(), 503, "ran short of memory")
    assert api.upload("a,y\n1,x\n")["rows"] == 1


def test_checking_a_request_for_a_job_reads_no_dataset_in_the_api(api):
    api.upload(gzip.compress(b"a,b,y\n" + b"1.5,north,x\n2.5,south,z\n" * 1_000_000), name="long")
    server = psutil.Process(api.process.pid)
    before = server.io_counters().read_chars

    assert_refused(api.post("/train", json={"dataset": "long", "params": {"C": [1, 2, 3]}}), 422, "2 classes")
    assert server.io_counters().read_chars - before < 50_000


def test_a_huge_cell_is_named_as_the_cause_and_an_open_quote_still_is(api):
    cell = "x" * 10_000_000

    assert_refused(api.post("/datasets", content=f'a,y\n1,x\n"{cell}",z\n2,x\n'), 413, "row is longer.*4 MiB")
    assert_refused(api.post("/datasets", content=f'a,y\n1,x\n"{cell},z\n2,x\n'), 422, "Line 3 opens a quote")
