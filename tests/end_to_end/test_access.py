import re
import subprocess

import pytest

from app.main import create_api
from app.settings import Settings
from benchmarks.server import COMMAND, eventually
from tests.app.replies import assert_refused
from tests.samples import DATA, SETOSA

PROBES = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}


def keys(service, *arguments):
    return subprocess.check_output([COMMAND, "keys", *arguments], env=service.environment, text=True).strip()


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_keys_guard_every_route_by_scope_until_they_are_revoked(service):
    admin, trainer, caller = (
        keys(service, "create", "--scope", each, "--name", each) for each in ("admin", "train", "predict")
    )
    api = service.serve()

    paths = create_api(Settings()).openapi()["paths"] | {
        "/docs": ["get"],
        "/openapi.json": ["get"],
        "/": ["get"],
    }
    for path, methods in paths.items():
        for method in methods:
            status = api.request(method, re.sub(r"{\w+}", "1", path), headers=bearer("wrong")).status_code
            assert status == (200 if path in PROBES else 401), (method, path)

    api.headers.update(bearer(trainer))
    api.upload(DATA / "iris.csv")
    api.train(dataset="iris")
    assert_refused(api.delete("/models/iris"), 403, 'scope "admin"')
    api.headers.update(bearer(caller))
    assert api.predict("iris", [SETOSA])["predictions"] == ["setosa"]
    for reply in (api.get("/datasets/iris"), api.get("/models/iris/artifact"), api.post("/train", json={})):
        assert_refused(reply, 403, 'scope "train"')
    assert api.post("/console/key").status_code == 204
    del api.headers["Authorization"]
    assert api.get("/docs").status_code == 200
    assert api.get("/models", headers={"Origin": "https://other.example"}).status_code == 403
    assert api.delete("/models/iris", headers=bearer(admin)).status_code == 204

    keys(service, "revoke", "predict")
    eventually(lambda: api.get("/models").status_code == 401)
    listed = keys(service, "list")
    assert re.search(r"predict +revoked", listed)
    assert all(key not in listed + service.log.read_text() for key in (admin, trainer, caller))


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"Host": "other.example"}, "Host"),
        ({"X-Forwarded-For": "203.0.113.9"}, "direct calls"),
        ({"Origin": "https://other.example"}, "another site"),
        ({"Origin": "null"}, "another site"),
        ({"Sec-Fetch-Site": "cross-site"}, "another site"),
    ],
)
def test_with_no_key_only_direct_calls_are_answered(api, headers, cause):
    assert_refused(api.get("/models", headers=headers), 403, cause)
    assert_refused(api.post("/predict", json={"model": "iris", "rows": []}, headers=headers), 403, cause)
    assert api.get("/healthz", headers=headers).status_code == 200
