import asyncio
import json
import subprocess
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from benchmarks.server import COMMAND, free_port
from tests.samples import DATA, SETOSA, blobs_csv, customers
from twinserve_client import (
    ApiError,
    AsyncClient,
    Client,
    JobFailedError,
    JobTimeoutError,
    UnreachableError,
    tables,
)


@pytest.fixture
def client(api):
    with Client(str(api.base_url)) as client:
        yield client


def test_the_main_job_from_a_path(client, wdbc):
    version = client.train(client.upload(DATA / "wdbc.csv"), model="tumours")

    assert version.metrics.accuracy > 0.95
    for rows in (wdbc[0], wdbc[0].to_numpy(), wdbc[0].to_dict("records"), DATA / "wdbc.csv"):
        assert (wdbc[1] == client.predict("tumours", rows).predictions).mean() > 0.97
    assert version in client.models()


@pytest.mark.parametrize("has_arrow", [True, False])
def test_the_main_job_from_a_data_frame_without_blocking(api, monkeypatch, has_arrow):
    if not has_arrow:
        monkeypatch.setattr(tables, "find_spec", lambda _: None)
    frame, name = customers().sample(frac=1, random_state=0), f"async-{has_arrow}"

    async def run():
        async with AsyncClient(str(api.base_url)) as client:
            version = await client.train(await client.upload(frame, name=name))
            return version, await asyncio.gather(
                *(client.predict(name, rows) for rows in (frame, frame.to_dict("records")))
            )

    version, (by_frame, by_records) = asyncio.run(run())
    assert [each.type for each in version.features] == ["number", "number", "category", "category", "date"]
    assert by_frame == by_records
    assert (frame["y"] == by_frame.predictions).mean() > 0.85


def test_rows_may_hold_what_pandas_and_databases_give(client):
    row = SETOSA | {"sepal_length": Decimal("5.1"), "sepal_width": pd.NA}
    mixed = pd.DataFrame([SETOSA | {"note": 1}, SETOSA | {"note": "x"}])

    for rows in (row, list(row.values()), mixed[:1], mixed.iloc[1]):
        assert client.predict("iris", rows).predictions == ["setosa"]
    assert client.predict("iris", mixed).predictions == ["setosa"] * 2


def test_each_kind_of_failure_has_its_own_error(client, tmp_path):
    with pytest.raises(ApiError, match='Did you mean "iris"') as refused:
        client.predict("irsi", [SETOSA])
    assert refused.value.status == 404
    with pytest.raises(JobFailedError, match="max_iter"):
        client.train("iris", model="never", params={"max_iter": 1, "tol": 1e-12})
    with pytest.raises(UnreachableError):
        Client(f"http://127.0.0.1:{free_port()}", retries=1).models()

    (tmp_path / "late.csv").write_text(blobs_csv(rows=5000))
    with pytest.raises(JobTimeoutError) as late:
        client.train(client.upload(tmp_path / "late.csv"), algorithm="ctsvm", timeout=0.01)
    assert client.cancel(late.value.job).state == "cancelled"


def test_a_lost_reply_is_retried_without_starting_a_second_job(api):
    class Lossy(BaseHTTPRequestHandler):
        """Passes each request on, and hangs up on the first."""

        seen = 0

        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            reply = api.post(self.path, content=body, headers=dict(self.headers))
            Lossy.seen += 1
            if Lossy.seen > 1:
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Lossy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            job = Client(f"http://127.0.0.1:{proxy.server_port}").start_training("iris", model="lossy")
        finally:
            proxy.shutdown()

    started = [
        each["id"] for each in api.get("/jobs").json()["items"] if each["request"].get("model") == "lossy"
    ]
    assert (Lossy.seen, started) == (2, [job.id])


def test_twinctl_trains_scores_promotes_and_fails_loudly(api, tmp_path):
    def twinctl(*arguments):
        command = [COMMAND.with_name("twinctl"), *arguments, "--url", str(api.base_url)]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    frame = customers().replace({"y": {"stays": "[bold]stays"}})
    frame.to_csv(tmp_path / "people.csv", index=False)
    trained = twinctl("train", "people.csv", "--model", "ctl", "--param", "nodes=40")
    assert "[bold]stays" in trained.stdout
    assert 'Column "id" is ignored' in trained.stderr

    twinctl("predict", "ctl", "people.csv", "--output", "scored.csv")
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert scored["id"].tolist() == frame["id"].tolist()
    twinctl("predict", "ctl", "people.csv", "--json", "--output", "scored.json")
    assert json.loads((tmp_path / "scored.json").read_text())["predictions"] == scored["prediction"].tolist()

    twinctl("promote", "ctl", "1", "--alias", "staging")
    assert json.loads(twinctl("models", "ctl", "--json").stdout)[0]["aliases"] == ["live", "staging"]
    failed = twinctl("predict", "ctl", DATA / "iris.csv")
    assert (failed.returncode, 'needs the column "spent"' in failed.stderr) == (1, True)


def test_a_revision_reads_the_file_again_by_new_options(api, tmp_path):
    (file := tmp_path / "commas.csv").write_text("a;y\n1.500;x\n2.250;y\n3.125;x\n")
    with Client(str(api.base_url)) as client:
        again = client.revise(client.upload(file, decimal=","), options={"decimal": "."})

    assert api.get(f"/datasets/{again.id}").json()["columns"][0]["max"] == 3.125
