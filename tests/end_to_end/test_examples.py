"""The examples that a newcomer meets first, run as they are written."""

import json
import os
import re
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.server import COMMAND
from tests.samples import DATA, ROOT

WORKFLOW = ROOT / "docs/workflow.md"


def test_the_readmes_curl_calls_work(fresh_api):
    calls = re.findall(r"^curl .*", (ROOT / "README.md").read_text(), re.MULTILINE)
    address = f"127.0.0.1:{fresh_api.base_url.port}"
    dataset, job, answer = (
        json.loads(subprocess.check_output(call.replace("localhost:8000", address), shell=True, cwd=ROOT))
        for call in calls
    )

    assert (dataset["rows"], job["state"], answer["predictions"]) == (150, "succeeded", ["setosa"])


def run_examples(page, api, folder):
    """What each of the page's blocks of shell and Python prints, by its code."""
    address, printed = f"127.0.0.1:{api.base_url.port}", {}
    environment = os.environ | {
        "TWINSERVE_URL": f"http://{address}",
        "PATH": f"{COMMAND.parent}:{os.environ['PATH']}",
    }
    text = page.read_text().replace("localhost:8000", address)
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        command = (
            ["sh", "-ec", code.replace("curl ", "curl --fail ")]
            if language == "sh"
            else ["python", "-c", code]
        )
        printed[code] = subprocess.check_output(command, cwd=folder, env=environment, text=True)
        assert not re.search(r'"state":"(?!succeeded)', printed[code]), code
    return printed


def test_the_manuals_examples_work(fresh_api, tmp_path):
    (tmp_path / "data").symlink_to(DATA)
    pages = [page for page in sorted((ROOT / "docs").glob("*.md")) if page != WORKFLOW]
    with_examples = {page.stem for page in pages if run_examples(page, fresh_api, tmp_path)}

    assert with_examples >= {"api", "client", "data", "getting-started", "python", "serving"}


def test_the_workflow_does_what_its_page_says(fresh_api, tmp_path):
    api = fresh_api
    printed = "".join(run_examples(WORKFLOW, api, tmp_path).values())
    june, calls = (pd.read_csv(tmp_path / name) for name in ("june.csv", "calls.csv"))
    days = api.get("/models/churn/performance").json()["items"]

    assert "Relabelled 10 rows. Appended 700 rows." in printed
    assert "churn:2 is better than churn:1 in ROC AUC" in printed
    assert (calls["prediction"][june["churn"] == "Yes"] == "Yes").mean() == pytest.approx(0.9, abs=0.08)
    assert ({each["version"] for each in days}, sum(each["rows"] for each in days)) == ({1, 3}, len(june))
    assert api.get("/models/churn").json()["version"] == 3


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
