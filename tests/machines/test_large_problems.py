"""Past the memory budget, from a mapped file, and on any threads or batches: the same machine."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_limits

import seqsvm
from seqsvm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from seqsvm.kernels import SmithWaterman, Spectrum
from seqsvm.solver.computed import FoldedRows


def problem(n, d=8, n_classes=2):
    return make_classification(n, d, n_informative=5, n_classes=n_classes, random_state=0)


def peptides(n):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ACDEFGHIKW"), 25)) for _ in range(n)]
    return texts, np.array([text.count("W") + rng.integers(2) > 2 for text in texts], int)


def gaussian(A, B):
    return np.exp(-cdist(A, B, "sqeuclidean") / 8)


def dot_products(A, B):
    return A @ B.T


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
@pytest.mark.parametrize("kernel", ["rbf", "sparse", "callable", "spectrum"])
def test_blocks_of_rows_reach_the_same_optimum(kind, kernel):
    X, y = peptides(200) if kernel == "spectrum" else problem(200, 400 if kernel == "sparse" else 8)
    if kernel == "sparse":
        X = sparse.csr_array(X * (X > 2))
    model = kind({"callable": gaussian, "spectrum": Spectrum(2)}.get(kernel, "rbf"), tol=1e-6)
    whole = clone(model).fit(X, y)
    with seqsvm.config(memory="150KB"):
        model.fit(X, y)
    assert model.n_iter_[0] != whole.n_iter_[0]  # it took another way
    assert model.objective_[0] == pytest.approx(whole.objective_[0], rel=1e-8)
    assert_allclose(scores(model, X), scores(whole, X), atol=1e-3)


@pytest.mark.parametrize(("kind", "kernel"), [(SVC, "rbf"), (SVC, "linear"), (NuSVR, "rbf")])
@pytest.mark.parametrize("memory", ["1GB", "1MB"])
def test_blocks_read_from_kept_rows_reach_the_same_optimum(kind, kernel, memory):
    X, y = problem(600, 200)
    gram = rbf_kernel(X) if kernel == "rbf" else X @ X.T
    whole = kind("precomputed", C=0.05, tol=1e-6).fit(gram, y)
    with seqsvm.config(memory=memory):
        model = kind(kernel, C=0.05, gamma="auto", tol=1e-6).fit(X, y)
    assert_allclose(scores(model, X), scores(whole, gram), atol=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "linear", dot_products])
@pytest.mark.parametrize("scheme", ["ovr", "ovo"])
def test_a_fit_stays_near_the_budget(kernel, scheme):
    X, y = problem(1500, n_classes=3)  # its matrix takes 18 MB
    model = SVC(kernel, C=0.1, multiclass=scheme)
    with seqsvm.config(memory="3MB"):
        model.fit(X[:900], y[:900])
        assert peak_bytes(lambda: model.fit(X, y)) < 4.5e6


def test_half_the_matrix_in_memory_computes_no_pair_twice():
    X, y = problem(900, n_classes=3)
    pairs = []

    def counted(A, B):
        pairs.append(len(A) * len(B) / (1 + (A is B)))
        return rbf_kernel(A, B)

    with seqsvm.config(memory=int(0.7 * 8 * 900**2)):
        SVC(counted).fit(X, y)
    assert len(pairs) > 1 and sum(pairs) <= 900**2 / 2


def test_outliers_do_not_hold_up_a_linear_kernel(monkeypatch):
    X, y = make_classification(6000, 10, flip_y=0.2, random_state=0)
    rounds, product = [], FoldedRows.product
    monkeypatch.setattr(FoldedRows, "product", lambda *a: rounds.append(1) or product(*a))
    model = SVC("linear", C=0.1).fit(X, y)
    slack = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
    assert model.objective_[0] == pytest.approx((model.coef_**2).sum() / 2 + slack.sum() / 10, 1e-4)
    assert 0 < len(rounds) < 120


def mapped_kilobytes(path):
    entry = Path("/proc/self/smaps").read_text().partition(str(path))[2]
    return int(entry.partition("Rss:")[2].split()[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_mapped_matrix_is_neither_loaded_nor_kept(dtype, tmp_path):
    X, y = problem(3000, n_classes=3)
    K = rbf_kernel(X).astype(dtype)
    np.save(tmp_path / "gram.npy", K)
    mapped = np.load(tmp_path / "gram.npy", mmap_mode="r")
    expected = SVC("precomputed").fit(K, y).decision_function(K)
    model = SVC("precomputed")
    assert peak_bytes(lambda: model.fit(mapped, y)) < K.nbytes / 5
    assert_array_equal(model.decision_function(mapped), expected)
    if Path("/proc/self/smaps").exists():
        assert mapped_kilobytes(tmp_path / "gram.npy") < 2000


def test_edits_to_a_private_mapping_are_not_dropped(tmp_path):
    X, y = problem(2100)
    np.save(tmp_path / "gram.npy", rbf_kernel(X))
    private = np.load(tmp_path / "gram.npy", mmap_mode="c")
    np.fill_diagonal(private, 2)
    SVC("precomputed").fit(private, y)
    assert (private.diagonal() == 2).all()


@pytest.mark.parametrize(
    "model", [SVC(), SVC(multiclass="ovo"), SVC("linear", C=0.01), NuSVR()], ids=repr
)
def test_the_threads_change_no_bit(model):
    X, y = problem(1200, 300, n_classes=3)
    found = []
    for threads in (1, 3):
        with seqsvm.config(n_jobs=threads), threadpool_limits(min(threads, 2)):
            fitted = clone(model).fit(X, y)
            found.append(np.append(fitted.dual_coef_, scores(fitted, X)))
    assert_array_equal(*found)


@pytest.mark.parametrize("scheme", ["ovr", "ovo", "dag"])
@pytest.mark.parametrize(
    "kind", ["rbf", "poly", "linear", "wide", "sparse", "precomputed", "alignment"]
)
def test_a_score_depends_on_neither_the_batch_nor_its_order(kind, scheme):
    X, y = problem(150, 2500 if kind == "wide" else 300, n_classes=3)
    kernel = {"wide": "rbf", "sparse": "rbf", "alignment": SmithWaterman()}.get(kind, kind)
    if kind == "sparse":
        X = sparse.csr_array(X * (X > 2))
    elif kind == "alignment":
        X = np.array(peptides(150)[0])
    elif kind == "precomputed":
        X = rbf_kernel(X)
    model = SVC(kernel, multiclass=scheme).fit(X, y)
    together = model.decision_function(X)
    for rows in ([7], [149, 3, 80], np.arange(150)[::-1]):
        assert_array_equal(model.decision_function(X[rows]), together[rows])
