import os
import re
import socket
import subprocess

import httpx
import psutil
import pytest

from app.auth.peers import owner_of
from app.main import create_api
from app.settings import Settings
from benchmarks.server import COMMAND, eventually
from tests.app.replies import assert_refused
from tests.end_to_end.processes import frozen
from tests.end_to_end.proxies import nginx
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
    assert [api.head(path).status_code for path in (*PROBES, "/models")] == [200] * len(PROBES) + [401]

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


as_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can act as another user")


@pytest.mark.parametrize("version", ["1.0", pytest.param("1.1", marks=as_root)])
def test_with_no_key_a_bare_nginx_is_refused(api, version):
    with nginx(f"location / {{ proxy_pass {api.base_url}; proxy_http_version {version}; }}") as address:
        assert_refused(httpx.delete(f"{address}/models/iris", trust_env=False), 403, "With no API key")
        assert httpx.get(f"{address}/readyz", trust_env=False).status_code == 200


@as_root
def test_with_no_key_another_user_is_refused(api):
    def status(user):
        command = ["curl", "-so", os.devnull, "-w", "%{http_code}", f"{api.base_url}/models"]
        return subprocess.check_output(command, user=user, text=True)

    assert (status("nobody"), status("root")) == ("403", "200")


@as_root
def test_another_user_does_not_pass_for_root_by_hanging_up_first(api):
    """The kernel lists a closed socket as root's."""
    api.upload(DATA / "iris.csv", name="coveted")
    request = r"DELETE /datasets/coveted HTTP/1.1\r\nHost: localhost\r\nX-Request-ID: hung-up\r\n\r\n"
    with frozen([psutil.Process(api.process.pid)]):
        script = f"printf '{request}' > /dev/tcp/127.0.0.1/{api.base_url.port}"
        subprocess.run(["bash", "-c", script], user="nobody", check=True)
    eventually(lambda: "hung-up" in api.log.read_text())

    assert api.get("/datasets/coveted").status_code == 200


@pytest.mark.parametrize(("listening", "calling"), [("127.0.0.1",) * 2, ("::1",) * 2, ("::", "127.0.0.1")])
def test_the_owner_of_a_connection_is_found_in_either_family(listening, calling):
    family = socket.AF_INET6 if ":" in listening else socket.AF_INET
    try:
        listener = socket.create_server((listening, 0), family=family, dualstack_ipv6=listening == "::")
    except (OSError, ValueError):
        pytest.skip("This machine has no IPv6")
    with listener, socket.create_connection((calling, listener.getsockname()[1])) as client:
        accepted, peer = listener.accept()
        with accepted:
            ends = peer[:2], accepted.getsockname()[:2]
            assert owner_of(*ends) == os.geteuid()
            client.close()
            assert owner_of(*ends) is None


def test_a_closing_slash_is_answered_and_not_redirected(api):
    assert api.post("/predict/", json={"model": "iris", "rows": [SETOSA]}).json()["predictions"] == ["setosa"]
    assert api.get("/models/iris/").status_code == 200


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [("/ml", "/ml"), ("/a/b/", "/a/b"), ("//other.example", ""), ("/\\x", ""), ("", "")],
)
def test_location_is_under_the_proxys_prefix_and_never_on_another_site(api, prefix, expected):
    reply = api.post("/datasets", content="a,y\n1,x\n", headers={"X-Forwarded-Prefix": prefix})

    assert reply.headers["location"] == f"{expected}/datasets/{reply.json()['id']}"
