import asyncio
import gc
import json
import re
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import reduce
from operator import getitem

import numpy as np
import onnxruntime
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from app.registry.served import ModelCache
from app.runtime.transactions import Transactions
from app.settings import Settings
from app.storage.database import connect, open_sessions
from core.models import artifact
from tests.app.replies import assert_refused
from tests.samples import DATA, SETOSA


def served_version(api, ref):
    return api.predict(ref, [SETOSA])["version"]


def test_retraining_changes_what_is_served_only_when_asked(api):
    first, second = (api.train(dataset="iris", model="careful") for _ in range(2))
    assert [(each["version"], each["live"]) for each in (first, second)] == [(1, True), (2, False)]
    assert (served_version(api, "careful"), served_version(api, "careful:2")) == (1, 2)

    api.train(dataset="iris", model="careful", promote=True)
    assert served_version(api, "careful") == 3

    api.put("/models/careful/aliases/live", json={"version": 1})
    api.put("/models/careful/aliases/staging", json={"version": 2})
    assert (served_version(api, "careful"), served_version(api, "careful@staging")) == (1, 2)
    versions = api.get("/models/careful/versions").json()["items"]
    assert [each["aliases"] for each in versions] == [[], ["staging"], ["live"]]
    assert api.get("/models/careful").json() == first
    assert first in api.get("/models").json()["items"]


def test_a_version_in_use_cannot_be_deleted_and_its_number_is_never_used_again(api):
    for _ in range(2):
        api.train(dataset="iris", model="pruned")
    api.put("/models/pruned/aliases/staging", json={"version": 2})

    assert_refused(api.delete("/models/pruned:2"), 409, '"staging"')
    assert_refused(api.delete("/models/pruned/aliases/live"), 409, "keeps its alias")
    assert api.delete("/models/pruned/aliases/staging").status_code == 204
    assert api.delete("/models/pruned:2").status_code == 204
    assert_refused(api.put("/models/pruned/aliases/live", json={"version": 2}), 404, "no version 2")

    assert served_version(api, "pruned") == 1
    assert api.delete("/models/pruned").status_code == 204
    assert_refused(api.post("/predict", json={"model": "pruned", "rows": []}), 404, "no model")
    assert api.train(dataset="iris", model="pruned")["version"] == served_version(api, "pruned") == 3


def test_a_model_outlives_its_dataset(api):
    dataset = api.upload(DATA / "iris.csv", name="fleeting")
    api.train(dataset="fleeting")

    assert api.delete("/datasets/fleeting").status_code == 204
    assert api.get("/models/fleeting").json()["dataset"]["id"] == dataset["id"]
    assert api.predict("fleeting", [SETOSA])["predictions"] == ["setosa"]


def test_no_request_fails_while_an_alias_moves(api):
    for _ in range(2):
        api.train(dataset="iris", model="moving")
    with ThreadPoolExecutor(4) as pool:
        served = [pool.submit(served_version, api, "moving") for _ in range(400)]
        while not served[-1].done():
            for version in (2, 1):
                api.put("/models/moving/aliases/live", json={"version": version})
                assert served_version(api, "moving") == version
    assert {each.result() for each in served} == {1, 2}


def test_an_exported_version_imports_whole_and_a_damaged_one_does_not(api, iris):
    exported, rows = api.get("/models/iris:1/artifact").content, iris[0].to_numpy().tolist()
    imported, original = (
        api.post("/models/copy/artifact", content=exported).json(),
        api.get("/models/iris:1").json(),
    )

    assert all(
        imported[name] == original[name] for name in ("metrics", "params", "dataset", "libraries", "features")
    )
    assert (
        api.predict("copy", rows, probabilities=True)["probabilities"]
        == api.predict("iris:1", rows, probabilities=True)["probabilities"]
    )
    model = artifact.load(exported)
    for file, cause in (
        (exported[:-1] + b"x", "damaged"),
        (safetensors.numpy.save({"weights": np.ones(3)}), "not made by twinserve"),
        (artifact.dump(model), "does not describe"),
        (
            artifact.dump(replace(model, classes=("a", "b")), artifact.card_of(exported)),
            "do not make a model",
        ),
    ):
        assert_refused(api.post("/models/copy/artifact", files={"file": file}), 422, cause)
    assert len(api.get("/models/copy/versions").json()["items"]) == 1


def test_the_onnx_download_runs(api):
    session = onnxruntime.InferenceSession(api.get("/models/iris/onnx").content)

    assert session.run(["label"], {name: np.array([value]) for name, value in SETOSA.items()})[
        0
    ].tolist() == ["setosa"]


@given(st.text(st.sampled_from("iris:@1live0/%\\0 é"), max_size=14))
def test_any_reference_is_served_or_refused(api, ref):
    reply = api.post("/predict", json={"model": ref, "rows": []})

    assert (
        reply.status_code == 200
        if re.fullmatch("iris(:0*1|@live)?", ref)
        else reply.status_code in (404, 422)
    )


def places_in(tree, path=()):
    children = (
        tree.items() if isinstance(tree, dict) else enumerate(tree[:3]) if isinstance(tree, list) else ()
    )
    return [place for key, child in children for place in [(*path, key), *places_in(child, (*path, key))]]


@settings(max_examples=60)
@given(st.data())
def test_an_artifact_with_any_field_changed_and_a_true_checksum_is_refused_or_works(api, data):
    exported = api.get("/models/iris:1/artifact").content
    tensors, metadata = safetensors.numpy.load(exported), artifact._metadata_of(exported)
    trees = {name: json.loads(metadata[name]) for name in ("model", "card")}
    *path, last = data.draw(st.sampled_from([each for each in places_in(trees) if len(each) > 1]))
    reduce(getitem, path, trees)[last] = data.draw(
        st.sampled_from([None, -1, 1e308, 10**30, "x", [], {}, True])
    )
    metadata |= {name: json.dumps(tree) for name, tree in trees.items()}
    metadata["sha256"] = artifact._digest(metadata["model"] + metadata["card"], tensors)

    imported = api.post(
        "/models/fuzzed/artifact?promote=true", content=safetensors.numpy.save(tensors, metadata)
    )
    assert imported.status_code in (201, 422), imported.text
    if imported.is_success:
        assert api.post("/predict", json={"model": "fuzzed", "rows": [[1, 2, 3, 4]] * 60}).status_code == 200
        for path in ("/models/fuzzed/drift", "/models/fuzzed/onnx", "/models"):
            assert api.get(path).status_code == 200


@pytest.mark.parametrize(("room", "is_kept"), [(2**30, True), (1, False)])
def test_the_cache_lets_go_of_a_model_when_it_has_no_room(api, room, is_kept):
    api.train(dataset="iris", model="crowding")
    database = Transactions(open_sessions(connect(Settings(database_url=api.database_url))), threads=1)
    cache = ModelCache(database, database, room)

    first = weakref.ref(asyncio.run(cache.get("iris")))
    asyncio.run(cache.get("crowding"))
    gc.collect()
    assert (first() is not None) == is_kept
