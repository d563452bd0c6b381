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
