"""With a key, behind a real nginx with TLS, at a sub-path."""

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.server import Service
from tests.end_to_end.proxies import nginx
from tests.samples import DATA, SETOSA

KEY = "behind"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """Under /bare/ the proxy tells the service nothing. Under /ml/ it is set up as the manual says."""
    folder = tmp_path_factory.mktemp("proxied")
    with Service(f"sqlite:///{folder}/db", folder, api_key=KEY) as service:
        upstream = f"proxy_pass {service.serve().base_url}/;"
        locations = (
            f"location /bare/ {{ {upstream} }} "
            f"location /ml/ {{ {upstream} proxy_set_header X-Forwarded-Prefix /ml; }}"
        )
        with nginx(locations, tls=True) as address:
            yield address


def test_the_api_works_and_its_locations_can_be_followed(address):
    headers = {"Authorization": f"Bearer {KEY}"}
    with httpx.Client(
        base_url=f"{address}/ml", headers=headers, verify=False, trust_env=False, timeout=90
    ) as api:
        uploaded = api.post("/datasets?name=proxied", content=(DATA / "iris.csv").read_bytes())
        started = api.post("/train?wait=60", json={"dataset": "proxied"})

        for reply in (uploaded, started):
            assert api.get(reply.url.join(reply.headers["location"])).json() == reply.json()
        assert api.post("/predict/", json={"model": "proxied", "rows": [SETOSA]}).json()["predictions"] == [
            "setosa"
        ]


def test_the_console_and_the_openapi_page_work_with_no_word_from_the_proxy(address, page):
    expect.set_options(timeout=30_000)
    root, requested = f"{address}/bare/", []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{root}console/studies")
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_text("New study")).to_be_visible()
    page.get_by_role("link", name="Home").click()
    page.get_by_label("Drop a file here").set_input_files(DATA / "iris.csv")
    page.get_by_role("button", name="Train").click()
    page.get_by_role("link", name="Predict").click()
    page.get_by_role("button", name="Predict").click()

    expect(page.locator("output strong")).to_have_text("versicolor")
    expect(page.locator("#curl")).to_contain_text(f"curl {root}predict ")
    assert all(
        link.startswith(root) for link in page.locator("a").evaluate_all("all => all.map(a => a.href)")
    )
    assert [(cookie["path"], cookie["secure"]) for cookie in page.context.cookies()] == [("/bare/", True)]

    page.get_by_role("link", name="API", exact=True).click()
    operation = page.locator(".opblock-get", has=page.locator('[data-path="/models"]'))
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table tbody")).to_contain_text("versicolor")
    assert all(url.startswith((root, "data:", "blob:")) for url in requested)
