"""The console's journeys in Chromium: on Postgres, with two API processes and a worker, behind TLS."""

import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect
from sqlalchemy.orm import Session

from app.auth import service as keys
from app.auth.scopes import Scope
from benchmarks.server import Service, eventually
from tests.end_to_end.browsing import assert_points_at, button, confirm, field, follow, look, press, sign_in
from tests.end_to_end.processes import QUICK, transaction
from tests.end_to_end.proxies import nginx
from tests.samples import DATA, customers

KEY = "open sesame"
TOWN = "<b>お客様がお住まいの都道府県および市区町村の名称</b>"
SPENT = "amount_spent_after_discounts_and_returns_in_the_last_twelve_months"
STAYS = "<b>契約を継続しているお客様（長期割引の対象）"


@pytest.fixture(scope="module")
def deployment(postgres, tmp_path_factory):
    with Service(postgres.new_database(), tmp_path_factory.mktemp("console"), api_key=KEY) as service:
        api = service.serve("--workers", "2", "--job-slots", "0")
        api.headers["Authorization"] = f"Bearer {KEY}"
        service.start("worker", "--job-slots", "1")
        with nginx(f"location /ml/ {{ proxy_pass {api.base_url}/; }}", tls=True) as address:
            yield service, api, f"{address}/ml/"


@pytest.fixture
def api(deployment):
    return deployment[1]


@pytest.fixture
def root(deployment, page):
    """The console's address, with the page signed in. No script may fail, and nothing come from elsewhere."""
    root, faults = deployment[2], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith((root, "data:")) or faults.append(request.url))
    page.goto(root)
    sign_in(page, KEY)
    yield root
    assert faults == []


def shop(count=300):
    return customers(count).rename(columns={"town": TOWN, "spent": SPENT}).replace({"y": {"stays": STAYS}})


def test_a_file_is_mended_read_again_retyped_grown_and_removed(page, root, api, tmp_path):
    file, drop = tmp_path / "prices.csv", page.get_by_label("Drop a file here")
    rows = [f'"{row},{row:03}",{1990 + row},{"ab"[row % 2]}' for row in range(1, 41)]
    file.write_text("\n".join(["price,year,y", "", *rows]))
    drop.set_input_files(file)
    assert_points_at(field(page, "Decimal mark"), re.compile("Line 3.*Set “Decimal mark” to point or comma"))
    look(page, "refused")
    file.write_text("\n".join(["price,year,y", *rows, '"6207955,5",1990,a']))
    button(page, "Upload").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since you chose it")
    field(page, "Decimal mark").select_option("comma")
    drop.set_input_files(file)
    expect(page.get_by_text("1.001 to 6207955.5")).to_contain_text("decimal comma")
    expect(page.get_by_text("1990 to 2030")).to_be_visible()

    page.go_back()
    (plain := tmp_path / "plain.csv").write_text(
        "size,zip,y\n3.093,10,a\n4.250,20,b\n5.125,10,a\n6.500,20,b\n"
    )
    drop.set_input_files(plain)
    expect(page.get_by_text("3.093 to 6.5")).to_be_visible()
    page.get_by_label("Type of zip").select_option("category")
    button(page, "Train").click()
    expect(page.get_by_role("alert")).to_contain_text("Save the columns first")
    page.get_by_label("Use size").uncheck()
    press(page, "Save the columns")
    expect(page.get_by_label("Use size")).not_to_be_checked()
    field(page, "Decimal mark").select_option("comma")
    press(page, "Read it again")
    expect(page.get_by_text("3093 to 6500")).to_be_visible()
    expect(page.get_by_label("Type of zip")).to_have_value("category")

    with page.expect_navigation():
        page.get_by_label("Drop the rows to append").set_input_files(plain)
        button(page, "Append").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert pd.read_csv(download.value.path())["size"].tolist() == [
        3093,
        4250,
        5125,
        6500,
        3.093,
        4.25,
        5.125,
        6.5,
    ]
    confirm(page, "Remove", "other uploads and revisions of this name stay")
    assert api.get("/datasets/plain").json()["rows"] == 4
    assert {each["name"] for each in api.get("/datasets").json()["items"]} >= {"prices", "plain"}
    expect(page.get_by_text("appended")).to_have_count(0)
    look(page, "datasets")


def test_a_leak_is_seen_before_training_and_the_mended_version_is_promoted(page, root, api):
    name, frame = "顧客の解約予測データ_二〇二六年度_第三四半期_東日本エリア_最終版", shop()
    frame = frame.rename(columns={"y": "status"}).assign(refund=lambda each: each["status"].str.len())
    api.upload(frame.to_csv(index=False), name=name)
    page.goto(f"{root}console/datasets/{name}")
    field(page, "Column to predict").select_option(SPENT)
    button(page, "Train").click()
    assert_points_at(field(page, "Column to predict"), "continuous")
    field(page, "Column to predict").select_option("status")
    expect(page.locator("#plan")).to_contain_text(
        re.compile('"refund" all but gives.*Validation.*random', re.S)
    )
    field(page, "Algorithm").select_option("lstelm")
    look(page, "dataset")
    button(page, "Train").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("version 1 live")
    look(page, "overview")

    follow(page, "Train again")
    page.get_by_label("Use refund").uncheck()
    page.reload()
    expect(page.get_by_label("Use refund")).not_to_be_checked()
    expect(page.locator("#plan")).to_contain_text("Version 1 stays live")
    field(page, "Column to predict").select_option("member")
    expect(field(page, "Model name")).to_have_value(f"{name} member")
    field(page, "Column to predict").select_option("status")
    button(page, "Train").click()
    expect(page.get_by_text("This version is not live")).to_be_visible()
    expect(page.get_by_text("Better than the baseline")).to_be_visible()
    confirm(page, "Promote", "in place of version 1")
    assert "refund" not in [each["name"] for each in api.get(f"/models/{name}").json()["features"]]

    first = page.get_by_role("row").filter(has_text="Version 1")
    confirm(first, "Remove", "will get an error")
    expect(first).to_have_count(0)
    confirm(page, "Remove the model", "1 version")
    assert api.get(f"/models/{name}").status_code == 404
    page.goto(f"{root}console/jobs/{api.get('/jobs').json()['items'][0]['id']}")
    expect(page.get_by_text("which has since been removed")).to_be_visible()


def test_a_model_is_tried_scored_mended_compared_and_rolled_out(page, root, deployment, tmp_path):
    (service, api, _), frame = deployment, shop(500)
    frame.loc[frame[SPENT].nlargest(4).index, "y"] = "leaves"
    frame[:300].to_csv(tmp_path / "shop.csv", index=False)
    frame[300:].to_csv(tmp_path / "june.csv", index=False)
    api.upload(tmp_path / "shop.csv")
    api.train(dataset="shop", **QUICK)

    page.goto(f"{root}console/models/shop/predict")
    other = page.context.new_page()
    other.goto(f"{root}console/models/shop/threshold")
    field(other, "Class to find").select_option("leaves")
    expect(other.get_by_text("For “leaves”")).to_be_visible()
    field(other, "Decide by").select_option("a recall")
    field(other, "Of, in per cent").fill("99")
    other.get_by_label("Make it live").check()
    look(other, "threshold")
    press(other, "Save as a new version")
    decision = api.get("/models/shop").json()["decision"]
    assert (decision["class"], decision["recall"] >= 0.99) == ("leaves", True)

    page.get_by_label(SPENT).fill("lots")
    button(page, "Predict").click()
    assert_points_at(page.get_by_label(SPENT), '"lots" is not a number')
    page.get_by_label(SPENT).fill("130")
    page.get_by_label(TOWN).fill("Atlantis")
    button(page, "Predict").click()
    answer = page.locator("#answer")
    expect(answer).to_contain_text(
        re.compile(f"Prediction: {STAYS}From version 1.*unknown value.*Reasons.*points.{SPENT}")
    )
    look(page, "predict")
    page.get_by_label(SPENT).fill("-50")
    expect(answer).to_be_empty()
    for snippet, command in (("#curl", ["sh", "-c"]), ("#python", [sys.executable, "-c"])):
        code = page.locator(snippet).inner_text().replace(root[:-1], str(api.base_url))
        assert "leaves" in subprocess.check_output([*command, code], env=service.environment, text=True)

    page.get_by_label("Drop a file to score").set_input_files(tmp_path / "june.csv")
    button(page, "Score").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    scored = pd.read_csv(download.value.path())
    assert scored["id"].tolist() == frame["id"][300:].tolist()
    look(page, "scored")

    page.goto(f"{root}console/models/shop:2/suspects")
    worst = api.get("/models/shop:2/suspects").json()["items"]
    for place, choice in enumerate(("Accept", "Reject", "Drop the row")):
        page.get_by_role("group", name=f"Line {worst[place]['line']}", exact=True).get_by_label(
            choice
        ).check()
    with page.expect_response(re.compile("limit=100")):
        field(page, "Rows to show").select_option("100")
    expect(page.get_by_text("1 accepted, 1 rejected, 1 to drop")).to_be_visible()
    look(page, "suspects")
    press(page, "Save, and go on to train")
    assert api.get("/datasets/shop").json()["lineage"][-1]["summary"] == "Relabelled 1 row. Dropped 1 row."
    expect(page.get_by_label("Parameters, one to a line")).to_have_value("layer = linear")
    expect(page.get_by_label("Decide as version 2 does. It predicts “leaves”")).to_be_checked()
    button(page, "Train").click()
    expect(page.get_by_text("against the labels as they were uploaded")).to_be_visible()
    assert api.get("/models/shop:3").json()["decision"]["threshold"] == pytest.approx(decision["threshold"])

    follow(page, "Versions")
    page.get_by_label("Drop a labelled file").set_input_files(tmp_path / "june.csv")
    button(page, "Compare").click()
    expect(page.get_by_role("heading", name="shop:3 against shop:2")).to_be_visible()
    look(page, "comparison")
    page.go_back()
    field(page, "Share of requests").fill("25")
    press(page, "Start the canary")
    assert api.get("/models/shop/aliases").json()["items"][0]["canary"] == {"version": 3, "share": 0.25}
    page.get_by_text("Point an alias at a version").click()
    for alias, words in (("live", "press Promote"), ("a/b", "cannot be a name")):
        field(page, "Alias").fill(alias)
        button(page, "Set the alias").click()
        assert_points_at(field(page, "Alias"), words)
    look(page, "versions")
    other.goto(f"{root}console/models/shop/versions")
    confirm(other.get_by_role("row").filter(has_text="Version 1"), "Roll back", "The canary ends")
    button(page, "Change the canary").click()
    expect(page.get_by_role("alert").first).to_contain_text("Version 1 has gone live")

    later = frame[300:]
    rows = json.loads(later.drop(columns=["id", "y"]).to_json(orient="records", date_format="iso"))
    right = later["y"] == api.predict("shop:1", rows, ids=list(later["id"]))["predictions"]
    page.goto(f"{root}console/models/shop/live")
    field(page, "Outcomes").fill(
        later[["id", "y"]].to_csv(sep="\t", index=False, header=False) + "none, leaves"
    )
    button(page, "Record").click()
    expect(page.get_by_role("status")).to_contain_text(re.compile("200 matched.*1 had an unknown id"))
    expect(page.locator("#performance td.strong")).to_have_text(f"{right.mean():.1%}")
    look(page, "live")


def test_a_study_takes_any_dataset_and_a_failed_job_is_found_later(page, root, api):
    api.upload(
        pd.read_csv(DATA / "iris.csv").rename(columns={"class": "species"}).to_csv(index=False),
        name="flowers",
    )
    api.post(
        "/train",
        json={
            "dataset": "flowers",
            "target": "species",
            "algorithm": "l1telm",
            "params": {"max_iter": 1, "tol": 1e-12},
        },
    )
    follow(page, "Studies")
    page.get_by_role("checkbox", name="flowers").check()
    for algorithm in ("cwtelm", "fcwtelm"):
        page.get_by_role("checkbox", name=algorithm, exact=True).uncheck()
    field(page, "Folds").fill("2")
    page.get_by_text("Advanced options").click()
    field(page, "Its values").fill("linear, rbf")
    weight = api.get("/datasets/flowers").json()["columns"][0]["name"]
    field(page, "Row weights").fill(weight)
    expect(page.locator("datalist option").first).to_have_attribute("value", weight)
    for control, wrong, words, mend in (
        (field(page, "Levels"), "0,1", "0.1 for one number", lambda each: each.fill("0, 2")),
        (field(page, "Parameter to sweep"), None, "Choose the", lambda each: each.select_option("layer")),
        (
            page.get_by_label("Column to predict in flowers"),
            None,
            "each ticked",
            lambda each: each.select_option("species"),
        ),
        (field(page, "Levels"), None, '“Levels” cannot be "2"', lambda each: each.fill("0.1")),
    ):
        if wrong:
            control.fill(wrong)
        button(page, "Start the study").click()
        assert_points_at(control, words)
        mend(control)
    look(page, "studies")
    button(page, "Start the study").click()
    expect(page.locator(".verdict")).to_have_text(re.compile(r"A tie|elm layer=\w+ comes first"))
    expect(page.get_by_role("row", name="Mean")).to_be_visible()
    expect(page.get_by_text(f"Each row counts by its “{weight}”")).to_be_visible()
    look(page, "study")

    follow(page, "Jobs")
    follow(page, "Failed")
    failed = page.get_by_role("row").filter(has_text="flowers")
    expect(failed).to_contain_text("did not converge")
    look(page, "jobs")
    confirm(failed, "Remove", "stays")
    expect(failed).to_have_count(0)


def test_a_key_shows_only_what_it_allows_and_can_be_changed(page, root, deployment):
    service, api, _ = deployment
    api.upload(DATA / "iris.csv")
    for _ in range(2):
        api.train(dataset="iris", **QUICK)
    with transaction(service) as connection, Session(connection) as db, db.begin():
        trainer, caller = (keys.create(db, scope.name, scope) for scope in (Scope.train, Scope.predict))

    page.goto(f"{root}console/models/iris:2")
    press(page, "Sign out")
    assert page.context.cookies() == []
    page.goto(f"{root}console/models/iris:2")
    page.get_by_label("API key").fill(f"“{caller}”")
    button(page, "Continue").click()
    assert_points_at(page.get_by_label("API key"), "wrong or has been revoked")
    look(page, "key")
    sign_in(page, caller)
    expect(page.get_by_role("navigation", name="This version").get_by_role("link")).to_have_text(
        ["Overview", "Predict", "Versions", "Live"]
    )
    expect(page.get_by_role("link", name=re.compile("Datasets|Train again|Download"))).to_have_count(0)

    follow(page, "Change key")
    sign_in(page, trainer)
    expect(page.get_by_text("Promoting takes an admin key")).to_be_visible()
    expect(button(page, "Promote")).to_have_count(0)
    with transaction(service) as connection, Session(connection) as db, db.begin():
        keys.revoke(db, "train")
    eventually(lambda: page.reload().status == 401)
    expect(page.get_by_text("has been revoked or replaced")).to_be_visible()
    sign_in(page, KEY)
    expect(button(page, "Promote")).to_be_visible()
