"""The splitter that is chosen, and whether the figures then hold on rows that come next."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from core import CWTELM, ELM, FCWTELM
from core.encoding.encoder import Encoder
from core.errors import DataError
from core.evaluation.splitters import Forward, GroupFolds, StratifiedFolds
from core.evaluation.validation import Roles
from core.insights import overlap
from core.tables.raw import RawTable
from core.training import pipeline
from core.training.examples import examples_of
from core.training.grid import GridSearch
from tests.samples import orders, subjects, supervision_of, turning, with_text


def examples(frame, exclude=(), **roles):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    return examples_of(with_text(table, "note") if "note" in frame else table, "y", exclude, Roles(**roles))


def answers(trained, frame):
    model = trained.fitted.model
    return model.labels_and_probabilities(model.encoder.read_table(pa.Table.from_pandas(frame)))


def share_parted(found, truth):
    """Of the test rows, those whose subject is among the training rows too."""
    truth = np.asarray(truth)
    return np.mean(
        [np.isin(truth[each.test], truth[each.train]).mean() for each in found.supervision.splits(0)]
    )


@pytest.mark.parametrize(
    "naming", [lambda who: "c" + who.astype(str), lambda who: who + 5000], ids=["text", "counter"]
)
def test_a_column_that_marks_subjects_is_the_group_and_no_feature(naming):
    frame = subjects(200, 5).assign(who=lambda each: naming(each["who"]))
    found = examples(frame)

    assert (found.validation.kind, found.validation.column) == ("group", "who")
    assert "who" not in found.features.column_names
    assert share_parted(found, frame["who"]) == 0
    assert examples(frame, exclude=["who"]).validation.column == "who"
    assert examples(frame, group=False).validation.kind == "random"


def test_an_id_that_is_crossed_with_the_other_columns_stays_a_feature():
    rng = np.random.default_rng(0)
    person, item = np.divmod(np.arange(3000), 30)
    frame = pd.DataFrame({"id": [f"p{each}" for each in person], "age": rng.integers(20, 70, 100)[person]})
    frame = frame.assign(item=item.astype(str), kind=item % 3, delay=rng.normal(size=3000))
    frame["y"] = rng.normal(size=100)[person] + rng.normal(size=30)[item] + rng.logistic(size=3000) > 0

    assert examples(frame).validation.kind == "random"


@pytest.mark.parametrize(
    "frame",
    [
        orders(3000),
        pd.DataFrame(
            {
                "code": [f"k{row % 300}" for row in range(3000)],
                "x": np.sin(range(3000)),
                "y": np.arange(3000) % 2,
            }
        ),
        pd.DataFrame(grid := np.indices((6, 6, 6, 6)).reshape(4, -1).T, columns=[*"abcd"]).assign(
            y=grid[:, 0] > grid[:, 1]
        ),
        subjects(1500, 1).drop(columns="who"),
    ],
    ids=["many-valued category", "code that gives the label", "lattice", "measurements"],
)
def test_ordinary_tables_get_random_folds(frame):
    assert examples(frame).validation.kind == "random"


@pytest.mark.parametrize(("noise", "changing"), [(0.05, 0), (0.02, 2), (0, 10)])
def test_near_copies_are_kept_together_with_no_column_to_name_them(noise, changing):
    frame = subjects(300, 5, noise, changing)
    found = examples(frame.drop(columns="who"))

    assert (found.validation.kind, found.validation.column) == ("group", None)
    assert share_parted(found, frame["who"]) < 0.1


def test_copies_share_a_fold_whatever_else_is_asked_and_are_mentioned():
    frame = subjects(150, 1).drop(columns="who")
    for roles in ({}, {"group": False, "time": False}):
        found = examples(pd.concat([frame, frame]), **roles)

        assert share_parted(found, np.tile(range(150), 2)) == 0
        assert (found.validation.kind, "150 of the rows repeat" in found.validation.reason) == (
            "random",
            True,
        )


def test_rows_that_repeat_because_their_columns_have_few_values_are_no_copies():
    flags = np.random.default_rng(0).integers(0, 2, (2000, 5))
    frame = pd.DataFrame(flags, columns=[*"abcde"]).assign(y=flags.sum(axis=1) % 2)

    assert pipeline.train(FCWTELM(), examples(frame)).metrics.accuracy == 1


@pytest.mark.parametrize("dropped", [[], ["who"]], ids=["named", "unnamed"])
def test_snapshots_give_the_figures_and_the_model_of_one_row_each(dropped):
    frame, fresh = subjects(400, 5), subjects(4000, 1, seed=1)
    repeated, single = (
        pipeline.train(CWTELM(), examples(each.drop(columns=dropped)))
        for each in (frame, frame.drop_duplicates("who").drop(columns="who").assign(who=0))
    )
    true, best = (roc_auc_score(fresh["y"], answers(each, fresh)[1][:, 1]) for each in (repeated, single))
    low, high = repeated.metrics.intervals["roc_auc"]

    assert repeated.metrics.roc_auc < true + 0.05
    assert true > best - 0.025
    assert low < true < high
    # Hanley and McNeil's error for 400 subjects is 0.023, and for 2,000 rows 0.010.
    assert high - low == pytest.approx(4 * 0.023, rel=0.25)


@pytest.mark.parametrize("order", ["rising", "falling", "shuffled"])
def test_a_date_is_the_time_if_the_rows_run_by_it_or_the_rule_changes_with_it(order):
    frame = turning(2000, turn=2.0 * (order == "shuffled"))
    frame = {"rising": frame, "falling": frame[::-1], "shuffled": frame.sample(frac=1, random_state=0)}[order]

    assert (examples(frame).validation.kind, examples(frame).validation.column) == ("time", "day")
    assert examples(frame, time=False).validation.kind == "random"


def test_a_date_that_only_moves_the_odds_is_a_feature_like_any_other():
    frame = turning(3000, turn=0).sample(frac=1, random_state=0)
    frame["y"] = (
        frame["x0"] + frame["day"].rank(pct=True) * 3 + np.random.default_rng(1).logistic(size=3000) > 1.5
    )

    assert examples(frame).validation.kind == "random"


def test_the_figures_of_a_turning_rule_are_those_of_the_next_rows_and_the_model_follows_it():
    past = turning(2700, turn=2.5)[:2400]
    future = pd.concat([turning(2700, turn=2.5, seed=seed)[2400:] for seed in range(1, 9)])
    forward, random = (
        pipeline.train(FCWTELM(layer="linear"), examples(past, time=each)) for each in (None, False)
    )
    true, stale = ((answers(each, future)[0] == future["y"]).mean() for each in (forward, random))
    low, high = forward.metrics.accuracy_interval

    assert forward.metrics.accuracy == pytest.approx(true, abs=0.05)
    assert low < true < high
    assert true > stale + 0.1


def test_groups_and_time_together_test_new_subjects_later():
    frame = subjects(200, 5).assign(month=lambda each: each.groupby("who").cumcount())
    found, who, month = (
        examples(frame, group="who", time="month"),
        frame["who"].to_numpy(),
        frame["month"].to_numpy(),
    )
    splits = found.supervision.splits(0)

    assert share_parted(found, who) == 0
    assert all(month[each.train].max() < month[each.test].min() for each in splits)
    assert len(set(who[np.any([each.test for each in splits], axis=0)])) == 200


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12), st.integers(0, 9)), min_size=2, max_size=60),
    st.booleans(),
)
def test_any_split_trains_on_every_class_and_tests_no_row_twice(rows, by_time):
    labels, groups, times = np.transpose(rows)
    splitter = Forward(times.astype(float), StratifiedFolds()) if by_time else GroupFolds(groups)
    supervision = supervision_of(np.unique(labels, return_inverse=True)[1], splitter=splitter)
    try:
        splits = supervision.splits(0)
    except DataError:
        return

    assert np.sum([each.test for each in splits], axis=0).max() == 1
    assert all(
        set(labels[each.train]) == set(labels) and not (each.train & each.test).any() for each in splits
    )


def test_a_rare_class_is_measured_on_all_its_rows_and_a_model_that_ignores_it_says_so():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(12_000, 2)), columns=["a", "b"])
    frame["y"] = np.where(rng.random(12_000) < expit(frame["a"] / 2 - 4.7), "fraud", "ok")
    trained = pipeline.train(FCWTELM(layer="linear"), examples(frame))
    baseline, never = trained.evidence.warnings(trained.fitted.model, trained.metrics)

    assert trained.metrics.per_class[0].rows == (frame["y"] == "fraud").sum()
    assert trained.metrics.baseline_accuracy == pytest.approx((frame["y"] == "ok").mean())
    assert "no better than the baseline" in baseline
    assert 'never predicts the class "fraud"' in never


def test_a_class_of_one_row_is_named_and_counts_as_missed():
    trained = pipeline.train(
        FCWTELM(), examples(pd.DataFrame({"x": np.sin(range(100)), "y": ["a"] * 99 + ["b"]}))
    )

    assert (trained.metrics.balanced_accuracy, trained.metrics.macro_f1) == (0.5, 0.5)
    assert any(
        '"b" is too small' in each
        for each in trained.evidence.warnings(trained.fitted.model, trained.metrics)
    )


def test_near_copies_are_kept_together_where_only_some_subjects_repeat():
    rng = np.random.default_rng(0)
    once = subjects(1000, 1).assign(x3=lambda each: each["x3"] > 0, x4=lambda each: each["x4"] > 0)
    frame = once.loc[once.index.repeat(np.where(once.index < 150, 3, 1))].drop(columns="x5")
    frame["x0"] += 0.01 * rng.normal(size=len(frame))
    found = examples(frame.drop(columns="who"))

    assert found.validation.kind == "group"
    assert share_parted(found, frame["who"]) < 0.03


def test_a_grid_by_group_and_time_is_measured_on_most_subjects():
    frame = subjects(200, 5).assign(month=lambda each: each.groupby("who").cumcount())
    search = GridSearch(ELM(), examples(frame, group="who", time="month"), 5)
    trained = search.train([(cell := {"ridge": 1.0}, search.score(cell))], lambda *_: None)

    assert len(np.unique(trained.evidence.held_out.units)) >= 100


def test_a_class_that_no_later_row_has_counts_as_missed():
    frame = turning(300, 0).assign(y=lambda each: each["y"] * (each.index < 100))

    assert pipeline.train(ELM(), examples(frame)).metrics.balanced_accuracy <= 0.5


def test_a_category_of_many_values_shows_chance_on_random_labels():
    def auc(seed):
        rng = np.random.default_rng(seed)
        codes = [f"k{each}" for each in rng.integers(0, 700, 1000)]
        frame = pd.DataFrame({"code": codes, "x": rng.normal(size=1000), "y": rng.integers(0, 2, 1000)})
        return pipeline.train(ELM(), examples(frame)).metrics.roc_auc

    assert np.mean([auc(seed) for seed in range(6)]) < 0.512


def test_groups_too_few_to_split_twice_are_refused_before_any_fit():
    with pytest.raises(DataError, match="too few rows or groups"):
        pipeline.check([ELM()], examples(subjects(100, 1).assign(who=np.arange(100) % 2), group="who"))


def test_a_dozen_subjects_are_groups_and_so_are_many_among_changing_columns():
    few, wide = (
        subjects(12, 40).assign(who=lambda each: "s" + each["who"].astype(str)),
        subjects(200, 5, 0, 60),
    )

    assert examples(few).validation.column == "who"
    assert share_parted(examples(wide.drop(columns="who")), wide["who"]) == 0


@pytest.mark.parametrize(("copied", "is_warned"), [(0, False), (50, True)])
def test_rows_that_match_training_rows_only_by_chance_are_no_overlap(copied, is_warned):
    # One row in a hundred repeats one of the first, in training and afterwards.
    cells = np.column_stack(np.divmod(np.arange(5000), 100))
    cells[199::100] = cells[50:99]
    cells[4000 : 4000 + copied] = cells[:copied]
    training, tested = (pa.table({"a": each[:, 0], "b": each[:, 1]}) for each in (cells[:4000], cells[4000:]))
    encoder = Encoder.fit(training, supervision_of(np.arange(4000) % 2))

    seen = overlap.fingerprints(encoder, RawTable.of(training))
    assert bool(overlap.warning(seen, encoder, RawTable.of(tested))) == is_warned


@pytest.mark.parametrize("times", [1, 2])
def test_a_small_table_of_few_values_has_copies_only_if_it_was_copied(times):
    cells = np.random.default_rng(0).integers(0, 4, (130, 4))
    frame = pd.DataFrame(cells, columns=[*"abcd"]).assign(y=cells[:, 0] > 1)

    assert ("Copies" in examples(pd.concat([frame] * times)).validation.reason) == (times == 2)
