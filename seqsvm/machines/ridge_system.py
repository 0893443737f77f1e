"""The linear system of a least-squares machine."""

from functools import partial

import numpy as np
from scipy import linalg

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import interruptible, run, stop_if_cancelled
from seqsvm.kernels.precomputed import checked_overflow
from seqsvm.solver.computed import fits_in_memory
from seqsvm.solver.rows import GramRows

_PANEL = 128  # columns that are factored in one step
_TASK_ROWS = 1024


class RidgeSystem:
    """H = K + diag(ridge), factored in place unless the kernel makes it indefinite."""

    def __init__(self, gram: GramRows, ridge: np.ndarray) -> None:
        self._matrix, self._factored = _dense(gram, ridge), True
        try:
            _factor(self._matrix)
        except linalg.LinAlgError:
            del self._matrix
            self._matrix, self._factored = _dense(gram, ridge), False

    def solve(self, sides: np.ndarray) -> np.ndarray:
        """Return H^-1 sides."""
        try:
            if self._factored:
                solved = linalg.cho_solve((self._matrix.T, False), sides, check_finite=False)
            else:
                solved = interruptible(np.linalg.solve, self._matrix, sides)
        except linalg.LinAlgError:
            raise SeqsvmError("K + 1 / C is singular, so there is no solution. Lower C.") from None
        return checked_overflow(solved)

    def inverse_diagonal(self) -> np.ndarray:
        """Return the diagonal of H^-1, after which the system is spent."""
        if not self._factored:
            return interruptible(np.linalg.inv, self._matrix).diagonal()
        inverse = linalg.lapack.dtrtri(self._matrix.T, overwrite_c=True)[0]
        return np.einsum("ij,ij->i", inverse, inverse)


def _dense(gram: GramRows, ridge: np.ndarray) -> np.ndarray:
    if not fits_in_memory(gram.size, np.float64):
        raise SeqsvmError(
            f"A least-squares machine on {gram.size:,} samples needs {8 * gram.size**2 / 1e6:,.0f} "
            "MB, which is over the memory budget. Raise it, or use SVC or SVR."
        )
    matrix = gram.dense()
    matrix.flat[:: gram.size + 1] += ridge
    return matrix


def _factor(H: np.ndarray) -> None:
    """Overwrite H with its lower Cholesky factor.

    One LAPACK call would do, but could not be interrupted, and would hold the GIL throughout.
    """
    for start in range(0, len(H), _PANEL):
        stop_if_cancelled()
        done, panel = slice(start), slice(start, start + _PANEL)
        corner = H[panel, panel] - H[panel, done] @ H[panel, done].T
        H[panel, panel] = linalg.cholesky(corner, lower=True, check_finite=False)
        H[panel, panel.stop :] = 0
        below = [slice(top, top + _TASK_ROWS) for top in range(panel.stop, len(H), _TASK_ROWS)]
        if below:
            run(partial(_factor_rows, H, panel), below)


def _factor_rows(H: np.ndarray, panel: slice, rows: slice) -> None:
    rest = H[rows, panel] - H[rows, : panel.start] @ H[panel, : panel.start].T
    solved = linalg.solve_triangular(H[panel, panel], rest.T, lower=True, check_finite=False)
    H[rows, panel] = solved.T
