"""The manifests of deploy/, as far as they can be checked without a cluster."""

import shutil
import subprocess

import kubernetes_validate
import pytest
import yaml
from typer.main import get_command

from app.cli import cli
from app.settings import Settings
from tests.postgres import skip_unless
from tests.samples import ROOT


@pytest.fixture(scope="module")
def manifests():
    skip_unless(shutil.which("kubectl"), "kubectl is not installed")
    return list(yaml.safe_load_all(subprocess.check_output(["kubectl", "kustomize", ROOT / "deploy"])))


@pytest.fixture
def containers(manifests):
    pods = [each["spec"]["template"]["spec"] for each in manifests if each["kind"] == "Deployment"]
    return {container["name"]: container for pod in pods for container in pod["containers"]}


@pytest.mark.parametrize("version", ["1.30", "1.37"])
def test_the_manifests_follow_the_schemas(manifests, version):
    assert sorted(each["kind"] for each in manifests) == ["ConfigMap", "Deployment", "Deployment", "Service"]
    for manifest in manifests:
        assert kubernetes_validate.validate(manifest, version, strict=True) == version


def test_the_containers_use_real_commands_and_settings_and_hold_no_secret(manifests, containers):
    (shared,) = (each for each in manifests if each["kind"] == "ConfigMap")
    settings = {f"TWINSERVE_{name.upper()}" for name in Settings.model_fields}
    for container in containers.values():
        command, *options = container["args"]
        get_command(cli).commands[command].make_context(command, options)
        secrets = {each["name"] for each in container["env"] if "secretKeyRef" in each["valueFrom"]}
        assert "TWINSERVE_DATABASE_URL" in secrets
        assert secrets | shared["data"].keys() <= settings
        assert container["envFrom"] == [{"configMapRef": {"name": shared["metadata"]["name"]}}]
        assert container["resources"]["limits"].keys() == {"cpu", "memory"}
    assert "TWINSERVE_API_KEY" in [each["name"] for each in containers["api"]["env"]]


def test_the_probes_ask_for_a_route_that_answers(containers, api):
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert api.get(containers["api"][probe]["httpGet"]["path"]).status_code == 200
