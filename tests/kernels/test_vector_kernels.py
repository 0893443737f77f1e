import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels

from seqsvm import config
from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels import RBF, Linear, Polynomial, Sigmoid
from seqsvm.kernels.precomputed import check_gram
from seqsvm.kernels.weighted_sums import Terms

KERNELS = {
    "linear": Linear(),
    "rbf": RBF(0.01),
    "poly": Polynomial(5, 0.01, 0.5),
    "sigmoid": Sigmoid(0.01, -0.3),
}


def vectors(n, d, density=1.0, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) * (rng.random((n, d)) < density)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("n", "d"), [(1, 1), (7, 3), (33, 257), (101, 600), (620, 130)])
@pytest.mark.parametrize(
    ("form", "density"), [(np.asarray, 1), (sparse.csr_array, 0.5), (sparse.coo_matrix, 0.02)]
)
def test_values_are_scikit_learns(name, n, d, form, density):
    kernel, X, Y = KERNELS[name], vectors(n, d, density), vectors(n + 9, d, density, seed=1)
    K = kernel(form(X))
    assert_allclose(K, pairwise_kernels(X, metric=name, **kernel.get_params()), atol=1e-11)
    assert_array_equal(K, K.T)
    expected = pairwise_kernels(X, Y, metric=name, **kernel.get_params())
    for pair in [(form(X), form(Y)), (X, form(Y)), (form(X), Y)]:
        assert_allclose(kernel(*pair), expected, atol=1e-11)


@pytest.mark.parametrize(("n", "d"), [(83, 30_000), (1031, 150)])
def test_the_threads_change_no_bit_of_a_square_matrix(n, d):
    X = vectors(n, d)
    with config(n_jobs=5):
        K = Linear()(X)
    with config(n_jobs=1):
        assert_array_equal(K, Linear()(X, X))


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("form", "density"), [(np.asarray, 1), (sparse.csr_array, 0.02)])
def test_scorers_float32_and_diagonals_agree_with_the_matrix(name, form, density):
    X, weights = form(vectors(900, 90, density)), vectors(3, 900, 0.5)
    kernel = type(KERNELS[name])(**KERNELS[name].get_params()).fit(X)
    K = kernel(X)
    assert_allclose(kernel.gram(X, dtype=np.float32), K, rtol=1e-5, atol=1e-6)
    assert_allclose(kernel.diagonal(X), K.diagonal(), atol=1e-12)
    assert_allclose(kernel.scorer(X, weights)(X), K @ weights.T, rtol=1e-5, atol=1e-4)
    assert kernel.scorer(X, weights)(X[:0]).shape == (0, 3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame, np.ndarray.tolist])
def test_gamma_is_learned_from_the_training_values_and_frozen(form):
    X = vectors(20, 11, 0.6) + np.arange(11) % 2
    kernel = RBF().fit(form(X))
    assert kernel.gamma_ == pytest.approx(1 / (11 * X.var()))
    assert_allclose(kernel(3 * X), np.exp(-kernel.gamma_ * cdist(3 * X, 3 * X) ** 2))
    assert RBF("auto").fit(form(X)).gamma_ == 1 / 11


def test_a_fold_learns_gamma_from_its_own_rows():
    X, train = vectors(30, 5) * np.arange(1, 31)[:, None], np.arange(20)
    kernel, matrix = RBF().share(X).fold(train)
    assert kernel.gamma_ == pytest.approx(1 / (5 * X[train].var()))
    assert_allclose(matrix, RBF(kernel.gamma_)(X), atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_distances_survive_far_from_the_origin(dtype):
    X = vectors(600, 9) + 1e7
    kernel = RBF().fit(X)
    expected = np.exp(-(cdist(X, X) ** 2) / (9 * X.var()))
    assert_allclose(kernel.gram(X, dtype=dtype), expected, atol=1e-6)


def test_repeated_sparse_entries_add_up():
    X = sparse.csr_array(([1.0, 2.0, 5.0], [900, 900, 3], [0, 2, 3]), shape=(2, 1000))
    assert_allclose(RBF(0.1)(X)[0, 1], np.exp(-3.4))
    assert X.nnz == 3


def test_vectors_of_another_length_are_refused():
    with pytest.raises(SeqsvmError, match=r"4 features.*expecting 3"):
        RBF()(vectors(2, 4), vectors(2, 3))


@pytest.mark.parametrize("shape", [(1, 1, 1), (9, 65, 2), (70, 200, 11), (3, 0, 2)])
def test_terms_multiply_as_matrices_do(shape):
    n, n_support, n_machines = shape
    values, weights = vectors(n, n_support), vectors(n_machines, n_support, 0.6)
    assert_allclose(Terms.of(weights).score(values), values @ weights.T, atol=1e-12)


@pytest.mark.parametrize("n", [2, 9, 131, 4100])
def test_one_asymmetric_value_is_found_anywhere(n):
    rng = np.random.default_rng(n)
    x = rng.uniform(1, 2, n).astype(np.float32)
    K = np.outer(x, x)
    check_gram(K)
    for i, j in [(0, n - 1), (n - 1, n - 2), rng.choice(n, 2, replace=False)]:
        K[i, j] += 0.01
        for view in (K, K.T):
            with pytest.raises(SeqsvmError, match=rf"not symmetric: \[({i}, {j}|{j}, {i})\]"):
                check_gram(view)
        K[i, j] = K[j, i]
