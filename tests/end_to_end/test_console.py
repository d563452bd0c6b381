"""The whole journey in Chromium. With SCREENSHOTS set to a folder, it leaves a picture of each page there."""

import json
import os
import subprocess

from playwright.sync_api import expect

from benchmarks.server import Service
from tests.samples import DATA, customers

KEY = "open sesame"


def look(page, name):
    """Every page must fit a narrow screen."""
    for scheme, width in (("dark", 380), ("light", 1200)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{scheme}.png", full_page=True)
    assert page.locator("main b, main img").count() == 0


def test_from_a_file_to_a_prediction_a_roll_back_and_a_study(page, tmp_path):
    expect.set_options(timeout=30_000)
    frame = customers().rename(columns={"town": "<b>town</b>"}).replace({"y": {"stays": "<b>$x$"}})
    frame.to_csv(tmp_path / "shop.csv", index=False)
    (tmp_path / "bad.csv").write_text('a,y\n"1,234",x\n')
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))

    with Service(f"sqlite:///{tmp_path}/db", tmp_path, api_key=KEY) as service:
        api = service.serve()
        api.headers["Authorization"] = f"Bearer {KEY}"
        page.on(
            "request",
            lambda request: (
                request.url.startswith((str(api.base_url), "data:")) or faults.append(request.url)
            ),
        )
        page.goto(str(api.base_url))
        look(page, "key")
        for key in ("wrong", KEY):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert").or_(page.get_by_text("None yet. Upload a file"))).to_be_visible()

        expect(page.get_by_text("None yet. Upload a file")).to_be_visible()
        page.get_by_label("Drop a file").set_input_files(tmp_path / "bad.csv")
        expect(page.get_by_role("alert")).to_contain_text("decimal")
        look(page, "home")
        page.get_by_label("Drop a file").set_input_files(tmp_path / "shop.csv")
        expect(page.get_by_text("It is an identifier.", exact=True)).to_be_visible()
        look(page, "dataset")

        page.get_by_label("Column to predict").select_option("spent")
        page.get_by_role("button", name="Train").press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("continuous")
        page.get_by_label("Column to predict").select_option("y")
        page.get_by_label("Use size").press("Space")
        page.get_by_role("button", name="Train").press("Enter")
        expect(page.get_by_role("heading", level=1)).to_contain_text("version 1")
        expect(page.get_by_role("img")).to_have_count(4)
        expect(page.get_by_role("img").first).to_contain_text("<b>$x$")
        expect(page.get_by_label("size")).to_have_count(0)

        page.get_by_label("spent").fill("lots")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text('"lots" is not a number')
        page.get_by_label("spent").fill("130")
        page.keyboard.press("Enter")
        expect(page.locator("output strong")).to_have_text("<b>$x$")
        shown = subprocess.check_output(
            page.locator("#curl").inner_text(), shell=True, env=service.environment
        )
        assert json.loads(shown)["predictions"] == ["<b>$x$"]
        look(page, "model")

        api.train(dataset="shop")
        page.reload()
        for button, live in (("Promote", 2), ("Roll back", 1)):
            page.get_by_role("button", name=button).click()
            expect(page.get_by_role("button", name=button)).to_have_count(0)
            assert api.get("/models/shop").json()["version"] == live

        api.upload(DATA / "iris.csv")
        page.get_by_role("link", name="Studies").click()
        look(page, "studies")
        page.get_by_label("Folds").fill("2")
        page.get_by_role("button", name="Start the study").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(page.get_by_text("Friedman")).to_have_count(3)
        look(page, "study")

        page.goto(f"{api.base_url}/console/models/shpo")
        expect(page.get_by_text('Did you mean "shop"')).to_be_visible()
    assert faults == []
