"""Shared matrices, warm starts and fast leave-one-out give what refitting gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict

import seqsvm
from seqsvm import SVC, SVR, NuSVC, NuSVR
from seqsvm.kernels import RBF, Linear
from seqsvm.solver.computed import fit_rows_of

TIGHT = {"gamma": 0.2, "tol": 1e-8}


def problem(n, n_classes=2):
    return make_classification(n, 6, n_informative=4, n_classes=n_classes, random_state=0)


def held_out(model, X, y, splitter):
    outcomes = model.fold_runner(X, y, None).run_folds(y, list(splitter.split(X)))
    return np.concatenate([o.predictions if o.scores is None else o.scores for o in outcomes])


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (SVC(**TIGHT), 2),
        (SVC(C=0.01, **TIGHT), 2),
        (SVC(C=np.inf, **TIGHT), 2),
        (SVC(loss="squared_hinge", **TIGHT), 2),
        (SVC("linear", class_weight={0: 3}, **TIGHT), 2),
        (SVC(class_weight="balanced", **TIGHT), 2),
        (SVC(tol=1e-8), 2),
        (SVC("sigmoid", **TIGHT), 2),
        (SVC(**TIGHT), 3),
        (SVC(multiclass="ovo", **TIGHT), 3),
        (SVC(multiclass="dag", **TIGHT), 3),
        (NuSVC(**TIGHT), 2),
        (SVR(**TIGHT), 3),
        (SVR(loss="squared_epsilon_insensitive", **TIGHT), 3),
        (NuSVR(**TIGHT), 3),
    ],
    ids=repr,
)
@pytest.mark.parametrize("splitter", [LeaveOneOut(), KFold(12)], ids=["loo", "12 folds"])
def test_fast_folds_equal_refitting(model, n_classes, splitter):
    X, y = problem(48, n_classes)
    method = "decision_function" if hasattr(model, "decision_function") else "predict"
    expected = cross_val_predict(model, X, y, cv=splitter, method=method)
    assert_allclose(held_out(model, X, y, splitter), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_fast_leave_one_out_predicts_as_refitting_at_the_default_tol(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(40, 3)).round(seed % 2), rng.integers(2 + seed % 3, size=40)
    model = SVC("precomputed", 10 ** rng.uniform(-2, 2), multiclass=["ovr", "ovo"][seed % 2])
    K = rbf_kernel(X)
    found = seqsvm.evaluate(model, K, y, cv="loo").predictions["prediction"]
    assert_array_equal(found, cross_val_predict(model, K, y, cv=LeaveOneOut()))


def test_leave_one_out_refits_almost_no_fold(monkeypatch):
    X, y = problem(150)
    fits, fit_rows = [], SVC.fit_rows
    monkeypatch.setattr(SVC, "fit_rows", lambda *a, **k: fits.append(1) or fit_rows(*a, **k))
    held_out(SVC(gamma=0.2), X, y, LeaveOneOut())
    assert 1 <= len(fits) < 10


@pytest.mark.parametrize("n", [80, 700])
@pytest.mark.parametrize("kind", [SVC, SVR, NuSVR])
@pytest.mark.parametrize("earlier_C", [0.1, 1, 10])
def test_a_warm_start_reaches_the_same_machine(kind, n, earlier_C):
    X, y = problem(n)
    K, rows = rbf_kernel(X), np.arange(n)
    start = kind(C=earlier_C).fit_rows(K, y, rows[: -n // 10])
    warm, cold = (kind(tol=1e-7).fit_rows(K, y, rows[5:], start=s) for s in (start, None))
    assert_allclose(warm.decision_rows(K, rows), cold.decision_rows(K, rows), atol=1e-5)
    assert earlier_C != 1 or warm.n_iter_[0] < 1.2 * cold.n_iter_[0]


@pytest.mark.parametrize("kernel", [RBF(0.2), Linear(), RBF(0.2) + Linear()], ids=repr)
def test_rows_on_demand_serve_folds_as_a_matrix_does(kernel):
    X, y = problem(200, 3)
    train, test, K = np.arange(30, 200), np.arange(30), kernel(X)
    expected = SVC(tol=1e-8).fit_rows(K, y, train).decision_rows(K, test)
    with seqsvm.config(memory="100KB"):
        fitted = clone(kernel)
        gram = fit_rows_of(fitted, fitted.prepare(X), np.float64)
        model = SVC(tol=1e-8).fit_rows(gram, y, train)
    assert_allclose(model.decision_rows(gram, test), expected, atol=1e-5)
    bound = model.bind(fitted, fitted.prepare(X))
    assert_allclose(bound.decision_function(X[test]), expected, atol=1e-5)
