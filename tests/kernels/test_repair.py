import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from seqsvm import SVC, SeqsvmError, config, evaluate, load, save
from seqsvm.kernels import RBF, GramRepair, Repaired, Sigmoid, SmithWaterman, mercer_check

X = np.random.default_rng(0).normal(size=(40, 3))
TRAIN, NEW = X[:30], X[30:]
LABELS = X[:, 0] * X[:, 1] > 0
SIGMOID = Sigmoid(gamma=1.0, coef0=-0.5)


def sigmoid(A, B):
    return np.tanh(A @ B.T - 0.5)


def by_definition(method):
    """Return the repaired matrices of the training samples and of the new ones against them."""
    gram, rows = sigmoid(TRAIN, TRAIN), sigmoid(NEW, TRAIN)
    values, vectors = np.linalg.eigh(gram)
    if method == "shift":
        return gram - values[0] * np.eye(30), rows
    right = gram if method == "empirical" else (vectors * (values > 0)) @ vectors.T
    return gram @ right, rows @ right


def test_the_check_reports_the_negative_spectrum():
    report = mercer_check([[1, 2], [2, 1]])
    assert_allclose(report.negative, [-1])
    assert report.negative_share == pytest.approx(0.25)
    assert "1 of 2 eigenvalues" in repr(report)
    assert not mercer_check(sigmoid, X).semidefinite
    assert mercer_check(RBF(), X).semidefinite
    assert mercer_check((X @ X.T).astype(np.float32)).semidefinite


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 2, 3]], "square"),
        ([[np.nan]], "NaN"),
        ([[1, 2], [0, 1]], "not symmetric"),
        (SIGMOID, "and samples"),
        ("rbf", "kernel object"),
    ],
)
def test_the_check_refuses_what_is_no_gram_matrix(matrix, message):
    with pytest.raises(SeqsvmError, match=message):
        mercer_check(matrix)


@pytest.mark.parametrize("method", ["clip", "shift", "empirical"])
def test_a_repair_is_learned_on_the_training_set_and_applies_to_new_samples(method):
    gram, rows = by_definition(method)
    unfitted = Repaired(SIGMOID, method)
    kernel = clone(unfitted).fit(TRAIN)
    assert_allclose(unfitted(TRAIN), gram, atol=1e-8)
    assert_allclose(kernel(TRAIN), gram, atol=1e-8)
    assert_allclose(kernel.diagonal(TRAIN), np.diag(gram), atol=1e-8)
    assert_allclose(kernel(NEW, TRAIN), rows, atol=1e-8)
    assert mercer_check(unfitted, TRAIN).semidefinite

    coefficients = X.T[:, :5]
    scores = kernel.scorer(TRAIN[:5], coefficients)(NEW)
    assert_allclose(scores, rows[:, :5] @ coefficients.T, atol=1e-8)
    _, shared = unfitted.share(X).fold(np.arange(30))
    assert_allclose(shared[:, :30], np.vstack([gram, rows]), atol=1e-8)


@pytest.mark.parametrize("method", ["clip", "shift", "empirical"])
def test_a_function_and_a_precomputed_matrix_get_the_same_repair(method):
    gram, rows = by_definition(method)
    repair = GramRepair(method)
    assert_allclose(repair.fit_transform(sigmoid(TRAIN, TRAIN)), gram, atol=1e-8)
    assert_allclose(repair.transform(sigmoid(NEW, TRAIN)), rows, atol=1e-8)

    pipeline = make_pipeline(repair, SVC("precomputed", tol=1e-8))
    expected = evaluate(pipeline, sigmoid(X, X), LABELS).predictions["score"]
    found = evaluate(SVC(Repaired(sigmoid, method), tol=1e-8), X, LABELS).predictions["score"]
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("method", ["clip", "shift", "empirical"])
def test_a_repaired_model_is_saved_whole(method, tmp_path):
    model = SVC(Repaired(SIGMOID, method)).fit(TRAIN, LABELS[:30])
    save(model, tmp_path / "model")
    assert_allclose(load(tmp_path / "model").decision_function(NEW), model.decision_function(NEW))


def test_a_kernel_with_no_positive_part_is_clipped_to_nothing():
    kernel = Repaired(lambda A, B: -A @ B.T)
    assert_allclose(kernel(NEW, TRAIN), 0, atol=1e-8)


def test_an_alignment_kernel_is_repaired():
    rng = np.random.default_rng(0)
    peptides = ["".join(rng.choice(list("ACDEW"), 6)) for _ in range(80)]
    assert not mercer_check(SmithWaterman(), peptides).semidefinite
    assert mercer_check(Repaired(SmithWaterman()), peptides).semidefinite


def test_a_repair_that_cannot_be_made_is_refused():
    with pytest.raises(SeqsvmError, match="Did you mean 'clip'"):
        Repaired(SIGMOID, "clips").fit(X)
    with pytest.raises(SeqsvmError, match="GramRepair"):
        Repaired("precomputed").fit(X)
    with config(memory="10KB"), pytest.raises(SeqsvmError, match="memory budget"):
        Repaired(SIGMOID).fit(X)
