"""What a release stored must open in every later one. Add folders to tests/stored; never change one."""

import gzip
import hashlib
import json
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
from sqlalchemy import MetaData, Table, create_engine, inspect, text

from benchmarks.server import Service
from tests.app.replies import sample
from tests.end_to_end.processes import transaction
from tests.samples import ROOT, SETOSA

RELEASED = {
    "alembic/versions/0001_first_tables.py": "c3186c951a5b76c0b99b580787304a911804914a",
    "tests/stored/0.1.0/expected.json": "2021ccb9af730722f412eed1cd6b1f1ba4f6eb31",
    "tests/stored/0.1.0/model.safetensors": "b422de62c39dade4b8cae759f6f7e14b81234744",
    "tests/stored/0.1.0/twinserve.db.gz": "55f85fcf1e259d4bcc113712df9c911aca414cde",
}
"""Each file's id in git at its release: `git rev-parse f817dbc:PATH`."""


@pytest.mark.parametrize("path", RELEASED)
def test_what_a_release_froze_is_unchanged(path):
    content = (ROOT / path).read_bytes()

    assert hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() == RELEASED[path]


def copy_to_postgres(file, service):
    """At the revision that the file has, so that the migrations meet a release's rows there too."""
    with create_engine(f"sqlite:///{file}").connect() as source:
        upgrade = [
            sys.executable,
            "-m",
            "alembic",
            "upgrade",
            source.scalar(text("SELECT * FROM alembic_version")),
        ]
        subprocess.run(upgrade, env=service.environment, cwd=ROOT, check=True)
        with transaction(service) as target:
            (tables := MetaData()).reflect(target, only=lambda name, _: name != "alembic_version")
            for table in tables.sorted_tables:
                stored = Table(table.name, MetaData(), autoload_with=source)
                for row in source.execute(stored.select()).mappings():
                    target.execute(table.insert(), {name: row[name] for name in row if name != "sequence"})


def check_revision(api, dataset):
    """Its download is appended to it, less its first row."""
    path = f"/datasets/{dataset['id']}"
    header, *rows = (file := api.get(f"{path}/file").text).splitlines()
    changes = {"drop": [0], "append": api.upload(file)["id"]}
    revision = api.post(f"{path}/revisions", json=changes).raise_for_status().json()

    assert len(rows) == dataset["rows"]
    assert api.get(f"/datasets/{revision['id']}/file").text.splitlines() == [header, *rows[1:], *rows]


@pytest.mark.parametrize("release", sorted((ROOT / "tests/stored").iterdir()), ids=lambda path: path.name)
def test_a_releases_database_and_artifact_open_whole(release, service, tmp_path):
    file = tmp_path / "twinserve.db"
    file.write_bytes(gzip.decompress((release / "twinserve.db.gz").read_bytes()))
    expected = json.loads((release / "expected.json").read_text())
    if not service.database_url.startswith("sqlite"):
        copy_to_postgres(file, service)

    with service:
        api = service.serve()
        api.headers["Authorization"] = f"Bearer {expected['key']}"
        api.post(
            "/models/imported/artifact", content=(release / "model.safetensors").read_bytes()
        ).raise_for_status()
        for model, answer in (expected["answers"] | {"imported": expected["answers"]["rbf"]}).items():
            found = api.predict(model, expected["rows"], probabilities=True)
            assert found["predictions"] == answer["predictions"]
            np.testing.assert_allclose(found["probabilities"], answer["probabilities"], atol=1e-8)
        for path, content in expected["downloads"].items():
            assert api.get(path).text == content
        assert api.get(f"/jobs/{expected['queued']}?wait=60").json()["state"] == "succeeded"
        for dataset in api.get("/datasets").json()["items"]:
            check_revision(api, dataset)
        assert sample(api, "twinserve_job_seconds_count") == len(api.get("/jobs").json()["items"])
    with transaction(service) as connection:
        assert "workflow_status" not in inspect(connection).get_table_names()


def test_a_backup_of_a_running_server_restores(request, api, tmp_path):
    expected = api.predict("iris", [SETOSA], probabilities=True)
    if api.database_url.startswith("sqlite"):
        sqlite3.connect(api.database_url.removeprefix("sqlite:///")).execute(
            f"VACUUM INTO '{tmp_path}/backup'"
        )
        restored = f"sqlite:///{tmp_path}/backup"
    else:
        restored = request.getfixturevalue("postgres").copy_by_dump(api.database_url)

    with Service(restored, tmp_path) as service:
        copy = service.serve()
        assert copy.predict("iris", [SETOSA], probabilities=True) == expected
        assert copy.train(dataset="iris", model="restored")["version"] == 1
