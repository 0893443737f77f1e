"""Each formulation against scikit-learn, a general QP solver and its own optimality conditions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import svm
from sklearn.datasets import make_blobs, make_classification
from sklearn.metrics.pairwise import rbf_kernel

import seqsvm
from seqsvm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from seqsvm.core.errors import SeqsvmError

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]


def problem(name, n, seed=0):
    X, y = make_classification(n, 6, n_informative=4, weights=[0.6], flip_y=0.1, random_state=seed)
    noise = np.random.default_rng(seed).normal(size=n)
    return X, np.sin(X[:, 0]) + X[:, 1] / 2 + noise / 5 if "SVR" in name else y


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def spread(model, n):
    coefficients = np.zeros(n)
    coefficients[model.support_] = model.dual_coef_[0]
    return coefficients


@pytest.mark.parametrize("n", [60, 700], ids=["one block", "working sets"])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "precomputed"])
@pytest.mark.parametrize("name", NAMES)
def test_same_machine_as_scikit_learn(name, kernel, n):
    X, y = problem(name, n + 30)
    train, test = X[:n], X[n:]
    if kernel == "precomputed":
        train, test = rbf_kernel(train), rbf_kernel(test, train)
    settings = {"kernel": kernel, "tol": 1e-7, "coef0": 1.0, "degree": 2}
    weights = np.random.default_rng(0).uniform(0.5, 2, n)
    ours = getattr(seqsvm, name)(**settings).fit(train, y[:n], weights)
    theirs = getattr(svm, name)(**settings).fit(train, y[:n], weights)
    assert_allclose(scores(ours, test), scores(theirs, test), atol=1e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)
    if kernel != "poly":  # whose low rank leaves the coefficients open
        assert_allclose(spread(ours, n), spread(theirs, n), atol=5e-3)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_default_settings_agree_with_scikit_learn_within_tol(name, form):
    X, y = problem(name, 900)
    ours, theirs = getattr(seqsvm, name)().fit(form(X), y), getattr(svm, name)().fit(X, y)
    assert_allclose(scores(ours, form(X)), scores(theirs, X), atol=0.02)
    assert ours.gap_[0] < ours.tol


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3.0}])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_linear_attributes_are_scikit_learns(class_weight, form):
    X, y = problem("SVC", 80)
    settings = {"kernel": "linear", "class_weight": class_weight, "tol": 1e-8}
    weights = np.random.default_rng(0).uniform(0.5, 2, 80)
    ours, theirs = SVC(**settings).fit(form(X), y, weights), svm.SVC(**settings).fit(X, y, weights)
    for name in ("coef_", "support_", "n_support_", "class_weight_", "dual_coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-3, err_msg=name)
    assert ours.margin_[0] == pytest.approx(1 / np.linalg.norm(theirs.coef_), rel=1e-4)


def general_qp(Q, p, signs, upper):
    """Minimise 1/2 a'Qa + p'a with signs'a = 0 and 0 <= a <= upper."""
    found = optimize.minimize(
        lambda a: (a @ Q @ a / 2 + p @ a, Q @ a + p),
        np.zeros(len(p)),
        jac=True,
        method="SLSQP",
        bounds=[(0, upper)] * len(p),
        constraints={"type": "eq", "fun": lambda a: signs @ a, "jac": lambda a: signs},
        options={"ftol": 1e-13, "maxiter": 2000},
    )
    return found.x, found.fun


@pytest.mark.parametrize(("C", "loss"), [(2, "hinge"), (np.inf, "hinge"), (2, "squared_hinge")])
def test_classifiers_reach_the_optimum_of_a_general_solver(C, loss):
    X, y = problem("SVC", 30)
    K, signs = rbf_kernel(X, gamma=0.5), 2.0 * y - 1
    squared = loss == "squared_hinge"
    Q = np.outer(signs, signs) * K + squared * np.eye(30) / (2 * C)
    alpha, value = general_qp(Q, -np.ones(30), signs, np.inf if squared else C)
    model = SVC(C=C, loss=loss, gamma=0.5, tol=1e-9).fit(X, y)
    assert_allclose(spread(model, 30), signs * alpha, atol=1e-4)
    assert model.objective_[0] == pytest.approx(-value, rel=1e-7)
    assert model.margin_[0] == pytest.approx(((signs * alpha) @ K @ (signs * alpha)) ** -0.5, 1e-4)


@pytest.mark.parametrize("squared", [False, True])
def test_regression_reaches_the_optimum_of_a_general_solver(squared):
    X, y = problem("SVR", 20)
    K, signs = rbf_kernel(X, gamma=0.5), np.repeat([1.0, -1.0], 20)
    Q = np.block([[K, -K], [-K, K]]) + squared * np.eye(40) / (2 * 0.7)
    alpha, value = general_qp(Q, 0.2 - signs * np.tile(y, 2), signs, np.inf if squared else 0.7)
    loss = "squared_" * squared + "epsilon_insensitive"
    model = SVR(C=0.7, epsilon=0.2, loss=loss, gamma=0.5, tol=1e-9).fit(X, y)
    assert_allclose(spread(model, 20), alpha[:20] - alpha[20:], atol=1e-4)
    assert model.objective_[0] == pytest.approx(-value, rel=1e-7)


@pytest.mark.parametrize("seed", range(24))
def test_primal_and_dual_meet(seed):
    """No duality gap, at a feasible point, is the whole of the KKT conditions."""
    rng = np.random.default_rng(seed)
    n, C, power = rng.choice([5, 40, 600]), 10 ** rng.uniform(-2, 2), 1 + seed % 2
    regression, weights = seed % 4 > 1, rng.choice([0, 0.5, 1, 3], n)
    X, y = problem("SVR" if regression else "SVC", n, seed)
    weights[[y.argmin(), y.argmax()]], X[-1] = 1, X[0]
    loss = "squared_" * (power - 1) + ("epsilon_insensitive" if regression else "hinge")
    model = (SVR if regression else SVC)(rng.choice(["linear", "rbf"]), C, loss=loss, tol=1e-9)
    f, b = scores(model.fit(X, y, weights), X), spread(model, n)
    slack = np.maximum(0, np.abs(y - f) - 0.1 if regression else 1 - (2 * y - 1) * f)
    primal = b @ (f - model.intercept_) / 2 + C * weights @ slack**power
    assert model.objective_[0] == pytest.approx(primal, rel=1e-6)
    assert abs(b.sum()) < 1e-9 * (1 + np.abs(b).sum()) and not b[weights == 0].any()
    assert power == 2 or (np.abs(b) <= C * weights).all()
    assert regression or ((2 * y - 1) * b >= 0).all()


@pytest.mark.parametrize("nu", [0.25, 0.5, 0.75])
@pytest.mark.parametrize("n", [100, 600])
def test_nu_bounds_the_errors_from_above_and_the_support_from_below(nu, n):
    X, y = problem("SVC", n)
    z = problem("SVR", n)[1]
    classifier, region = NuSVC(nu=nu, tol=1e-9).fit(X, y), OneClassSVM(nu=nu, tol=1e-9).fit(X)
    regressor = NuSVR(nu=nu, tol=1e-9).fit(X, z)
    misses, b = np.abs(z - regressor.predict(X)), np.abs(spread(regressor, n))
    tube = np.median(misses[(b > 0) & (b < 1)])
    for model, errors in [
        (classifier, (2 * y - 1) * classifier.decision_function(X) < 1 - 1e-3),
        (region, region.decision_function(X) < -1e-3),
        (regressor, misses > tube + 1e-3),
    ]:
        assert errors.mean() <= nu <= len(model.support_) / n


def test_an_infeasible_nu_is_given_the_feasible_range():
    X, y = problem("SVC", 50)[0], np.arange(50) < 10
    with pytest.raises(SeqsvmError, match=r"feasible range is \(0, 0.4\]"):
        NuSVC(nu=0.41).fit(X, y)
    assert np.isfinite(NuSVC(nu=0.4).fit(X, y).decision_function(X)).all()


@pytest.mark.parametrize("n", [40, 800])
def test_the_hard_margin_separates_with_a_margin_of_one(n):
    X, y = make_blobs(n, centers=[[0, 0], [9, 0]], random_state=0)
    model = SVC("linear", C=np.inf, tol=1e-8).fit(X, y)
    assert ((2 * y - 1) * model.decision_function(X)).min() == pytest.approx(1, abs=1e-6)
    assert_allclose(model.coef_, svm.SVC(kernel="linear", C=1e6, tol=1e-8).fit(X, y).coef_, 1e-3)


@pytest.mark.parametrize("n", [4, 60, 1500])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_the_hard_margin_refuses_inseparable_classes(kernel, n):
    X, y = np.random.default_rng(n).normal(size=(n, 3)), np.arange(n) % 2
    if kernel == "rbf" or n == 4:
        X[1] = X[0]
    with pytest.raises(SeqsvmError, match="not separable"):
        SVC(kernel, C=np.inf, degree=2).fit(X, y)


def test_a_tube_that_holds_every_sample_needs_no_support_vectors():
    X, y = problem("SVR", 30)
    model = SVR(epsilon=50).fit(X, y)
    assert model.dual_coef_.shape == (1, 0)
    assert_allclose(model.predict(X), (y.min() + y.max()) / 2)


def test_one_class_scores_are_scikit_learns():
    X = problem("SVC", 80)[0]
    ours, theirs = (module.OneClassSVM(nu=0.2, tol=1e-8).fit(X[:60]) for module in (seqsvm, svm))
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=1e-5)
    assert_array_equal(ours.predict(X[60:]), theirs.predict(X[60:]))


def test_class_weights_count_as_sample_weights_but_never_make_nu_infeasible():
    X, y = problem("SVC", 200)
    by_class = NuSVC(class_weight={1: 2}, tol=1e-8).fit(X, y)
    by_sample = NuSVC(tol=1e-8).fit(X, y, 1 + y)
    assert_allclose(by_class.decision_function(X), by_sample.decision_function(X))
    assert NuSVC(class_weight={1: 1000}).fit(X, y).predict(X[y == 1]).all()


def test_samples_on_the_boundary_are_inside():
    X = problem("SVC", 50)[0]
    assert (OneClassSVM(nu=0.01, tol=1e-12).fit(X).predict(X) == 1).all()
