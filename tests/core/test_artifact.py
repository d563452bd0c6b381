import json
import subprocess
import sys

import numpy as np
import pyarrow.csv
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from core.errors import ArtifactError
from core.estimators import catalogue
from core.models import artifact
from core.training.examples import examples_of
from core.training.pipeline import train
from tests.samples import DATA, ROOT


def trained(file="iris.csv", algorithm="lstelm", **params):
    examples = examples_of(pyarrow.csv.read_csv(DATA / file), "class")
    return train(
        catalogue.create(algorithm, {"nodes": 10, **params}), examples
    ).fitted.model, examples.features


@pytest.fixture(scope="module")
def stored():
    return artifact.dump(trained()[0])


@pytest.mark.parametrize(
    ("file", "algorithm", "layer"),
    [
        ("iris.csv", "twin_ksocp", "rbf"),
        ("iris.csv", "cwtelm", "sparse"),
        ("vote.csv", "elm", "linear"),
        ("vote.csv", "fcwtelm", "sigmoid"),
    ],
)
def test_a_stored_model_gives_the_same_answers(file, algorithm, layer):
    model, table = trained(file, algorithm, layer=layer, rule="nearest")
    reopened = artifact.load(artifact.dump(model))

    before, after = (each.predictor.decide(each.encoder.encode_table(table)) for each in (model, reopened))
    np.testing.assert_allclose(after, before, rtol=1e-10, atol=1e-10)
    assert reopened.classes == model.classes


def test_an_artifact_is_a_safetensors_file_with_a_format_version(stored, tmp_path):
    (tmp_path / "model").write_bytes(stored)

    with safetensors.safe_open(tmp_path / "model", "numpy") as file:
        assert file.metadata()["format"] == "2"


def test_an_artifact_of_format_1_gives_its_releases_probabilities_and_is_written_again_as_format_2():
    release = ROOT / "tests/stored/0.1.0"
    expected = json.loads((release / "expected.json").read_text())
    converted = artifact.load((release / "model.safetensors").read_bytes())

    for model in (converted, artifact.load(artifact.dump(converted))):
        probabilities = model.labels_and_probabilities(model.encoder.read_rows(expected["rows"]))[1]
        np.testing.assert_allclose(probabilities, expected["answers"]["rbf"]["probabilities"], atol=1e-12)


def test_scoring_an_artifact_imports_no_training_library():
    script = f"""
import sys
import core.insights.explanations
from core.models import artifact
model = artifact.load(open({str(ROOT / "tests/stored/0.1.0/model.safetensors")!r}, "rb").read())
print(*{{"sklearn", "scipy.stats", "scipy.optimize", "osqp", "clarabel", "onnx"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split() == []


def test_a_newer_format_is_refused():
    with pytest.raises(ArtifactError, match="format 3"):
        artifact.load(safetensors.numpy.save({}, {"format": "3"}))


@given(st.data())
def test_any_changed_or_missing_byte_is_noticed(stored, data):
    index = data.draw(st.integers(0, len(stored) - 1))
    changed = stored[:index] + bytes([stored[index] ^ 0x80]) + stored[index + 1 :]

    for damaged in (changed, stored[:index]):
        with pytest.raises(ArtifactError, match="damaged"):
            artifact.load(damaged)
