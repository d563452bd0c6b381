"""What `openapi-python-client` makes of the OpenAPI document."""

import os
import subprocess

from tests.postgres import skip_unless
from tests.samples import DATA, ROOT

GENERATOR = ROOT / ".venv/client-generator/bin"
MAIN_JOB = """
import sys

from generated import Client, models
from generated.api.datasets import download_dataset, upload_dataset
from generated.api.models import get_model
from generated.api.predictions import predict
from generated.api.studies import start_study
from generated.api.training import train
from generated.types import File

client = Client(sys.argv[1], raise_on_unexpected_status=True)
form = models.UploadForm(File(open(sys.argv[2], "rb"), "generated.csv"))
dataset = upload_dataset.sync(client=client, body=form)
job = train.sync(client=client, body=models.TrainRequest(dataset=dataset.id), wait=60)
answer = predict.sync(client=client, body=models.PredictRequest(job.result.model, [[5.1, 3.5, 1.4, 0.2]]))
request = models.StudyRequest.from_dict({"datasets": [dataset.id], "algorithms": ["elm"], "folds": 2})

print(dataset.rows, job.state, answer.predictions)
print(start_study.sync(client=client, body=request, wait=60).state)
print(download_dataset.sync("generated", client=client).payload.readline().count(b","))
print(get_model.sync("absent", client=client).status)
"""


def test_operations_have_short_names_of_their_own(api):
    paths = api.get("/openapi.json").json()["paths"]
    names = [operation["operationId"] for methods in paths.values() for operation in methods.values()]

    assert len(set(names)) == len(names)
    assert {"upload_dataset", "train", "predict", "infer", "infer_by_version"} <= set(names)
    assert max(map(len, names)) < 30


def test_a_generated_client_has_no_warnings_and_runs_the_main_job(api, tmp_path):
    skip_unless(GENERATOR.exists(), "openapi-python-client is not installed (make .venv/client-generator)")
    (tmp_path / "openapi.json").write_bytes(api.get("/openapi.json").content)
    options = ["--path", "openapi.json", "--meta", "none", "--output-path", "generated", "--fail-on-warning"]
    # It formats what it writes with the ruff beside it.
    environment = os.environ | {"PATH": f"{GENERATOR}:{os.environ['PATH']}"}
    subprocess.run(["openapi-python-client", "generate", *options], cwd=tmp_path, env=environment, check=True)

    command = [GENERATOR / "python", "-c", MAIN_JOB, str(api.base_url), DATA / "iris.csv"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert printed.splitlines() == ["150 succeeded ['setosa']", "succeeded", "4", "404"]
