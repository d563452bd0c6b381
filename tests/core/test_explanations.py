import json
from dataclasses import replace
from itertools import combinations
from math import factorial

import numpy as np
import pyarrow as pa
import pytest

from core import LSTELM
from core.errors import ArtifactError
from core.insights.background import drawn_from, with_background
from core.insights.drift import Baseline
from core.insights.explanations import Explainer
from core.models import artifact
from core.training.examples import examples_of
from core.training.pipeline import fit
from tests.samples import ROOT


def explainer_of(table, **params):
    examples = examples_of(table, "class")
    model = fit(LSTELM(**{"layer": "rbf", "nodes": 60} | params), examples).model
    model = with_background(model, examples.features, examples.supervision.weights)
    return Explainer(model, Baseline.of(model.encoder, examples.features))


def numbers(columns, rows=400):
    matrix = np.random.default_rng(0).normal(size=(rows, columns))
    labels = np.digitize(matrix[:, 0] * matrix[:, 1] + matrix[:, 2], [-0.5, 0.5])
    return pa.table({f"x{at}": column for at, column in enumerate(matrix.T)} | {"class": labels})


def mixed(noise_columns):
    """Rows leave if they are angry, or if their shop and their day match."""
    rng, rows = np.random.default_rng(0), 1500
    shop, day, is_angry = rng.integers(6, size=rows), rng.integers(6, size=rows), rng.random(rows) < 0.2
    notes = [
        f"the service was {'awful' if each else 'fine'} on visit {rng.integers(999)}" for each in is_angry
    ]
    noise = {f"x{at}": pa.array(rng.random(rows), mask=rng.random(rows) < 0.1) for at in range(noise_columns)}
    planted = {"note": notes, "shop": [f"s{each}" for each in shop], "day": day}
    table = pa.table(planted | noise | {"class": is_angry | (shop == day)})
    return table.cast(table.schema.set(0, pa.field("note", pa.string(), metadata={"type": "text"})))


def by_definition(model, row, background, label):
    """Shapley's formula, with the cells swapped before the encoder sees them."""
    names = model.encoder.names

    def worth(taken):
        rows = [other | {name: row[name] for name in taken} for other in background]
        return model.labels_and_probabilities(model.encoder.read_rows(rows))[1][:, label].mean()

    worths = {frozenset(s): worth(s) for size in range(len(names) + 1) for s in combinations(names, size)}
    return [
        sum(
            factorial(len(s)) * factorial(len(names) - len(s) - 1) * (worths[s | {name}] - worths[s])
            for s in worths
            if name not in s
        )
        / factorial(len(names))
        for name in names
    ]


@pytest.fixture(scope="module")
def planted():
    table = mixed(5)
    return explainer_of(table, layer="rbf+trees"), table


@pytest.mark.parametrize(
    ("table", "tolerance"),
    [(numbers(4), 1e-12), (mixed(1), 1e-12), (numbers(8), 0.02), (mixed(5), 0.02)],
    ids=["few numbers", "few mixed", "more numbers", "more mixed"],
)
def test_contributions_are_shapley_values(table, tolerance):
    explainer, background = explainer_of(table), table.slice(100, 30).to_pylist()
    model = replace(explainer.model, background=explainer.model.encoder.read_rows(background))
    rows = table.slice(0, 2).to_pylist()

    found = replace(explainer, model=model).explain(model.encoder.read_rows(rows))

    expected = [
        by_definition(model, row, background, label) for row, label in zip(rows, found.labels, strict=True)
    ]
    np.testing.assert_allclose(found.contributions, expected, atol=tolerance)


def test_the_columns_of_a_planted_rule_get_the_credit(planted):
    explainer, table = planted
    usual = table.slice(0, 1).to_pylist()[0] | {"note": "the service was fine", "shop": "s1", "day": 2}
    rows = [usual | {"note": "the service was awful on visit 5"}, usual | {"day": 1}]
    encoder = explainer.model.encoder

    angry, matching = explainer.explain(encoder.read_rows(rows)).contributions

    assert encoder.features[0].type == "text"
    assert encoder.pairs
    assert angry[0] > 0.6
    assert matching[1:3].min() > 0.3
    assert np.abs([angry[3:], matching[3:]]).max() < 0.03


def test_they_add_up_from_the_classes_usual_share_to_the_probability(planted):
    explainer, table = planted
    codes = explainer.model.encoder.read_table(table.slice(0, 20))
    codes[0] = explainer.model.background[0]
    labels, probabilities = explainer.model.labels_and_probabilities(codes)
    share = table["class"].to_numpy().mean()

    found = explainer.explain(codes)

    np.testing.assert_array_equal(found.labels, labels)
    totals = found.baselines + found.contributions.sum(axis=1)
    np.testing.assert_allclose(totals, probabilities[np.arange(20), labels], atol=1e-12)
    np.testing.assert_allclose(found.baselines, np.where(labels, share, 1 - share), atol=0.02)


def test_a_row_is_explained_alike_alone_among_others_and_once_stored(planted):
    explainer, table = planted
    stored = artifact.dump(explainer.model)
    first, second = (replace(explainer, model=artifact.load(stored)) for _ in range(2))
    codes = explainer.model.encoder.read_table(table.slice(0, 5))

    together = first.explain(codes).contributions

    np.testing.assert_array_equal(second.explain(codes[3:4]).contributions[0], together[3])
    np.testing.assert_allclose(explainer.explain(codes).contributions, together, atol=1e-6)


def test_the_background_follows_the_weights(planted):
    explainer, table = planted
    model = with_background(explainer.model, table, np.where(table["class"], 1e6, 1.0))

    assert model.labels(model.background).mean() > 0.95


@pytest.mark.parametrize("background", [np.zeros((0, 9)), np.zeros((5, 3)), np.full((5, 9), np.inf)])
def test_an_artifact_with_a_background_that_does_not_fit_is_refused(planted, background):
    with pytest.raises(ArtifactError):
        artifact.load(artifact.dump(replace(planted[0].model, background=background)))


def test_a_wide_model_takes_a_bounded_number_of_steps():
    table = numbers(300, rows=1000)
    explainer = explainer_of(table, layer="linear")
    row = np.zeros((1, 300))
    row[0, 2] = 3

    assert explainer.steps <= 20_000
    assert explainer.explain(row).contributions.argmax() == 2


def test_rows_drawn_from_a_baseline_have_each_columns_distribution(planted):
    explainer = planted[0]

    drawn = drawn_from(explainer.baseline, explainer.model.encoder)

    for column in drawn.T[1:3]:
        np.testing.assert_allclose(np.bincount(column.astype(int)) / len(drawn), [1 / 6] * 6, atol=0.07)
    assert np.isnan(drawn[:, 3]).mean() == pytest.approx(0.1, abs=0.03)
    assert np.nanmean(drawn[:, 3]) == pytest.approx(0.5, abs=0.03)


def test_a_model_of_the_first_release_is_explained():
    release = ROOT / "tests/stored/0.1.0"
    stored, expected = (
        (release / "model.safetensors").read_bytes(),
        json.loads((release / "expected.json").read_text()),
    )
    model, baseline = artifact.load(stored), Baseline(**json.loads(artifact.card_of(stored))["baseline"])

    found = Explainer(model, baseline).explain(model.encoder.read_rows(expected["rows"]))

    probabilities = np.max(expected["answers"]["rbf"]["probabilities"], axis=1)
    np.testing.assert_allclose(found.baselines + found.contributions.sum(axis=1), probabilities, atol=1e-12)
