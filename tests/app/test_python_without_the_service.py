import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from core import LSTELM, load
from core.models import artifact
from tests.samples import ROOT, subscribers
from twinserve_client.tables import file_of

RELEASED = ROOT / "tests/stored/0.1.0/model.safetensors"


@pytest.mark.parametrize("api", ["sqlite"], indirect=True)
def test_an_estimator_and_a_loaded_artifact_answer_as_the_service_does(api, tmp_path):
    frame, labels = subscribers()
    dataset = api.upload(file_of(frame.assign(label=labels)))
    api.train(
        dataset=dataset["id"], model="loaded", target="label", algorithm="lstelm", params={"layer": "linear"}
    )
    served = api.post("/predict?model=loaded&probabilities=true", content=file_of(frame)).json()
    (tmp_path / "model").write_bytes(api.get("/models/loaded/artifact").content)

    loaded, fitted = load(tmp_path / "model"), LSTELM(layer="linear").fit(frame, labels)

    matrix = frame[loaded.feature_names_in_].to_numpy()
    for model, rows in (
        (fitted, frame),
        (loaded, frame),
        (loaded, frame.to_dict("records")),
        (loaded, matrix),
    ):
        assert model.classes_.tolist() == served["classes"]
        assert model.predict(rows).tolist() == served["predictions"]
        np.testing.assert_allclose(model.predict_proba(rows), served["probabilities"], atol=1e-8)


def test_a_loaded_model_follows_its_stored_decision(tmp_path):
    usual = load(RELEASED)
    predictor, rows = usual.model.predictor, [[None] * len(usual.feature_names_in_)]
    unlikely = usual.predict_proba(rows).argmin()
    calibration = replace(predictor.calibration, decision_offsets=99 * np.eye(len(usual.classes_))[unlikely])
    (tmp_path / "model").write_bytes(
        artifact.dump(replace(usual.model, predictor=replace(predictor, calibration=calibration)))
    )

    moved = load(tmp_path / "model")

    assert moved.predict(rows)[0] == usual.classes_[unlikely] != usual.predict(rows)[0]
    np.testing.assert_array_equal(moved.predict_proba(rows), usual.predict_proba(rows))


def test_loading_and_scoring_need_neither_scikit_learn_nor_pandas():
    script = f"""
import sys

class Absent:
    def find_spec(name, path, target):
        if name in ("sklearn", "pandas"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent)
import core, pyarrow
model = core.load({str(RELEASED)!r})
rows = [dict.fromkeys(model.feature_names_in_)]
print(*model.predict(rows), *model.predict(pyarrow.Table.from_pylist(rows)))
"""
    expected = load(RELEASED).predict([dict.fromkeys(load(RELEASED).feature_names_in_)])[0]

    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
        == f"{expected} {expected}\n"
    )
