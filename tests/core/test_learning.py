"""What the encoder learns from the labels is useful, and never shows a row its own label."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import random_array
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from core import CWTELM
from core.encoding import additive, grams
from core.encoding.learning import fit_encode
from core.insights.drift import Baseline, Shift
from core.models import artifact
from core.training import pipeline
from core.training.examples import examples_of
from tests.samples import orders, supervision_of, with_text


def test_the_additive_model_is_ridge_regression():
    rng = np.random.default_rng(0)
    design = random_array((300, 40), density=0.1, format="csr", dtype=np.float32, rng=rng)
    targets, weights = rng.normal(size=(300, 2)), rng.integers(0, 3, (3, 300)).astype(float)

    for fit, each in zip(additive.fit_ridges(design, targets, weights), weights, strict=True):
        exact = Ridge(1, fit_intercept=False).fit(design.toarray(), targets, each).coef_.T
        assert np.linalg.norm(fit - exact) < 0.05 * np.linalg.norm(exact)


def test_a_text_has_its_words_its_pairs_and_its_runs_of_letters():
    # "to be" has 2 words, 1 pair and the whole; and " to", "to ", " to " and the same three for "be".
    values = grams.bags_of(["to be"]).data

    assert sorted(Counter(values.round(4).tolist()).values()) == [4, 6]
    assert (values**2).sum() == pytest.approx(2)


def test_a_texts_bags_depend_on_neither_its_neighbours_nor_its_case():
    texts = ["Größe passt, danke", "", "配送很快", "a\0b", "\ud800 👍"]
    together = grams.bags_of(texts).tocsr()

    for row, text in enumerate(texts):
        assert abs(together[[row]] - grams.bags_of([f" {text.upper()}! "]).tocsr()).max() < 1e-6


@pytest.mark.parametrize(
    ("words", "space"),
    [
        (["great", "awful", "box", "came", "today", "blue", "cable", "item"], " "),
        (["отлично", "ужасно", "коробка", "пришла", "сегодня", "синий", "кабель", "товар"], " "),
        (["很好", "糟糕", "盒子", "到了", "今天", "蓝色", "电缆", "商品"], ""),
    ],
    ids=["Latin", "Cyrillic", "Chinese"],
)
def test_a_word_that_decides_the_label_is_found_in_any_script(words, space):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 400)
    texts = [space.join(rng.permutation([words[label], *rng.choice(words[2:], 5)])) for label in labels]
    examples = examples_of(with_text(pa.table({"review": texts, "y": labels}), "review"), "y")

    model = pipeline.fit(CWTELM(), examples.take(np.arange(400) < 300)).model
    assert pipeline.predict(model, examples.take(np.arange(400) >= 300)).accuracy() > 0.97


def test_rates_are_shrunk_means_and_a_new_value_is_average():
    rng = np.random.default_rng(0)
    shops, true_rates = rng.integers(0, 300, 12_000), rng.beta(4, 4, 300)
    labels = (rng.random(12_000) < true_rates[shops]).astype(int)
    encoder, _ = fit_encode(pa.table({"shop": [f"s{each}" for each in shops]}), supervision_of(labels), 0)
    *_, rates, log_sizes = encoder.expand(encoder.read_rows([[f"s{each}"] for each in range(301)])).T

    # Under a Beta(4, 4) prior, the posterior mean adds 8 rows of the average mix.
    sizes = np.bincount(shops)
    np.testing.assert_allclose(
        rates[:-1], np.bincount(shops, labels - labels.mean()) / (sizes + 8), atol=0.02
    )
    np.testing.assert_allclose(np.expm1(log_sizes), [*sizes, 0])
    assert rates[-1] == 0


def test_only_a_pair_that_interacts_is_kept():
    rng = np.random.default_rng(0)
    month, day, size = (rng.integers(0, count, 6000) for count in (12, 30, 10))
    labels = (rng.random(6000) < expit(size / 3 - 1.5 + rng.normal(0, 1.5, (12, 30))[month, day])).astype(int)
    encoder, _ = fit_encode(pa.table({"size": size, "month": month, "day": day}), supervision_of(labels), 0)

    assert [{each.first.position, each.second.position} for each in encoder.pairs] == [{1, 2}]


@pytest.mark.parametrize("rows", [600, 5000], ids=["repeated fits", "the fit's own splits"])
def test_random_labels_show_chance_beside_many_categories_and_random_text(rows):
    rng = np.random.default_rng(1)
    columns = {
        f"of_{count}": [f"v{each}" for each in rng.integers(0, count, rows)] for count in (2000, 60, 25)
    }
    columns["note"] = [" ".join(f"w{each}" for each in rng.integers(0, 500, 8)) for _ in range(rows)]
    table = with_text(
        pa.table(columns | {"x": rng.normal(size=rows), "y": rng.permutation(rows) % 2}), "note"
    )

    metrics = pipeline.train(CWTELM(), examples_of(table, "y")).metrics
    # By chance, an AUC on n rows of two equal classes has a deviation of 1/√(3n).
    assert abs(metrics.roc_auc - 0.5) < 3 / (3 * metrics.rows) ** 0.5
    assert metrics.log_loss == pytest.approx(np.log(2), abs=0.03)


@pytest.fixture(scope="module")
def trained():
    examples = examples_of(with_text(pa.Table.from_pandas(orders(4000)), "note"), "y")
    return pipeline.train(CWTELM(), examples), examples


def test_the_reported_auc_holds_on_fresh_rows(trained):
    fresh = orders(8000, seed=1)
    model = trained[0].fitted.model
    probabilities = model.labels_and_probabilities(model.encoder.read_table(pa.Table.from_pandas(fresh)))[1]

    found = roc_auc_score(fresh["y"], probabilities[:, 1])
    assert found > 0.8
    assert found - 0.04 < trained[0].metrics.roc_auc < found + 0.015


def test_importance_covers_every_kind_of_column(trained):
    by_name = {each.name: each.importance for each in trained[0].importance}

    assert min(by_name[each] for each in ("shop", "note", "month", "town", "amount")) > 0.02
    assert abs(by_name["noise"]) < 0.005


def test_drift_sees_longer_texts_and_other_shops_but_not_fresh_rows(trained):
    encoder, fresh = trained[0].fitted.model.encoder, orders(3000, seed=1)
    baseline = Baseline.of(encoder, trained[1].features)

    def drifted(frame):
        counts = baseline.count(encoder, encoder.read_table(pa.Table.from_pandas(frame)))
        shifts = map(Shift.between, map(np.array, baseline.counts), counts, [len(counts)] * len(counts))
        return {name for name, each in zip(encoder.names, shifts, strict=True) if each.level != "stable"}

    assert drifted(fresh) == set()
    assert drifted(fresh.assign(note=fresh["note"] * 2, shop="new")) == {"note", "shop"}


def test_the_artifact_gives_the_same_answers_on_every_route_and_holds_no_text(trained):
    model, frame = trained[0].fitted.model, orders(300, seed=1).drop(columns="y")
    stored = artifact.dump(model)
    loaded = artifact.load(stored)

    expected = model.labels_and_probabilities(model.encoder.read_table(pa.Table.from_pandas(frame)))[1]
    alone = [
        loaded.labels_and_probabilities(loaded.encoder.read_rows([each]))[1][0]
        for each in frame.to_dict("records")
    ]
    np.testing.assert_allclose(alone, expected, atol=1e-12)
    assert b"Shop 7" in stored
    assert b"urgent" not in stored
