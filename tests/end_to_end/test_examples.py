"""The examples that a newcomer meets first, run as they are written."""

import json
import os
import re
import subprocess

from playwright.sync_api import expect

from benchmarks.server import COMMAND
from tests.samples import DATA, ROOT


def test_the_readmes_curl_calls_work(fresh_api):
    calls = re.findall(r"^curl .*", (ROOT / "README.md").read_text(), re.MULTILINE)
    address = f"127.0.0.1:{fresh_api.base_url.port}"
    dataset, job, answer = (
        json.loads(subprocess.check_output(call.replace("localhost:8000", address), shell=True, cwd=ROOT))
        for call in calls
    )

    assert (dataset["rows"], job["state"], answer["predictions"]) == (150, "succeeded", ["setosa"])


def test_the_manuals_examples_work(fresh_api, tmp_path):
    address = f"127.0.0.1:{fresh_api.base_url.port}"
    environment = os.environ | {
        "TWINSERVE_URL": f"http://{address}",
        "PATH": f"{COMMAND.parent}:{os.environ['PATH']}",
    }
    (tmp_path / "data").symlink_to(DATA)
    manual = "".join(page.read_text() for page in sorted((ROOT / "docs").glob("*.md"))).replace(
        "localhost:8000", address
    )
    examples = re.findall(r"^```(sh|python)\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)

    for language, code in examples:
        command = (
            ["sh", "-ec", code.replace("curl ", "curl --fail ")]
            if language == "sh"
            else ["python", "-c", code]
        )
        printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        assert not re.search(r'"state":"(?!succeeded)', printed), code
    assert {language for language, _ in examples} == {"sh", "python"}


def test_the_openapi_pages_examples_work_offline_in_a_browser(fresh_api, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(str(fresh_api.base_url.join("/docs")))

    for path, expected in (("/datasets", "sepal_length"), ("/train", "succeeded"), ("/predict", "setosa")):
        operation = page.locator(".opblock-post", has=page.locator(f'[data-path="{path}"]'))
        operation.locator(".opblock-summary-control").click()
        expect(operation.locator("textarea.body-param__text")).not_to_be_empty()
        operation.get_by_role("button", name="Execute").click()
        reply = operation.locator(".live-responses-table tbody")
        expect(reply.locator(".response-col_status")).to_contain_text("20", timeout=20_000)
        expect(reply).to_contain_text(expected)
    assert all(url.startswith((str(fresh_api.base_url), "data:", "blob:")) for url in requested)
