import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn import metrics as reference

from core import CWTELM, LSTELM
from core.errors import DataError, SolverError
from core.evaluation.held_out import HeldOut
from core.evaluation.metrics import measure
from core.training.examples import examples_of
from core.training.pipeline import train
from tests.samples import blobs, supervision_of, table_of


def test_metrics_are_scikit_learns():
    rng = np.random.default_rng(0)
    labels, probabilities = rng.choice(3, 200, p=[0.6, 0.3, 0.1]), rng.dirichlet(np.ones(3), 200)
    predicted = probabilities.argmax(axis=1)

    found = measure(HeldOut(labels, np.ones(200), predicted, probabilities), ["a", "b", "c"])
    assert found.accuracy == pytest.approx(reference.accuracy_score(labels, predicted))
    assert found.balanced_accuracy == pytest.approx(reference.balanced_accuracy_score(labels, predicted))
    assert found.macro_f1 == pytest.approx(reference.f1_score(labels, predicted, average="macro"))
    assert found.roc_auc == pytest.approx(reference.roc_auc_score(labels, probabilities, multi_class="ovr"))
    assert found.log_loss == pytest.approx(reference.log_loss(labels, probabilities))
    assert found.confusion_matrix == reference.confusion_matrix(labels, predicted).tolist()
    interval = binomtest((labels == predicted).sum(), 200).proportion_ci(method="wilson")
    assert found.accuracy_interval == pytest.approx(tuple(interval))
    precisions = reference.precision_score(labels, predicted, average=None)
    assert [each.precision for each in found.per_class] == pytest.approx(precisions)


def test_metrics_show_chance_on_random_labels_that_the_model_has_memorised():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(400, 10)), rng.permutation(400) % 2
    memoriser = LSTELM(layer="rbf", nodes=400, gamma=1, ridge=1e-3, rule="nearest")

    assert memoriser.fit(rows, labels).score(rows, labels) == 1
    for estimator in (memoriser, CWTELM()):
        found = train(estimator, examples_of(table_of(rows, labels), "y")).metrics
        assert found.accuracy_interval[0] < 0.5 < found.accuracy_interval[1]
        assert found.log_loss == pytest.approx(np.log(2), abs=0.03)


def test_probabilities_are_near_the_true_ones():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(12_000, 3))
    truth = expit(2 * rows[:, 0] - rows[:, 1] - 2)

    fitted = CWTELM().fit(rows, rng.random(len(rows)) < truth)
    assert np.abs(fitted.predict_proba(rows)[:, 1] - truth).mean() < 0.03


def test_folds_hold_each_row_once_and_leave_every_class_in_training():
    labels = np.repeat([0, 1, 2, 3], [50, 11, 2, 1])
    splits = supervision_of(labels).splits(seed=0)

    np.testing.assert_array_equal(np.sum([split.test for split in splits], axis=0), labels != 3)
    assert all(set(labels[split.train]) == {0, 1, 2, 3} for split in splits)
    assert not any((split.train & split.test).any() for split in splits)


def test_a_fit_that_did_not_converge_gives_no_model():
    with pytest.raises(SolverError, match="did not converge"):
        train(CWTELM(max_iter=1), examples_of(table_of(*blobs()), "y"))


def test_rows_without_a_label_are_left_out_and_counted():
    examples = examples_of(pa.table({"x": [1, 2, 3, 4, 5], "y": ["b", None, "a", "b", "a"]}), "y")

    assert (examples.classes, examples.labels.tolist(), examples.unlabelled) == (["a", "b"], [1, 0, 1, 0], 1)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * 4, 'only one class, "a"'),
        ([0.1, 0.7, 1.3, 2.9], "continuous"),
        ([each**2 // 50 for each in range(200)], "continuous"),
        (["a", "b", "c"], "too few rows in each class"),
        (pa.nulls(3, pa.int64()), "empty in every row"),
    ],
)
def test_a_target_that_holds_no_classes_is_refused(labels, message):
    with pytest.raises(DataError, match=message):
        examples_of(pa.table({"x": range(len(labels)), "y": labels}), "y")


@pytest.mark.parametrize("classes", [[0.5, 1.5], list(range(40)), [False, True]])
def test_a_few_repeated_numbers_are_classes(classes):
    labels = classes * 5

    assert examples_of(pa.table({"x": range(len(labels)), "y": labels}), "y").classes == classes


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["Yes", "Yes", "yes", "YES", "no"], ["Yes", "no"]),
        (["hid", "hId", "had", "hAd"], ["hAd", "hId", "had", "hid"]),
        (["a", "A", "Co", "CO"], ["A", "CO", "Co", "a"]),
        (["NA", "None", "?"], ["NA", "None"]),
        (["caf\u00e9", "caf\u00e9", "cafe\u0301", "tea"], ["caf\u00e9", "tea"]),
    ],
)
def test_labels_are_merged_only_where_that_is_plain(labels, classes):
    assert examples_of(pa.table({"x": range(len(labels) * 2), "y": labels * 2}), "y").classes == classes
