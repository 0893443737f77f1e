import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

import seqsvm
from seqsvm import LSSVC, LSSVR, SVC, SVR, KernelSearch, NuSVC, SeqsvmError, evaluate
from seqsvm.kernels import Spectrum
from seqsvm.selection.path import out_of_fold_scores

LABELS = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 4)) + 1.5 * np.eye(4)[LABELS]
FOLDS = KFold(3, shuffle=True, random_state=0)
GRID = [{"C": [10, 0.1, 1], "gamma": ["scale", 2.0]}, {"kernel": ["linear"], "C": [0.5, 2]}]


@pytest.mark.parametrize(
    ("ours", "theirs", "y", "scoring"),
    [
        (SVC(multiclass="ovo", tol=1e-7), svm.SVC(tol=1e-7), LABELS, None),
        (SVC(tol=1e-7), svm.SVC(tol=1e-7), np.where(LABELS, "a", "b"), "roc_auc"),
        (SVR(tol=1e-7), svm.SVR(tol=1e-7), np.sin(X[:, 0]), None),
    ],
)
def test_the_search_answers_as_grid_search_does(ours, theirs, y, scoring):
    found = KernelSearch(ours, GRID, cv=FOLDS, scoring=scoring).fit(X, y)
    expected = GridSearchCV(theirs, GRID, cv=FOLDS, scoring=scoring).fit(X, y)
    for key in ("split1_test_score", "mean_test_score", "std_test_score", "rank_test_score"):
        assert_allclose(found.cv_results_[key], expected.cv_results_[key], atol=1e-4)
    assert found.best_params_ == expected.best_params_
    assert found.score(X, y) == pytest.approx(expected.score(X, y), abs=1e-4)


@pytest.mark.parametrize(
    ("model", "y", "scoring"),
    [
        (SVC(tol=1e-7), LABELS, None),
        (LSSVC(), LABELS > 0, None),
        (LSSVC(), np.arange(90) == 3, None),  # one fold has a single class to train on
        (LSSVR(), np.sin(X[:, 0]), "neg_mean_absolute_error"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_search_by_leave_one_out_equals_refitting(model, y, scoring):
    grid, data = {"C": [10, 0.3], "gamma": [0.2, "scale"]}, (X[:15], y[:15])
    found = KernelSearch(model, grid, cv="loo", scoring=scoring).fit(*data).cv_results_
    expected = GridSearchCV(model, grid, cv=LeaveOneOut(), scoring=scoring).fit(*data).cv_results_
    for fold in range(15):
        key = f"split{fold}_test_score"
        assert_allclose(found[key], expected[key], atol=1e-6)


def test_leave_one_out_scores_a_regression_by_its_squared_errors():
    y, grid = np.sin(X[:20, 0]), {"C": [1000, 10, 0.01]}
    search = KernelSearch(LSSVR(gamma=0.2), grid, cv="loo").fit(X[:20], y)
    best = cross_val_predict(search.best_estimator_, X[:20], y, cv=LeaveOneOut())
    variances = [np.delete(y, i).var() for i in range(20)]
    assert search.best_score_ == pytest.approx(1 - np.mean((best - y) ** 2 / variances))


@pytest.mark.parametrize("cv", [3, "loo"])
def test_a_candidate_that_has_no_fit_ranks_last(cv, caplog):
    search = KernelSearch(NuSVC(gamma=0.2), {"nu": [0.9, 0.3]}, cv=cv).fit(X[:30], LABELS[:30] > 0)
    assert search.cv_results_["rank_test_score"].tolist() == [2, 1]
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, False]
    assert "nu=0.9 is infeasible" in caplog.text


@pytest.mark.filterwarnings("ignore")
def test_the_search_passes_scikit_learns_checks():
    check_estimator(KernelSearch(SVC(gamma=0.1, tol=1e-10), {"C": [1, 2]}, cv=2))


@pytest.mark.parametrize("offset", [0, 1e7])  # float32 would lose the second matrix in its offset
def test_a_large_precomputed_search_scores_as_separate_fits_do(offset):
    y = np.arange(600) % 2
    gram = rbf_kernel(np.random.default_rng(0).normal(size=(600, 4)) + y[:, None]) + offset
    model, grid = SVC("precomputed"), {"C": [0.1, 10]}
    found, expected = (
        kind(model, grid, cv=FOLDS).fit(gram, y) for kind in (KernelSearch, GridSearchCV)
    )
    means = [search.cv_results_["mean_test_score"] for search in (found, expected)]
    assert_allclose(*means, atol=0.002)
    assert_array_equal(found.decision_function(gram), expected.decision_function(gram))


def test_nesting_with_groups_equals_a_search_in_each_training_set():
    groups, y = np.arange(90) // 4, LABELS > 0
    search = KernelSearch(SVC(tol=1e-7), GRID, cv=GroupKFold(3))
    result = evaluate(search, X, y, GroupKFold(2), groups)
    for fold, (train, test) in enumerate(GroupKFold(2).split(X, y, groups)):
        expected = GridSearchCV(svm.SVC(tol=1e-7), GRID, cv=GroupKFold(3))
        expected.fit(X[train], y[train], groups=groups[train])
        found = result.predictions["score"].iloc[test]
        assert_allclose(found, expected.decision_function(X[test]), atol=1e-4)
        assert result.tables["chosen"]["C"][fold] == expected.best_params_["C"]


def test_one_matrix_serves_all_folds_costs_and_permutations():
    calls = []

    def counted(A, B):
        calls.append(len(A))
        return rbf_kernel(A, B)

    evaluate(KernelSearch(SVC(counted), {"C": [1, 2]}, cv=2), X, LABELS, 2, permutations=2)
    assert calls == [90]


def test_a_search_over_sequence_kernels_can_be_saved(tmp_path):
    sequences, y = ["ACAC", "CACA", "ACACAC", "AACC", "CCAA", "AAACCC"] * 2, list("xxxyyy") * 2
    search = KernelSearch(SVC(Spectrum()), {"kernel__k": [1, 2], "C": np.array([1, 10])}, cv=2)
    seqsvm.save(search.fit(iter(sequences), y), tmp_path / "model")
    loaded = seqsvm.load(tmp_path / "model")
    assert loaded.best_params_["kernel__k"] == 2
    assert loaded.predict(["CACAC", "CCCAAA"]).tolist() == ["x", "y"]


def test_the_best_machine_checks_feature_names():
    table = pd.DataFrame(X, columns=list("abcd"))
    search = KernelSearch(SVC(), {"C": [1]}).fit(table, LABELS)
    with pytest.raises(ValueError, match="feature names"):
        search.predict(table[list("dcba")])


def test_out_of_fold_scores_equal_refitting():
    gram, y, Cs = rbf_kernel(X), LABELS > 0, [10, 0.1, 1]
    found = out_of_fold_scores(SVC(tol=1e-7), gram, y, list(FOLDS.split(X)), Cs)
    for C, scores in zip(Cs, found, strict=True):
        peer = svm.SVC(kernel="precomputed", C=C, tol=1e-7)
        expected = cross_val_predict(peer, gram, y, cv=FOLDS, method="decision_function")
        assert_allclose(scores, expected, atol=1e-4)


def test_out_of_fold_scores_mark_what_a_fold_could_not_learn():
    folds = [(np.flatnonzero(LABELS > 0), np.array([0])), (np.array([0, 3]), np.array([1]))]
    (scores,) = out_of_fold_scores(SVC(), rbf_kernel(X), LABELS, folds, [1])
    assert_array_equal(np.isneginf(scores[0]), [True, False, False])
    assert np.isnan(scores[1:]).all()


def test_searches_that_cannot_be_made_are_refused():
    with pytest.raises(SeqsvmError, match="use GridSearchCV"):
        KernelSearch(svm.SVC(), GRID).fit(X, LABELS)
    with pytest.raises(SeqsvmError, match="No fold"):
        KernelSearch(SVC(), {"C": [1]}, cv=2).fit(X[:2], LABELS[:2])
    with pytest.raises(SeqsvmError, match="C must be"):
        KernelSearch(SVC(), {"C": [-1, 1]}).fit(X, LABELS)
    with pytest.raises(SeqsvmError, match="empty"):
        KernelSearch(SVC(), []).fit(X, LABELS)
    with seqsvm.config(memory="20KB"), pytest.raises(SeqsvmError, match="memory budget"):
        KernelSearch(SVC(), GRID).fit(X, LABELS)
