"""What a release stored must open in every later one. Add folders to tests/stored; never change one."""

import gzip
import json
import sqlite3

import numpy as np
import pytest

from benchmarks.server import Service
from tests.samples import ROOT, SETOSA


@pytest.mark.parametrize("release", sorted((ROOT / "tests/stored").iterdir()), ids=lambda path: path.name)
def test_a_releases_database_and_artifact_open_whole(release, tmp_path):
    (tmp_path / "db").write_bytes(gzip.decompress((release / "twinserve.db.gz").read_bytes()))
    expected = json.loads((release / "expected.json").read_text())

    with Service(f"sqlite:///{tmp_path}/db", tmp_path) as service:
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
