"""The product as it is shipped: the wheel, the compose file's commands, and the OpenAPI document."""

import os
import re
import subprocess
import sys

import pytest
import yaml

from benchmarks.server import COMMAND, Service
from tests.postgres import skip_unless
from tests.samples import DATA, ROOT, SETOSA


def test_the_wheels_run_the_main_job_outside_the_checkout(tmp_path):
    skip_unless(os.environ.get("CI"), "It downloads every dependency, so it runs only with CI set")
    for name, source in (("server", ROOT), ("client", ROOT / "client")):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / name], check=True)
        pip = [sys.executable, "-m", "pip", "--quiet", "--python", tmp_path / name / "bin/python"]
        subprocess.run(
            [*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", source], check=True
        )

    with Service(f"sqlite:///{tmp_path}/db", tmp_path) as service:
        service.command = tmp_path / "server/bin/twinserve"
        api = service.serve()
        for arguments in (["train", DATA / "iris.csv"], ["predict", "iris", DATA / "iris.csv"]):
            command = [tmp_path / "client/bin/twinctl", *arguments, "--url", str(api.base_url)]
            assert "virginica" in subprocess.check_output(command, cwd=tmp_path, text=True)
        assert "Confusion matrix" in api.get("/console/models/iris").text
        assert api.get("/models/iris/onnx").is_success


@pytest.mark.parametrize("service", ["postgres"], indirect=True)
def test_the_compose_files_commands_work_and_print_one_admin_key(service):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert all(port.startswith("127.0.0.1:") for each in services.values() for port in each.get("ports", []))
    assert list(services["api"]["environment"]) == ["TWINSERVE_DATABASE_URL", "PGPASSWORD"]
    service.start(*services["worker"]["command"])
    api = service.serve(*services["api"]["command"][1:])

    check = [
        each.replace("8000", str(api.base_url.port)) for each in services["api"]["healthcheck"]["test"][2:]
    ]
    subprocess.run([sys.executable, *check], check=True)
    assert api.get("/models").status_code == 401
    again = service.serve(*services["api"]["command"][1:])
    (key,) = re.findall(r"tw_\S+", service.log.read_text())
    again.headers["Authorization"] = f"Bearer {key}"
    again.train(dataset=again.upload(DATA / "iris.csv")["id"])
    assert again.predict("iris", [SETOSA])["predictions"] == ["setosa"]


def test_schemathesis_finds_no_server_error_and_no_reply_off_its_schema(service, tmp_path):
    api = service.serve()
    api.train(dataset=api.upload(DATA / "iris.csv")["id"])
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    # The short run deletes nothing, so that its few examples find the dataset and the model.
    short = ["--phases", "examples,fuzzing", "--max-examples", "8", "--exclude-method", "DELETE"]
    effort = ["--max-examples", examples] if (examples := os.environ.get("SCHEMATHESIS_EXAMPLES")) else short
    options = ["--checks", checks, "--seed", "1", "--request-timeout", "120", "--no-color", *effort]

    command = [COMMAND.with_name("st"), "run", str(api.base_url.join("/openapi.json")), *options]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(run.stdout[-1000:])
    assert run.returncode == 0, run.stdout[-6000:]
