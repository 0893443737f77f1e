"""Users' rows of numbers as dense or sparse vectors, and the statistics that kernels need."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.jit import jit
from seqsvm.core.simd import lanes, load, multiply_add, splat, sum_lanes
from seqsvm.kernels.vectors.tiles import Vectors
from seqsvm.kernels.weighted_sums import read_only


def as_vectors(X: Any) -> Vectors:
    """Return finite samples x features as a C-contiguous float64 array, or a CSR array."""
    X = _as_csr(X) if sparse.issparse(X) else _as_array(X)
    if not np.isfinite(X.data if sparse.issparse(X) else X).all():
        found = sparse.coo_array(X)
        k = np.isfinite(found.data).argmin()
        raise SeqsvmError(
            f"X has {'NaN' if np.isnan(found.data[k]) else 'infinity'} at [{found.row[k]}, "
            f"{found.col[k]}]. All values must be finite: impute them, or leave the sample out."
        )
    return X


def checked_array(X: Any, **options: Any) -> Any:
    """Return what scikit-learn's `check_array` does, and raise its refusals as our own."""
    try:
        return check_array(X, **{"dtype": float, "ensure_all_finite": False} | options)
    except ValueError as error:
        raise SeqsvmError(str(error)) from None


def _as_array(X: Any) -> np.ndarray:
    if getattr(X, "ndim", 1) == 1 and np.iterable(X):
        X = X if hasattr(X, "__len__") else list(X)
        if hasattr(next(iter(X), None), "translate"):  # as str, Seq and SeqRecord have
            raise SeqsvmError(
                "This kernel takes rows of numbers, but the samples are sequences. "
                "Choose a sequence kernel, such as kernel=seqsvm.kernels.Spectrum()."
            )
    elif getattr(X, "ndim", 1) == 2:  # scikit-learn's checks would outlast a small fit
        values = X.to_numpy() if hasattr(X, "iloc") else np.asarray(X)
        if values.size and values.dtype.kind in "fiub":
            return np.ascontiguousarray(values, float)
    return checked_array(X, order="C")


def _as_csr(X: Any) -> Vectors:
    if not (X.format == "csr" and X.dtype == float and X.ndim == 2 and all(X.shape)):
        X = checked_array(X, accept_sparse="csr")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def mean_vector(X: Vectors) -> np.ndarray:
    """Return the mean of the rows, or zeros if there are none."""
    return np.asarray(X.sum(axis=0)).ravel() / max(1, X.shape[0])


def row_moments(X: Vectors) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the variance of each row."""
    if sparse.issparse(X):
        means = X @ np.ones(X.shape[1]) / X.shape[1]
        return means, row_norms(X, squared=True) / X.shape[1] - means**2
    means, variances = np.empty((2, len(X)))
    _moments(read_only(X), means, variances)
    return means, variances


def dot_products(X: Vectors, weights: np.ndarray) -> np.ndarray:
    """Return X @ weights.T, rounded in the same way for a row in any batch."""
    if sparse.issparse(X):
        return X @ weights.T
    out = np.empty((len(X), len(weights)))
    _dot_products(read_only(np.ascontiguousarray(X)), weights, out)
    return out


def weigh_features(coefficients: np.ndarray, support: Vectors) -> np.ndarray:
    """Return coefficients @ support, rounded in the same way on any number of threads."""
    if sparse.issparse(support):
        return np.ascontiguousarray(coefficients @ support)
    if len(coefficients) > 2:  # each machine has few of the support vectors
        return sparse.csr_array(coefficients) @ support
    return np.einsum("ms,sf->mf", coefficients, support, order="C")


@jit
def _moments(X: np.ndarray, means: np.ndarray, variances: np.ndarray) -> None:
    # Values are taken from their row's first, so that nothing cancels far from the origin.
    n, d = X.shape
    whole = d - d % lanes(X)
    for i in range(n):
        sums = squares = splat(X, 0)
        for k in range(0, whole, lanes(X)):
            x = load(X, i * d + k) - X[i, 0]
            sums, squares = sums + x, multiply_add(x, x, squares)
        total, square = sum_lanes(sums), sum_lanes(squares)
        for k in range(whole, d):
            rest = X[i, k] - X[i, 0]
            total, square = total + rest, square + rest * rest
        means[i], variances[i] = X[i, 0] + total / d, square / d - (total / d) ** 2


@jit
def _dot_products(X: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    n, d = X.shape
    whole = d - d % lanes(X)
    for i in range(n):
        for machine in range(len(weights)):
            sums = splat(X, 0)
            for k in range(0, whole, lanes(X)):
                sums = multiply_add(load(X, i * d + k), load(weights, machine * d + k), sums)
            total = sum_lanes(sums)
            for k in range(whole, d):
                total += X[i, k] * weights[machine, k]
            out[i, machine] = total
