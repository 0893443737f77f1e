import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import feature_selection, svm
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from seqsvm import (
    LPSVC,
    LSSVC,
    LSSVR,
    RFE,
    SVC,
    SVR,
    NuSVC,
    NuSVR,
    SeqsvmError,
    VirtualSVC,
    config,
    evaluate,
    load,
    save,
)
from seqsvm.kernels import RBF, Linear


def problem(n_samples=30, n_features=80, n_classes=2):
    rng = np.random.default_rng(0)
    y = np.arange(n_samples) % n_classes
    X = rng.normal(size=(n_samples, n_features))
    X[:, :4] += y[:, None]
    return X, y


def ranking_by_definition(X, merits, target, step):
    kept, ranking = np.arange(X.shape[1]), np.ones(X.shape[1], int)
    while len(kept) > target:
        dropped = min(max(1, int(step * len(kept))), len(kept) - target)
        kept = np.sort(kept[np.argsort(merits(X[:, kept]))[dropped:]])
        ranking[np.setdiff1d(np.arange(X.shape[1]), kept)] += 1
    return ranking


@pytest.mark.parametrize("step", [0.1, 0.6])
@pytest.mark.parametrize("as_input", [np.asarray, sparse.csr_array])
def test_linear_elimination_equals_refitting_from_scratch(step, as_input):
    X, y = problem()
    weights = np.linspace(0.01, 1, len(y))
    oracle = svm.SVC(kernel="linear", tol=1e-9)
    expected = ranking_by_definition(X, lambda X: oracle.fit(X, y, weights).coef_[0] ** 2, 5, step)
    model = RFE(SVC("linear", tol=1e-9), 5, step).fit(as_input(X), y, sample_weight=weights)
    assert_array_equal(model.ranking_, expected)
    kept = X[:, expected == 1]
    assert_array_equal(model.transform(X), kept)
    expected_scores = oracle.fit(kept, y, weights).decision_function(kept)
    assert_allclose(model.decision_function(X), expected_scores, atol=1e-4)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (SVC("linear", multiclass="ovo", tol=1e-9), svm.SVC(kernel="linear", tol=1e-9)),
        (SVR("linear", tol=1e-9), svm.SVR(kernel="linear", tol=1e-9)),
        (LogisticRegression(),) * 2,
        (ExtraTreesClassifier(10, random_state=0),) * 2,
    ],
    ids=repr,
)
def test_whole_steps_match_scikit_learn(ours, theirs):
    X, y = problem(n_features=15, n_classes=3)
    expected = feature_selection.RFE(theirs, step=3).fit(X, y)
    model = RFE(ours, step=3).fit(X, y)
    assert_array_equal(model.ranking_, expected.ranking_)
    assert model.n_features_ == 7


@pytest.mark.parametrize(
    ("kernel", "name", "offset"),
    [("rbf", "rbf", 0), ("rbf", "rbf", 1e6), ("poly", "poly", 0), (1.0 * RBF(0.05), "rbf", 0)],
    ids=str,
)
def test_non_linear_elimination_follows_the_change_in_the_dual_objective(kernel, name, offset):
    X, y = problem(n_features=20)

    def merits(X):
        gamma = 1 / (X.shape[1] * X.var()) if isinstance(kernel, str) else 0.05
        machine = svm.SVC(kernel=name, gamma=gamma, coef0=1, tol=1e-9).fit(X, y)
        a, support = machine.dual_coef_[0], machine.support_vectors_
        without = (np.delete(support, f, axis=1) for f in range(X.shape[1]))
        return [-a @ pairwise_kernels(part, metric=name, gamma=gamma) @ a for part in without]

    model = RFE(SVC(kernel, coef0=1, tol=1e-9), 3, step=0.2).fit(X + offset, y)
    assert_array_equal(model.ranking_, ranking_by_definition(X, merits, 3, 0.2))


@pytest.mark.parametrize(
    "machine",
    [
        SVC("linear", tol=1e-9, class_weight="balanced"),
        SVC("linear", C=0.01, multiclass="dag", tol=1e-9),
        SVC("linear", loss="squared_hinge", tol=1e-9),
        NuSVC("linear", nu=0.55, tol=1e-9),
        SVR("linear", C=0.05, tol=1e-9),
        NuSVR("linear", tol=1e-9),
        LSSVC("linear"),
        LSSVR("linear"),
        LPSVC("linear"),
        VirtualSVC("linear", invariances=lambda X: 0.9 * X, tol=1e-9),
    ],
    ids=lambda machine: type(machine).__name__,
)
def test_every_machine_is_ranked_as_by_its_own_weights(machine):
    X, y = problem(n_features=40, n_classes=3)
    expected = ranking_by_definition(
        X, lambda X: (clone(machine).fit(X, y).coef_ ** 2).sum(0), 6, 0.3
    )
    assert_array_equal(RFE(machine, 6, 0.3).fit(X, y).ranking_, expected)


@pytest.mark.parametrize(
    ("target", "step", "counts"),
    [
        (None, 0.1, [25, 23, 21, 19, 18, 17, 16, 15, 14, 13, 12]),
        (4, 0.5, [25, 13, 7, 4]),
        (22, 0.0, [25, 24, 23, 22]),
        (3, 1.0, [25, 3]),
        (0.2, 8, [25, 17, 9, 5]),
        (99, 0.1, [25]),
    ],
)
def test_each_round_drops_a_share_of_what_remains(target, step, counts):
    ranking = RFE(SVC("linear"), target, step).fit(*problem(n_features=25)).ranking_
    assert list(np.bincount(ranking)[1:].cumsum()[::-1]) == counts


def test_a_wrapper_or_a_small_memory_budget_leaves_the_ranking_as_it_is():
    X, y = problem(n_features=12)
    machine = SVC(gamma=0.05, tol=1e-9)
    expected = RFE(machine, 3, 0.3).fit(X, y).ranking_
    for wrapped in (make_pipeline(machine), GridSearchCV(machine, {"C": [1]}, cv=2)):
        assert_array_equal(RFE(wrapped, 3, 0.3).fit(X, y).ranking_, expected)
    with config(memory="20KB"):
        assert_array_equal(RFE(machine, 3, 0.3).fit(X, y).ranking_, expected)


def test_a_large_problem_is_ranked_alike_on_any_number_of_threads():
    X, y = problem(n_samples=530, n_features=1100)
    model = RFE(SVC("linear", tol=1e-9), 200, 0.6)
    expected = ranking_by_definition(
        X, lambda X: clone(model.estimator).fit(X, y).coef_[0] ** 2, 200, 0.6
    )
    for n_jobs in (1, 3):
        with config(n_jobs=n_jobs):
            assert_array_equal(model.fit(X, y).ranking_, expected)


def test_an_rbf_machine_finds_the_two_features_of_xor():
    X = np.random.default_rng(0).normal(size=(200, 10))
    model = RFE(SVC(C=10), 2).fit(X, X[:, 3] * X[:, 7] > 0)
    assert list(model.get_support(indices=True)) == [3, 7]


def test_the_order_of_the_samples_does_not_change_the_ranking():
    X, y = problem(n_samples=40, n_features=3000)
    model = RFE(SVC("linear"), 8)
    assert_array_equal(model.fit(X, y).ranking_, model.fit(X[::-1], y[::-1]).ranking_)


def test_a_huge_feature_leaves_no_rounding_behind():
    X, y = problem()
    model = RFE(SVC(Linear(), tol=1e-9), 5, step=1)
    expected = model.fit(X, y).ranking_
    assert_array_equal(model.fit(np.c_[X, np.full(len(y), 1e4)], y).ranking_[:-1], expected)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC("linear", tol=1e-9),
        SVC("rbf", tol=1e-9),
        NuSVC(Linear() + RBF(), tol=1e-9),
        make_pipeline(StandardScaler(), LogisticRegression()),
    ],
    ids=["linear", "rbf", "sum", "pipeline"],
)
def test_validation_equals_eliminating_in_each_fold(estimator):
    X, y = problem(n_samples=14, n_features=30)
    model = RFE(estimator, 4, step=0.4)
    expected = cross_val_predict(model, X, y, cv=LeaveOneOut(), method="decision_function")
    result = evaluate(model, X, y, cv="loo")
    assert_allclose(result.predictions["score"], expected, atol=1e-6)
    curve = result.tables["curve"]
    assert list(curve["n_features"]) == [30, 18, 11, 7, 5, 4]
    assert curve["error"].iloc[-1] == result.error


def test_validation_of_a_regression_equals_eliminating_in_each_fold():
    X, _ = problem(n_samples=14, n_features=30)
    model, y = RFE(SVR("linear", tol=1e-9), 4, step=0.4), X[:, 0] - X[:, 9]
    expected = cross_val_predict(model, X, y, cv=LeaveOneOut())
    assert_allclose(evaluate(model, X, y, cv="loo").predictions["prediction"], expected, atol=1e-6)


def test_a_saved_selector_predicts_the_same(tmp_path):
    X, y = problem()
    model = RFE(SVC("linear"), 0.1).fit(X, y)
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").decision_function(X), model.decision_function(X))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RFE(svm.SVC()), "no coef_"),
        (RFE(make_pipeline(PCA(3), LogisticRegression())), "turns them into 3"),
        (RFE(SVC("precomputed")), "precomputed"),
        (RFE(SVC(), 0), "n_features_to_select"),
        (RFE(SVC(), step=1.5), "step"),
    ],
)
def test_what_cannot_be_ranked_is_refused(model, message):
    with pytest.raises(SeqsvmError, match=message):
        model.fit(*problem())


@pytest.mark.parametrize("estimator", [SVC("linear"), SVR(), Ridge()], ids=repr)
def test_rfe_is_a_scikit_learn_estimator(estimator):
    check_estimator(RFE(estimator), on_skip=None)
