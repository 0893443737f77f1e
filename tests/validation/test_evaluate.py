import json
import pickle

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from seqsvm import LSSVC, SeqsvmError, evaluate
from seqsvm.validation.permutation import permute
from seqsvm.validation.runner import FoldRunner, Outcome

FOLDS = KFold(4, shuffle=True, random_state=0)


def blobs(n=60, n_classes=2, seed=0):
    y = np.minimum(np.arange(n) % (n_classes + 1), n_classes - 1)
    return np.random.default_rng(seed).normal(size=(n, 5)) + 1.5 * np.eye(5)[y], y


class Threshold(ClassifierMixin, BaseEstimator):
    """Learns nothing, so that every repeat of the folds gives the same answers."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, 1] - X[:, 0]

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


@pytest.mark.parametrize("positive", ["ill", "well"])
def test_figures_for_two_classes_equal_scikit_learns(positive):
    X, y = blobs()
    y = np.array(["ill", "well"])[y]
    result = evaluate(SVC(), X, y, FOLDS, positive=positive)
    called = cross_val_predict(SVC(), X, y, cv=FOLDS)
    scores = cross_val_predict(SVC(), X, y, cv=FOLDS, method="decision_function")
    assert_array_equal(result.predictions["prediction"], called)
    assert_allclose(result.predictions["score"], scores if positive == "well" else -scores)
    assert_array_equal(result.confusion, metrics.confusion_matrix(y, called))
    assert result.error == np.mean(called != y)
    assert result.balanced_error == pytest.approx(1 - metrics.balanced_accuracy_score(y, called))
    assert result.auc == pytest.approx(metrics.roc_auc_score(y, scores))
    assert result.sensitivity == metrics.recall_score(y, called, pos_label=positive)
    assert result.specificity == np.mean(called[y != positive] != positive)
    assert result.majority_error == pytest.approx(1 / 3)
    for fold, (_, test) in enumerate(FOLDS.split(X)):
        assert (result.predictions["fold"].iloc[test] == fold).all()


@pytest.mark.parametrize(
    ("positive", "other"),
    [
        (1, 0),
        ("AML", "ALL"),
        ("RCC", "normal"),
        ("AMP", "non_amp"),
        ("bound", "Unbound"),
        ("Relapse", "relapse-free"),
        ("nodal", "local"),
        ("normal", "control"),
    ],
)
def test_the_default_positive_class_is_no_absence(positive, other):
    X, y = blobs(12)
    assert evaluate(Threshold(), X, np.array([other, positive])[y], 2).positive == positive


def test_figures_for_many_classes_equal_scikit_learns():
    X, y = blobs(n_classes=4)
    result = evaluate(LogisticRegression(), X, y, FOLDS)
    chances = cross_val_predict(LogisticRegression(), X, y, cv=FOLDS, method="predict_proba")
    assert result.auc == pytest.approx(metrics.roc_auc_score(y, chances, multi_class="ovr"))
    assert_allclose(result.predictions["probability"], chances.max(axis=1))
    precision, recall, _, sizes = metrics.precision_recall_fscore_support(y, chances.argmax(axis=1))
    found = result.per_class[["precision", "sensitivity", "n_samples"]]
    assert_allclose(found.T, [precision, recall, sizes])


def test_scores_of_three_pairs_are_not_taken_for_those_of_three_classes():
    X, y = blobs(n_classes=3)
    assert evaluate(SVC(decision_function_shape="ovo"), X, y).auc == evaluate(SVC(), X, y).auc


def test_a_run_can_be_repeated_from_its_settings():
    X, y = blobs()
    for source in (None, np.random.RandomState(0)):
        result = evaluate(SVC(C=2), X, y, np.int64(3), random_state=source)
        settings = json.loads(result.to_json())["settings"]
        model = SVC(**settings["parameters"])
        again = evaluate(model, X, y, settings["cv"], random_state=settings["random_state"])
        assert again.predictions.equals(result.predictions)


def test_regression_figures_equal_scikit_learns():
    X, _ = blobs()
    y = X[:, 0] + X[:, 1] ** 2
    result = evaluate(Ridge(), X[:, :2], y, FOLDS)
    predicted = cross_val_predict(Ridge(), X[:, :2], y, cv=FOLDS)
    assert_allclose(result.predictions["prediction"], predicted)
    assert result.error == pytest.approx(metrics.root_mean_squared_error(y, predicted))
    assert result.r2 == pytest.approx(metrics.r2_score(y, predicted))
    assert result.metrics.estimate["spearman"] == pytest.approx(stats.spearmanr(y, predicted)[0])
    assert result.majority_error > y.std() > result.error
    assert json.loads(result.to_json())["auc"] is None


@pytest.mark.parametrize("form", [sparse.coo_array, pd.DataFrame, np.ndarray.tolist, iter])
def test_any_form_of_vectors_gives_the_same_result(form):
    X, y = blobs()
    assert evaluate(SVC(), form(X), y).auc == pytest.approx(evaluate(SVC(), X, y).auc)


def test_a_precomputed_kernel_is_cut_along_both_axes():
    X, y = blobs()
    expected = evaluate(SVC(kernel="linear"), X, y).predictions["score"]
    found = evaluate(make_pipeline(SVC(kernel="precomputed")), X @ X.T, y).predictions["score"]
    assert_allclose(found, expected, atol=1e-4)


def count_letters(records):
    return np.array([[record.seq.count(letter) for letter in "AC"] for record in records])


@pytest.mark.parametrize("form", [list, iter, lambda records: {r.id: r for r in records}])
def test_records_keep_their_ids_and_labels_are_joined_by_them(form):
    records = [SeqRecord(Seq("AC"[i % 2] * 4 + "G"), id=f"s{i}") for i in range(12)]
    y = pd.Series({record.id: record.seq[0] for record in records}).sample(frac=1, random_state=0)
    model = make_pipeline(FunctionTransformer(count_letters), SVC())
    result = evaluate(model, form(records), y, 3)
    assert result.error == 0
    assert result.predictions.index.tolist() == [record.id for record in records]


def test_ids_that_a_table_read_as_numbers_are_still_joined():
    X, y = blobs()
    numbers = np.arange(100, 160)
    result = evaluate(SVC(), pd.DataFrame(X, numbers.astype(str)), pd.Series(y, numbers)[::-1])
    assert_array_equal(result.predictions["truth"], y)


def test_labels_that_cannot_be_matched_to_ids_are_refused():
    X, y = blobs()
    with pytest.raises(SeqsvmError, match="another order"):
        evaluate(SVC(), pd.DataFrame(X), pd.Series(y)[::-1])
    names = [f"s{i}" for i in range(61)]
    with pytest.raises(SeqsvmError, match="lacks 's0'"):
        evaluate(SVC(), pd.DataFrame(X, names[:-1]), pd.Series(y, names[1:]))
    with pytest.raises(SeqsvmError, match="lacks 's0'"):
        evaluate(SVC(), pd.DataFrame(X, names[:-1]), pd.Series(y, [f"t{i}" for i in range(60)]))


def test_a_test_set_gets_wilsons_interval_and_folds_a_wider_one():
    X, y = blobs()
    result = evaluate(Threshold(), X, y, 3, test=(X, y))
    wilson = stats.binomtest(round(60 * result.error), 60).proportion_ci(method="wilson")
    assert_allclose(result.metrics.loc["error", ["low", "high"]], wilson)
    assert result.cross_validation.metrics.high["error"] > wilson.high


def test_neither_repeats_nor_copies_in_a_group_narrow_an_interval():
    X, y = blobs()
    once = evaluate(Threshold(), X, y, 3)
    rows = np.tile(np.arange(60), 4)
    for same in (
        evaluate(Threshold(), X, y, "3x5"),
        evaluate(Threshold(), X[rows], y[rows], 3, rows),
    ):
        assert_allclose(same.metrics.loc["error"], once.metrics.loc["error"], atol=0.005)
        assert_allclose(same.metrics.loc["auc"], once.metrics.loc["auc"], atol=0.03)
        assert_allclose(same.baselines["p_value"], once.baselines["p_value"])


def test_intervals_cover_the_truth_when_samples_come_in_groups():
    rng, covered = np.random.default_rng(0), []
    truth = {"error": stats.norm.cdf(-0.75), "auc": stats.norm.cdf(1.5 / np.sqrt(2))}
    for _ in range(100):
        groups = np.repeat(np.arange(30), rng.integers(1, 8, size=30))
        noise = 0.8 * rng.normal(size=30)[groups] + 0.6 * rng.normal(size=len(groups))
        X = np.column_stack([np.full(len(groups), 0.75), noise + 1.5 * (groups % 2)])
        found = evaluate(Threshold(), X, groups % 2, 2, groups).metrics
        covered.append([found.low[name] <= truth[name] <= found.high[name] for name in truth])
    assert (np.mean(covered, axis=0) >= 0.9).all()


def test_two_learners_on_noise_are_seldom_told_apart():
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    results = [evaluate(LSSVC("linear"), rng.normal(size=(100, 1)), y, 10) for _ in range(30)]
    losses = [result.predictions["error"].to_numpy() for result in results]
    p_values = [
        one.design.p_value((other - losses[i])[one.held_out.samples])
        for i, one in enumerate(results)
        for other in losses[:i]
    ]
    assert np.mean(np.less(p_values, 0.05)) <= 0.05


def test_groups_stop_a_model_from_recognising_patients():
    groups = np.arange(120) // 3
    X, y = np.random.default_rng(0).normal(size=(40, 9))[groups], groups % 2
    model = KNeighborsClassifier(1)
    assert evaluate(model, X, y).verdict.count("That beats the majority class") == 1
    for cv in (5, "balanced-loo", FOLDS):
        assert "beats" not in evaluate(model, X, y, cv, groups).verdict


def test_groups_reach_a_grid_search():
    X, y = blobs()
    search = make_pipeline(GridSearchCV(SVC(), {"C": [1, 2]}, cv=GroupKFold(2)))
    assert evaluate(search, X, y, 2, np.arange(60) // 2).error < 0.4


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_that_is_one_group_counts_as_errors(n_classes):
    X, y = blobs(n_classes=n_classes)
    result = evaluate(LogisticRegression(), X, y, 3, np.where(y == 0, -1, np.arange(60)))
    assert result.per_class["sensitivity"][0] == 0
    assert "no independent sample" in result.summary()
    assert np.isfinite(result.held_out.scores).all()
    assert_allclose(result.held_out.probabilities.sum(axis=1), 1)


def test_leave_one_out_below_chance_is_explained():
    X, y = np.zeros((10, 1)), np.arange(10) % 2
    assert "balanced-loo" in evaluate(DummyClassifier(), X, y, "loo").summary()
    assert not evaluate(DummyClassifier(), X, y, "balanced-loo").notes


def test_ids_of_several_levels_are_kept():
    X, y = blobs()
    table = pd.DataFrame(X, pd.MultiIndex.from_product([range(30), ["a", "b"]]))
    result = evaluate(SVC(), table, pd.Series(y, table.index)[::-1])
    assert_array_equal(result.predictions["truth"], y)
    assert result.to_dict()["predictions"][1]["id"] == [0, "b"]


def test_only_samples_that_were_held_out_are_counted():
    X, y = blobs()
    splitter = ShuffleSplit(3, test_size=10, random_state=0)
    tested = np.unique([test for _, test in splitter.split(X)])
    assert_array_equal(evaluate(SVC(), X, y, splitter).predictions.index, tested)


def test_an_independent_test_set():
    (X, y), (X_new, y_new) = blobs(), blobs(30, seed=1)
    y_new[0] = 7
    result = evaluate(SVC(), X, y, 3, test=(X_new, y_new), permutations=19)
    assert_array_equal(result.predictions["prediction"], SVC().fit(X, y).predict(X_new))
    assert result.classes.tolist() == [0, 1, 7]
    assert result.p_value == 0.05
    assert result.cross_validation.error == evaluate(SVC(), X, y, 3).error


def test_permutations_tell_signal_from_noise():
    X, y = blobs()
    assert evaluate(GaussianNB(), X, y, 2, permutations=19).p_value == 0.05
    assert evaluate(GaussianNB(), X[:, 2:], y, 2, permutations=19).p_value > 0.05


def test_permutations_keep_what_a_group_has_in_common():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(8), [1, 2, 3, 3, 4, 4, 4, 9])
    patients = pd.Series(permute(groups % 2, groups, rng))
    assert (patients.groupby(groups).nunique() == 1).all()
    assert (patients != groups % 2).any()
    y = rng.integers(2, size=30)
    batches = [pd.Series(one).groupby(groups).mean() for one in (y, permute(y, groups, rng))]
    assert sorted(batches[0]) == sorted(batches[1])


class OwnRunner(FoldRunner):
    notes = ("A note.",)

    def run_fold(self, y, train, test):
        outcome = super().run_fold(y, train, test)
        outcome.columns = {"row": test}
        outcome.baselines = {"oracle": Outcome(y[test])}
        return outcome

    def tables(self, truths, outcomes):
        return {"sizes": pd.DataFrame({"n": [len(truth) for truth in truths], "gap": np.nan})}


class WithRunner(Threshold):
    def fold_runner(self, X, y, groups):
        return OwnRunner(self, X, np.arange(len(y)) // 2)


def test_a_models_own_runner_adds_to_the_result():
    result = pickle.loads(pickle.dumps(evaluate(WithRunner(), *blobs(120), 3)))
    assert result.predictions["row"].tolist() == list(range(120))
    assert result.baselines["model_is"].to_dict() == {"majority class": "better", "oracle": "worse"}
    assert result.settings["n_groups"] == 60
    written = json.loads(result.to_json())
    assert written["tables"]["sizes"] == [{"n": 40, "gap": None}] * 3
    assert [row["sensitivity"] for row in written["baseline_per_class"]["oracle"]] == [1, 1]
    assert written["notes"] == ["A note."]


def test_labels_stay_text_in_a_notebook():
    X, y = blobs()
    page = evaluate(SVC(), X, np.array(["$x$", "<script>"])[y])._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0] * 60}, "only one class"),
        ({"y": [0, 1] * 10}, "one value for each sample"),
        ({"y": ["a", "b", None] * 20}, "no value for rows '2', '5'"),
        ({"y": ["a", "b", np.nan] * 20}, "no value for rows '2', '5'"),
        ({"y": ["a", 1] * 30}, "mixes kinds"),
        ({"y": np.linspace(0, 1, 60)}, "continuous"),
        ({"y": dict(enumerate([0, 1] * 30))}, "no ids"),
        ({"model": SVC}, "is a class"),
        ({"model": FunctionTransformer()}, "classifier or regressor"),
        ({"model": KMeans(4)}, "The model predicted"),
        ({"cv": [([0, 1], [60])]}, "among 60 samples"),
        ({"test": np.zeros((2, 5))}, "with its labels"),
        ({"model": Ridge(), "test": (np.zeros((1, 5)), [np.inf])}, "finite numbers in y_test"),
        ({"positive": 2}, "no class 2"),
        ({"groups": blobs()[1]}, "two independent groups"),
        ({"test": (np.zeros((2, 5)), ["0", "1"])}, "match none"),
        ({"model": SVC(kernel="precomputed")}, "must be square"),
        ({"model": Ridge(), "y": ["a", "b"] * 30}, "finite numbers"),
    ],
)
def test_bad_input_is_named(arguments, message):
    X, y = blobs()
    with pytest.raises(SeqsvmError, match=message):
        evaluate(**{"model": SVC(), "X": X, "y": y} | arguments)
