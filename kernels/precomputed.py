"""Kernel values that come from users. Their checks read a matrix once and never copy it."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.jit import jit
from seqsvm.core.parallel import run
from seqsvm.core.simd import lanes, load, load_as, multiply_add, splat, store, sum_lanes
from seqsvm.kernels.base import Kernel, Samples, SharedGram
from seqsvm.kernels.mapped import bands, mapping_of
from seqsvm.kernels.vectors.samples import checked_array
from seqsvm.kernels.weighted_sums import read_only

OVERFLOW = "The kernel's values overflow. Scale the features, or lower gamma."

_READ_AT_ONCE = 2**21  # values
_ASYMMETRY = 1e-4  # of a row's largest value: more than float32 arithmetic explains
_PARTS = 8  # fixed, so that no verdict depends on the threads


class GivenGram(SharedGram):
    """A matrix that every fold takes as it is, with no kernel."""

    fixed = True

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix

    def fold(self, train: np.ndarray) -> tuple[Any, np.ndarray]:
        return None, self.matrix


def samples_of(kernel: Kernel | None, X: Any) -> Samples:
    """Return users' `X` as `kernel` takes it, or as precomputed values if there is no kernel."""
    return as_matrix(X) if kernel is None else kernel.prepare(X)


def shared_gram(kernel: Kernel | None, samples: Samples, dtype: DTypeLike) -> SharedGram:
    """Return what all folds of those `samples` have in common."""
    if kernel is None:
        check_gram(samples)
        return GivenGram(samples)
    return kernel.share(samples, dtype)


def as_matrix(K: Any) -> np.ndarray:
    """Return precomputed values as a 2-D array, without copying or loading one that is mapped."""
    if isinstance(K, np.ndarray) and K.ndim == 2 and K.size and K.dtype in (np.float32, np.float64):
        return K if type(K) is np.ndarray else K.view(np.ndarray)
    if sparse.issparse(K):
        raise SeqsvmError("A precomputed matrix cannot be sparse. Give K.toarray().")
    return checked_array(K)


def check_finite(matrix: np.ndarray, first_row: int = 0) -> None:
    """Refuse kernel values that hold NaN or infinity, and say where."""
    if not np.isfinite(matrix).all():
        i, j = np.argwhere(~np.isfinite(matrix))[0]
        found = "NaN" if np.isnan(matrix[i, j]) else "infinity"
        raise SeqsvmError(
            f"The kernel matrix has {found} at [{first_row + i}, {j}]. All values must be finite."
        )


def checked_overflow(values: np.ndarray) -> np.ndarray:
    """Return `values` that were computed from a kernel's, if they are finite."""
    if not np.isfinite(values).all():
        raise SeqsvmError(OVERFLOW)
    return values


def check_gram(matrix: np.ndarray) -> None:
    """Refuse a training matrix that is not square, finite and symmetric.

    For a random v, K v and K' v differ most in a row that differs from its column (Freivalds).
    """
    n = len(matrix)
    if matrix.shape != (n, n):
        _check_in_batches(matrix)
        raise SeqsvmError(
            f"A precomputed training matrix must be square, but this one is {n} x "
            f"{matrix.shape[1]}. Give the kernel values between all pairs of training samples."
        )
    by_rows = matrix.T if matrix.strides[0] < matrix.strides[1] else matrix
    differences = _row_sums_less_column_sums(by_rows)
    i = np.abs(differences).argmax()  # the first NaN, if there is one
    if not np.isfinite(differences[i]):
        _check_in_batches(matrix)
    column = np.empty(n)
    for batch in bands(by_rows, _READ_AT_ONCE):
        column[batch] = by_rows[batch, i]
    j = np.abs(by_rows[i] - column).argmax()
    if abs(matrix[i, j] - matrix[j, i]) > _ASYMMETRY * np.abs(by_rows[i]).max():
        raise SeqsvmError(
            f"The kernel matrix is not symmetric: [{i}, {j}] is {matrix[i, j]:.6g} but [{j}, {i}] "
            f"is {matrix[j, i]:.6g}. If both are meant, train on (K + K.T) / 2."
        )


def _check_in_batches(matrix: np.ndarray) -> None:
    for batch in bands(matrix, _READ_AT_ONCE):
        check_finite(matrix[batch], batch.start)


def _row_sums_less_column_sums(matrix: np.ndarray) -> np.ndarray:
    n = len(matrix)
    probe = np.sin(np.arange(1, n + 1) ** 2.0)
    probe += np.copysign(0.5, probe)

    def read(part: np.ndarray, first: int) -> np.ndarray:
        differences = np.zeros(n)
        for batch in bands(part, _READ_AT_ONCE):
            rows = read_only(np.ascontiguousarray(part[batch]))
            _add_differences(rows, first + batch.start, probe, differences)
        return differences

    if matrix.size <= _PARTS * _READ_AT_ONCE or mapping_of(matrix) is not None:
        return read(matrix, 0)
    step = -(-n // _PARTS)
    parts = run(lambda top: read(matrix[top : top + step], top), range(0, n, step))
    with np.errstate(invalid="ignore"):
        return np.sum(parts, axis=0)


@jit
def _add_differences(rows: np.ndarray, first: int, probe: np.ndarray, out: np.ndarray) -> None:
    # Four rows at a time keep the memory busy. Past the last, it repeats without weight.
    height, n = rows.shape
    whole, weights, totals = n - n % lanes(out), np.empty(4), np.empty(4)
    for top in range(0, height, 4):
        for k in range(4):
            weights[k] = probe[first + top + k] if top + k < height else 0
        p, q, r = min(top + 1, height - 1), min(top + 2, height - 1), min(top + 3, height - 1)
        u, v, w, x = weights[0], weights[1], weights[2], weights[3]
        sa = sb = sc = sd = splat(out, 0)
        for j in range(0, whole, lanes(out)):
            a, b = load_as(out, rows, top * n + j), load_as(out, rows, p * n + j)
            c, d = load_as(out, rows, q * n + j), load_as(out, rows, r * n + j)
            along = load(probe, j)
            sa, sb = multiply_add(a, along, sa), multiply_add(b, along, sb)
            sc, sd = multiply_add(c, along, sc), multiply_add(d, along, sd)
            down = multiply_add(a, u, multiply_add(b, v, multiply_add(c, w, d * x)))
            store(out, j, load(out, j) - down)
        totals[0], totals[1] = sum_lanes(sa), sum_lanes(sb)
        totals[2], totals[3] = sum_lanes(sc), sum_lanes(sd)
        for k in range(min(4, height - top)):
            for j in range(whole, n):
                totals[k] += rows[top + k, j] * probe[j]
                out[j] -= rows[top + k, j] * weights[k]
            out[first + top + k] += totals[k]
