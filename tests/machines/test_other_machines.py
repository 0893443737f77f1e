"""Least-squares, linear-programming and virtual-support-vector machines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog
from sklearn import svm
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel, sigmoid_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

import seqsvm
from seqsvm import LPSVC, LPSVR, LSSVC, LSSVR, ImageShifts, SeqsvmError, VirtualSVC
from seqsvm.kernels import Spectrum

RNG = np.random.default_rng(0)
LABELS = np.arange(90) % 3
X = RNG.normal(size=(90, 4)) + 1.5 * np.eye(4)[LABELS]
TARGETS = np.sin(X[:, 0]) + X[:, 1] + 5
WEIGHTS = RNG.uniform(0.5, 2, size=90)
SIGNS = np.where(LABELS == 1, 1, -1)
GRAMS = {"rbf": rbf_kernel(X), "indefinite": sigmoid_kernel(X, gamma=1, coef0=-1)}


def test_linear_least_squares_is_ridge_regression():
    ours, ridge = LSSVR("linear", C=0.2), Ridge(alpha=5)
    assert_allclose(
        ours.fit(X, TARGETS, WEIGHTS).predict(X), ridge.fit(X, TARGETS, WEIGHTS).predict(X)
    )
    ours, ridge = LSSVC("linear", C=0.2).fit(X, LABELS), RidgeClassifier(alpha=5).fit(X, LABELS)
    assert_allclose(ours.decision_function(X), ridge.decision_function(X))
    assert_allclose(ours.margin_, 1 / np.linalg.norm(ridge.coef_, axis=1))


@pytest.mark.parametrize("gram", GRAMS.values(), ids=GRAMS)
def test_least_squares_residuals_are_the_coefficients_over_c(gram):
    model = LSSVR("precomputed", C=3).fit(gram, TARGETS)
    assert_allclose(TARGETS - model.predict(gram), model.dual_coef_[0] / 3, atol=1e-8)
    assert model.dual_coef_.sum() == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize(
    ("model", "y", "method", "column"),
    [
        (LSSVR("precomputed"), TARGETS, "predict", "prediction"),
        (LSSVC("precomputed", class_weight={1: 3}), SIGNS, "decision_function", "score"),
        (LSSVC("precomputed", class_weight="balanced"), SIGNS, "decision_function", "score"),
        (LSSVC("precomputed"), LABELS, "predict", "prediction"),
        (LSSVC("precomputed", multiclass="ovo"), LABELS, "predict", "prediction"),
    ],
)
@pytest.mark.parametrize("gram", GRAMS.values(), ids=GRAMS)
def test_closed_form_leave_one_out_equals_refitting(model, y, method, column, gram):
    gram, y = gram[:30, :30], y[:30]
    refitted = cross_val_predict(model, gram, y, cv=LeaveOneOut(), method=method)
    assert_allclose(seqsvm.evaluate(model, gram, y, "loo").predictions[column], refitted)


def test_least_squares_on_several_panels_and_threads():
    samples = RNG.normal(size=(1300, 6))
    targets, fits = samples[:, 0] + RNG.normal(size=1300), []
    for n_jobs in (1, 3):
        with seqsvm.config(n_jobs=n_jobs):
            fits.append(LSSVR("linear", C=0.2).fit(samples, targets))
    assert_array_equal(fits[0].dual_coef_, fits[1].dual_coef_)
    assert_allclose(fits[0].coef_[0], Ridge(alpha=5).fit(samples, targets).coef_)

    folds = [(np.delete(np.arange(300), i), np.array([i])) for i in range(0, 300, 50)]
    data = samples[:300], targets[:300], folds
    found, expected = (seqsvm.evaluate(model, *data) for model in (fits[0], Ridge(alpha=5)))
    assert_allclose(found.predictions["prediction"], expected.predictions["prediction"])


def primal_optimum(gram, sides, floors, costs):
    """Minimise |a|_1 + costs'slack, where side (K a + b) + slack >= floor for each pair given."""
    n = len(gram)
    f = np.hstack([gram, -gram, np.ones((n, 1)), -np.ones((n, 1))])
    rows = np.vstack([np.hstack([side[:, None] * f, np.eye(n)]) for side in sides])
    return linprog([*np.ones(2 * n), 0, 0, *costs], -rows, -np.concatenate(floors)).fun


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("gram", GRAMS.values(), ids=GRAMS)
def test_linear_programmes_reach_the_primal_optimum(gram, C):
    costs, ones = C * WEIGHTS, np.ones(90)
    model = LPSVC("precomputed", C).fit(gram, SIGNS, WEIGHTS)
    losses = np.maximum(0, 1 - SIGNS * model.decision_function(gram))
    reached = [np.abs(model.dual_coef_).sum() + costs @ losses, model.objective_[0]]
    assert_allclose(reached, primal_optimum(gram, [SIGNS], [ones], costs), rtol=1e-6)

    model = LPSVR("precomputed", C, epsilon=0.2).fit(gram, TARGETS, WEIGHTS)
    losses = np.maximum(0, np.abs(TARGETS - model.predict(gram)) - 0.2)
    reached = [np.abs(model.dual_coef_).sum() + costs @ losses, model.objective_[0]]
    optimum = primal_optimum(gram, [ones, -ones], [TARGETS - 0.2, -TARGETS - 0.2], costs)
    assert_allclose(reached, optimum, rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-12, 1e16])
def test_linear_programmes_do_not_depend_on_the_kernels_unit(scale):
    expected = LPSVC("precomputed").fit(GRAMS["rbf"], SIGNS)
    found = LPSVC("precomputed", C=1 / scale).fit(scale * GRAMS["rbf"], SIGNS)
    assert_allclose(found.dual_coef_ * scale, expected.dual_coef_, rtol=1e-6)
    assert_allclose(found.intercept_, expected.intercept_, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("machine", [LPSVC, LPSVR, LSSVC, LSSVR])
def test_a_kernel_that_overflows_is_refused(machine):
    with pytest.raises(SeqsvmError, match="overflow"):
        machine("poly", gamma=1e200).fit(X, LABELS)


def test_linear_programmes_are_sparse_and_need_no_whole_matrix():
    whole = LPSVC().fit(X, LABELS)
    assert len(whole.support_) < len(svm.SVC().fit(X, LABELS).support_) / 2
    with seqsvm.config(memory="20KB"):
        assert_allclose(LPSVC().fit(X, LABELS).objective_, whole.objective_, rtol=1e-6)
        with pytest.raises(SeqsvmError, match="memory budget"):
            LSSVC().fit(X, LABELS)


def mirror(samples):
    return samples[:, [0, 1, 3, 2]]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_virtual_training_is_the_published_recipe(form):
    settings = {"gamma": 0.3, "tol": 1e-8, "class_weight": {1: 2}}
    support = svm.SVC(**settings).fit(X, SIGNS, WEIGHTS).support_
    twice, virtual = np.tile(support, 2), np.vstack([X[support], mirror(X[support])])
    expected = svm.SVC(**settings).fit(virtual, SIGNS[twice], WEIGHTS[twice])
    model = VirtualSVC(invariances=mirror, **settings).fit(form(X), SIGNS, WEIGHTS)
    assert_allclose(model.decision_function(form(X)), expected.decision_function(X), atol=1e-5)
    assert_array_equal(
        sparse.csr_array(model.support_vectors_)[:, [0]].toarray(), X[model.support_, :1]
    )


@pytest.mark.parametrize("multiclass", ["ovr", "ovo"])
def test_a_saved_virtual_machine_reads_both_strands(multiclass, tmp_path):
    motifs = {"a": "AAAGAA", "b": "CCACCA", "c": "GAGAGA"}
    sequences = [motif * 2 + tail for motif in motifs.values() for tail in ("AT", "CG", "TA")]
    invariances = [seqsvm.ReverseComplement()]
    model = VirtualSVC(Spectrum(), 10, multiclass=multiclass, invariances=invariances)
    seqsvm.save(model.fit(iter(sequences), np.repeat(list(motifs), 3)), tmp_path / "model")
    other_strand = ["TTCTTTTTCTTT", "TGGTGGTGGTGG", "TCTCTCTCTCTC"]
    assert seqsvm.load(tmp_path / "model").predict(other_strand).tolist() == list(motifs)


def test_validation_includes_the_virtual_samples():
    model, folds = VirtualSVC(invariances=mirror), [(np.arange(60), np.arange(60, 90))]
    expected = model.fit(X[:60], SIGNS[:60]).decision_function(X[60:])
    assert_allclose(seqsvm.evaluate(model, X, SIGNS, folds).predictions["score"], expected)


def test_image_shifts():
    shifted = ImageShifts((2, 3), fill=0)([[1, 2, 3, 4, 5, 6]])
    down, up = [0, 0, 0, 1, 2, 3], [4, 5, 6, 0, 0, 0]
    right, left = [0, 1, 2, 0, 4, 5], [2, 3, 0, 5, 6, 0]
    assert shifted.tolist() == [down, right, left, up]
    assert ImageShifts()([[1, 2, 3, 4]])[0].tolist() == [1, 2, 1, 2]
    assert [len(ImageShifts(radius=radius)(X)) for radius in (1.5, 2)] == [8 * 90, 12 * 90]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (VirtualSVC("precomputed"), "cannot be precomputed"),
        (VirtualSVC(invariances="shifts"), "callables"),
        (VirtualSVC(invariances=lambda X: X[:1]), "whole copies"),
        (VirtualSVC(invariances=ImageShifts((3, 3))), "3 x 3 pixels"),
    ],
)
def test_invariances_that_do_not_suit_are_refused(model, message):
    with pytest.raises(SeqsvmError, match=message):
        model.fit(X, LABELS)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model", [LSSVC(), LSSVR(), LPSVC(), LPSVR(), VirtualSVC(tol=1e-10)], ids=repr
)
def test_scikit_learns_checks_pass(model):
    # Repeating a sample changes gamma="scale", which weighting it does not.
    check_estimator(model.set_params(gamma=0.1))
