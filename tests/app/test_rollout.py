"""Canaries, predictions kept by id, their outcomes and the live metrics."""

import asyncio
import time
from datetime import UTC, datetime

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, log_loss
from sqlalchemy import create_engine, func, select

from app.errors import BusyError
from app.monitoring import metrics
from app.outcomes import store
from app.outcomes.log import PredictionLog
from app.outcomes.tables import OutcomeRecord, PredictionRecord
from app.registry.served import ModelCache
from app.runtime.lanes import UNANSWERED
from app.runtime.transactions import Transactions
from app.settings import Settings
from app.storage.database import Table, connect, open_sessions
from tests.app.replies import assert_refused, sample
from tests.samples import SETOSA


def with_versions(api, name, count=2):
    stored = api.get("/models/iris/artifact").content
    for _ in range(count):
        api.post(f"/models/{name}/artifact", content=stored).raise_for_status()


def put_canary(api, name, share, version=2):
    return api.put(
        f"/models/{name}/aliases/live", json={"version": 1, "canary": {"version": version, "share": share}}
    )


def tell(api, name, ids, labels):
    return api.post(f"/models/{name}/outcomes", json={"ids": ids, "labels": labels})


def sessions_of(api):
    return open_sessions(connect(Settings(database_url=api.database_url)))


def test_a_canary_takes_its_share_and_an_id_stays_on_its_side_in_every_process(api):
    def sides():
        return [api.predict("tried", [SETOSA], ids=[f"c{each}"])["version"] for each in range(200)]

    async def sides_here():
        database = Transactions(sessions_of(api), threads=1)
        cache = ModelCache(database, database, 2**30)
        return [(await cache.get("tried", f"c{each}", may_be_canary=True)).version for each in range(200)]

    with_versions(api, "tried")
    put_canary(api, "tried", 0.25)
    by_id, by_chance = sides(), [api.predict("tried", [SETOSA])["version"] for _ in range(200)]

    assert [by_id.count(2), by_chance.count(2)] == pytest.approx([50, 50], abs=30)
    assert asyncio.run(sides_here()) == by_id
    assert sample(api, "twinserve_predictions_total", model="tried", version="2") == (
        by_id + by_chance
    ).count(2)
    put_canary(api, "tried", 0.5)
    assert all(now >= before for now, before in zip(sides(), by_id, strict=True))


def test_a_canary_is_shown_and_protected_until_it_ends(api):
    with_versions(api, "guarded")
    expected = {"model": "guarded", "alias": "live", "version": 1, "canary": {"version": 2, "share": 1}}

    assert put_canary(api, "guarded", 1).json() == expected
    assert api.get("/models/guarded/aliases").json() == {"items": [expected]}
    assert [api.predict(ref, [SETOSA])["version"] for ref in ("guarded", "guarded:1")] == [2, 1]
    assert_refused(api.delete("/models/guarded:2"), 409, 'canary of "live"')
    assert_refused(put_canary(api, "guarded", 0.1, version=1), 422, "another version")
    assert_refused(put_canary(api, "guarded", 0.1, version=9), 404, "no version 9")
    assert_refused(put_canary(api, "guarded", 10), 422, "share")

    api.put("/models/guarded/aliases/live", json={"version": 1})
    assert api.predict("guarded", [SETOSA])["version"] == 1
    put_canary(api, "guarded", 1)
    api.post("/models/guarded/artifact?promote=true", content=api.get("/models/iris/artifact").content)
    assert api.get("/models/guarded/aliases").json()["items"] == [expected | {"version": 3, "canary": None}]
    put_canary(api, "guarded", 1)
    assert api.delete("/models/guarded").status_code == 204


def test_an_alias_answers_when_an_outage_keeps_its_canary_from_loading(api, tmp_path):
    async def versions():
        working = Transactions(sessions_of(api), threads=1)
        cache = ModelCache(working, working, 2**30)
        await cache.get("cut-off")
        cache._reads = Transactions(
            open_sessions(create_engine(f"sqlite:///{tmp_path}/absent/db")), threads=1
        )
        put_canary(api, "cut-off", 1)
        cache.expire()
        during = await cache.get("cut-off", may_be_canary=True)
        cache._reads = working
        cache.expire()
        return during.version, (await cache.get("cut-off", may_be_canary=True)).version

    with_versions(api, "cut-off")
    assert asyncio.run(versions()) == (1, 2)


def test_performance_is_measured_by_version_on_the_outcomes_sent(api, iris):
    with_versions(api, "live")
    rows, ids = iris[0].to_numpy().tolist(), [f"é'\"{each}" for each in range(150)]
    truth = np.random.default_rng(0).permutation(iris[1]).tolist()
    first = api.predict("live:1", rows, ids=ids, probabilities=True)
    assert "probabilities" not in api.predict("live:2", rows[:60], ids=ids[:60])
    api.predict("live:1", rows[::-1], ids=ids)

    early = tell(api, "live", [*ids[:100], ids[0], "never"], ["SETOSA"] * 102).json()
    assert early == {"matched": 100, "duplicate": 1, "unknown": 1}
    assert tell(api, "live", ids, truth).json() == {"matched": 50, "duplicate": 100, "unknown": 0}
    second, measured = api.get("/models/live/performance").json()["items"]
    assert [(each["version"], each["rows"]) for each in (measured, second)] == [(1, 150), (2, 60)]
    assert measured["day"] == datetime.now(UTC).date().isoformat()
    assert [measured["metrics"][name] for name in ("accuracy", "log_loss")] == pytest.approx(
        [accuracy_score(truth, first["predictions"]), log_loss(truth, first["probabilities"])], rel=1e-4
    )


def test_a_large_body_keeps_its_ids_and_one_class_can_be_measured(api):
    with_versions(api, "bulk", 1)
    api.predict("bulk", [SETOSA] * 15_000, ids=list(range(15_000)))

    assert tell(api, "bulk", list(map(str, range(12_000))), ["setosa"] * 12_000).json()["matched"] == 12_000
    (day,) = api.get("/models/bulk/performance").json()["items"]
    assert (day["rows"], day["metrics"]["accuracy"]) == (12_000, 1)


def test_an_outcome_waits_for_a_prediction_that_another_process_writes_late_and_old_ones_expire(api):
    with_versions(api, "slow", 1)
    now, sessions = time.time(), sessions_of(api)
    assert tell(api, "slow", ["held", "old", "later"], ["setosa"] * 3).json()["unknown"] == 3
    with sessions.begin() as db:
        times = {"held": now, "old": now - 91 * 86_400, "later": now + 3600}
        store.add_predictions(db, [("slow", id, 1, 0, "[0.8,0.1,0.1]", at) for id, at in times.items()])

    assert [each["rows"] for each in api.get("/models/slow/performance").json()["items"]] == [1]
    with sessions.begin() as db:
        store.remove_some(db, now - 90 * 86_400)
        assert set(db.scalars(select(PredictionRecord.id).filter_by(model="slow"))) == {"held", "later"}
        assert db.scalar(select(func.count()).where(OutcomeRecord.model == "slow")) == 3


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/predict", {"model": "iris", "rows": [SETOSA], "ids": []}, 422, "1 rows and 0 ids"),
        ("/predict", {"model": "iris", "rows": [SETOSA], "ids": ["a\0"]}, 422, "printable"),
        ("/predict", {"model": "iris", "rows": [SETOSA], "ids": [None]}, 422, "ids"),
        ("/predict", {"model": "iris", "rows": [[1, 2, 3, 4]] * 500, "ids": "a"}, 422, "ids"),
        ("/predict", {"model": "iris", "rows": [[]] * 100_001, "ids": [1] * 100_001}, 413, "100,000 rows"),
        ("/models/iris/outcomes", {"ids": ["a"], "labels": []}, 422, "a label for each id"),
        ("/models/iris/outcomes", {"ids": ["a"], "labels": ["setossa"]}, 422, 'Did you mean "setosa"'),
        ("/models/irsi/outcomes", {"ids": [], "labels": []}, 404, 'Did you mean "iris"'),
    ],
)
def test_bad_ids_and_outcomes_are_refused(api, path, body, status, cause):
    assert_refused(api.post(path, json=body), status, cause)


def test_a_full_log_slows_callers_but_in_an_outage_drops_rows_and_then_catches_up(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path}/db")

    def unkept():
        return next(iter(metrics.UNKEPT.collect())).samples[0].value

    async def run():
        log = PredictionLog(Transactions(open_sessions(engine), threads=1), room=1)
        log.add("m", 1, ["kept"], np.array([0]), np.array([[0.9, 0.1]]))
        with pytest.raises(BusyError):
            log.check_room()
        # With no tables yet, SQLite fails as it does in an outage.
        with pytest.raises(UNANSWERED):
            await log.flush()
        log.check_room()
        log.add("m", 1, ["dropped"], np.array([0]), np.array([[0.9, 0.1]]))
        Table.metadata.create_all(engine, [PredictionRecord.__table__])
        await log.flush()

    before = unkept()
    asyncio.run(run())
    with engine.connect() as connection:
        assert connection.scalars(select(PredictionRecord.id)).all() == ["kept"]
    assert unkept() == before + 1
