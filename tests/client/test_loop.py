"""The calls and the commands that come after a first model. docs/workflow.md has its own test."""

import asyncio
import io
import json
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.end_to_end.processes import QUICK
from twinserve_client import ApiError, AsyncClient, Client
from twinserve_client.calls import Calls
from twinserve_client.cli import cli


def shoppers(rows, seed):
    """Those who spend over 5 are of the class 1."""
    rng = np.random.default_rng(seed)
    spent = rng.uniform(0, 10, rows).round(2)
    columns = {
        "spent": spent,
        "plan": rng.choice(["a", "b"], rows),
        "shop": rng.choice(list("stuvwxyz"), rows),
    }
    return pd.DataFrame({"id": np.arange(rows) + 10_000 * seed, **columns, "y": (spent > 5).astype(int)})


@pytest.fixture
def twinctl(api, tmp_path, monkeypatch):
    """Runs a line, which must end as expected."""
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        result = CliRunner().invoke(cli, [*line.split(), "--url", str(api.base_url)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in line and not code else result.output

    return run


@pytest.fixture
def client(api):
    with Client(str(api.base_url)) as client:
        yield client


@pytest.fixture
def signs(client, request):
    """The name of a model of its own, whose classes a spreadsheet would take for formulas."""
    frame, name = shoppers(60, 0), request.node.name
    client.train(client.upload(frame.assign(y=frame["y"].map({0: "-", 1: "+"})), name=name), **QUICK)
    return name


def test_both_clients_have_every_call():
    calls = {name for name in dir(Calls) if not name.startswith("_")}

    assert calls <= set(vars(Client)) & set(vars(AsyncClient))


def test_the_loop_runs_on_data_frames_without_blocking(api):
    frame, later = shoppers(200, 0), shoppers(4100, 1)
    flipped = frame.index[(frame["spent"] - 5).abs() > 4][:3]
    noisy = frame.assign(y=frame["y"].mask(frame.index.isin(flipped), 1 - frame["y"]))

    async def run(client):
        test = await client.upload(later)
        first = await client.train(await client.upload(noisy, name="loop"), test=test, **QUICK)
        assert (first.validation.kind, first.validation.rows) == ("test", len(later))
        assert (await client.importance("loop"))[0].name == "spent"
        assert {each.row for each in (await client.suspects("loop", limit=3)).items} == set(flipped)

        mended = await client.revise("loop", labels=frame["y"][flipped], drop=np.arange(195, 200))
        assert (
            pd.read_parquet(io.BytesIO(await client.download(mended, "parquet")))
            .astype(frame.dtypes)
            .equals(frame[:195])
        )

        assert (await client.thresholds("loop", 1)).label == 1
        eager = await client.decide("loop", {"class": 1, "threshold": 0.02})
        assert (eager.version, eager.decision.threshold) == (2, pytest.approx(0.02))
        compared = await client.evaluate(["loop:1", "loop:2"], test)
        assert next(each for each in compared.differences if each.metric == "accuracy").difference < 0

        await client.promote("loop", 1, canary=2, share=1)
        assert (await client.aliases("loop"))[0].canary.version == 2
        answer = await client.predict("loop", later, ids=later["id"])
        counts = await client.outcomes("loop", [*later["id"], -1], [*later["y"], 0])
        assert (answer.version, counts.matched, counts.unknown) == (2, len(later), 1)
        accuracy = (later["y"] == answer.predictions).mean()
        assert (await client.performance("loop"))[0].metrics.accuracy == pytest.approx(accuracy)
        with pytest.raises(ApiError, match="a label for each id"):
            await client.outcomes("loop", later["id"], [])

        for rows in (frame[:1].assign(plan="new"), frame[:1].assign(plan="new").to_dict("records")):
            answer = await client.predict("loop", rows, explain=True, probabilities=True)
            (reasons,), (warning,) = answer.explanations, answer.warnings
            probability = answer.probabilities[0][answer.predictions[0]]
            assert reasons.baseline + sum(reasons.contributions.values()) == pytest.approx(probability)
            assert (warning.column, warning.rows) == ("plan", [0])

        copy = await client.import_model("loop-copy", await client.export_model("loop:2"))
        assert copy.decision == eager.decision
        await client.delete_model("loop-copy")
        found = await client.study([mended], ["elm", "lstelm"], folds=2, params=QUICK["params"])
        assert {each.contender for each in found.rankings[0].standings} == {"elm", "lstelm"}

    async def connected():
        async with AsyncClient(str(api.base_url)) as client:
            await run(client)

    asyncio.run(connected())


def test_twinctl_passes_on_each_option(twinctl):
    frame, quick = shoppers(120, 0), "--algorithm lstelm --param layer=linear"
    frame.to_csv("shoppers.csv", index=False)
    shoppers(60, 1).assign(plan="new").to_csv("later.csv", index=False, sep=";", decimal=",")

    parent = twinctl("upload shoppers.csv --type plan=text --json")
    revision = twinctl(
        "revise shoppers --label 0=1 --label 1= --drop 2 --append later.csv --type plan=category --json"
    )
    twinctl("download shoppers -o mended.parquet")
    mended = pd.read_parquet("mended.parquet")
    assert (revision["parent"], len(mended), mended["y"][:2].fillna(-1).tolist()) == (
        parent["id"],
        179,
        [1, -1],
    )

    grouped = twinctl(f"train shoppers.csv {quick} --group shop --time false --cost 1=4 --json")
    assert grouped["validation"]["column"] == "shop"
    assert grouped["decision"]["threshold"] == pytest.approx(
        {0: 4 / 5, 1: 1 / 5}[grouped["decision"]["class"]]
    )
    assert "Validation: test" in twinctl(
        f"train shoppers {quick} --test later.csv --weight spent --group false"
    )
    assert twinctl("decide shoppers:1 --class 1 --threshold 0.3 --promote --json")["live"]
    assert {each["label"] for each in twinctl("suspects shoppers --class 0 --json")["items"]} == {0}
    assert "Columns" in twinctl("suspects shoppers --outliers")

    assert 'Unknown value in the column "plan", first in row 0. Rows: 60.' in twinctl(
        "predict shoppers later.csv"
    )
    assert len(twinctl("predict shoppers later.csv --ids id --explain --json")["explanations"]) == 60
    assert twinctl("outcomes shoppers later.csv --ids id --json")["matched"] == 60
    assert twinctl("performance shoppers --json")[0]["rows"] == 60

    twinctl("export shoppers -o model.onnx")
    assert [each.name for each in onnxruntime.InferenceSession("model.onnx").get_inputs()] == [
        "spent",
        "plan",
    ]
    twinctl("export shoppers -o model.safetensors")
    assert twinctl("import shoppers-copy model.safetensors --json")["version"] == 1
    assert "0.200" in twinctl(f"study shoppers {quick} --level 0 --level 0.2 --folds 2 --target y")

    assert "No such file" in twinctl("train absent/file.csv", code=1)
    assert "no column" in twinctl("outcomes shoppers later.csv --ids key", code=2)


def test_ids_and_labels_with_gaps_are_refused_in_plain_words(client, signs):
    ids = pd.Series([17, None])
    with pytest.raises(ApiError, match=r'^"ids\.1": An id is a whole number'):
        client.predict(signs, shoppers(2, 1), ids=ids)
    with pytest.raises(ApiError, match=r'^"labels\.1": .* Leave out ids whose outcome is not known'):
        client.outcomes(signs, [17, 18], ["+", None])

    client.predict(signs, shoppers(1, 1), ids=ids[:1])
    assert client.outcomes(signs, ["17"], ["+"]).matched == 1


def test_a_bare_id_is_one_id(client, signs):
    with pytest.raises(ApiError, match="3 rows and 1 ids"):
        client.predict(signs, shoppers(3, 1), ids="abc")

    client.predict(signs, shoppers(1, 1).iloc[0], ids="order-17")
    assert client.outcomes(signs, "order-17", "+").matched == 1


def test_outcomes_go_in_parts_that_fit_and_a_refusal_says_what_was_kept(client, signs):
    ids = [f"{'客' * 190}{at}" for at in range(1000)]
    assert client.outcomes(signs, ids, ["+"] * 1000).unknown == 1000

    with pytest.raises(ApiError, match="outcomes were kept") as refusal:
        client.outcomes(signs, ids, ["+"] * 999 + ["maybe"])
    assert sum(map(int, re.findall(r"\d+", refusal.value.detail))) == 999


def test_a_file_with_ids_is_read_as_the_server_would_or_refused(twinctl, signs):
    twinctl(f"download {signs} -o rows.csv")
    twinctl(f"predict {signs} rows.csv --ids id --json")
    with Path("rows.csv").open("a") as file:
        file.write("99,1,a,s,?\n")
    assert twinctl(f"outcomes {signs} rows.csv --ids id --json") == {
        "matched": 60,
        "duplicate": 0,
        "unknown": 0,
    }

    assert "day_first" in twinctl(f"predict {signs} rows.csv --ids id --json --read day_first=true", code=1)
    Path("rows.csv").write_text("id,spent,plan,shop\n1,2,5,a,s\n")
    assert "Line 2 has 5 values" in twinctl(f"predict {signs} rows.csv --ids id --json", code=1)


def test_a_share_needs_a_canary_which_the_versions_then_show(twinctl, client, signs):
    client.decide(signs, {"class": "+", "threshold": 0.1})

    assert "needs a canary" in twinctl(f"promote {signs} 2 --share 0.1", code=1)
    assert client.model(signs).version == 1
    twinctl(f"promote {signs} 1 --canary 2")
    assert "Version 2 answers 10%" in twinctl(f"models {signs}")
