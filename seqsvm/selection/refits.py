"""One machine, trained again and again on the same samples while its Gram matrix changes."""

from copy import copy
from typing import Any

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.machines.base import KernelMachine
from seqsvm.machines.classification import SVC
from seqsvm.machines.regression import SVR
from seqsvm.solver.dual import Dual
from seqsvm.solver.newton import optimise
from seqsvm.solver.state import BETA, LOWER, RESIDUAL, UPPER, mark_all, multiplier

_SMALL = 512  # samples, up to which setting a problem up takes as long as solving it
_MOST_STEPS = 100_000  # after which the whole solver takes over, and says if it fails too


class Refits:
    """Trains `machine` on the samples `rows` of one matrix after another, each from the last.

    `y` and `sample_weight` cover all samples.

    Attributes
    ----------
    coefficients : ndarray of shape (n_machines, n_samples)
        The dual coefficients, which are zero outside `rows`.
    intercepts : ndarray of shape (n_machines,)
    """

    def __init__(
        self, machine: KernelMachine, y: np.ndarray, rows: np.ndarray, sample_weight: Any = None
    ) -> None:
        self.machine, self._y, self._rows, self._weights = copy(machine), y, rows, sample_weight
        self._start: KernelMachine | None = None
        self._problems = self._small_problems()

    def fit(self, matrix: np.ndarray, tol: float) -> None:
        """Train on `matrix`, to the machine's own tolerance or to `tol` if that is tighter."""
        if hasattr(self.machine, "tol"):
            tol = min(tol, self.machine.tol)
        if not self._problems or not self._resume(matrix, tol):
            self._problems = []
            self._fit_afresh(matrix, tol)

    def predict(self, matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the predictions for other samples of the last `matrix`."""
        return self.machine._predict(self._scores(matrix, rows))

    def decide(self, matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return their decision function."""
        return self.machine._decide(self._scores(matrix, rows))

    def _scores(self, matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return matrix.take(rows, axis=0) @ self.coefficients.T + self.intercepts

    def _small_problems(self) -> list["_Problem"]:
        """Set up each machine's programme once, if its optimum is the machine as it stands."""
        machine, rows = self.machine, self._rows
        machine._check_parameters()
        if not isinstance(machine, SVC | SVR) or machine.max_iter >= 0 or len(rows) > _SMALL:
            return []
        weights = np.ones(len(rows)) if self._weights is None else self._weights[rows]
        problems = [
            _Problem(machine._dual(task.targets, task.weights), rows[task.places])
            for task in machine._tasks(self._y[rows], weights)
        ]
        return problems if all(problem.bounded for problem in problems) else []

    def _resume(self, matrix: np.ndarray, tol: float) -> bool:
        self.coefficients = np.zeros((len(self._problems), len(matrix)))
        self.intercepts = np.empty(len(self._problems))
        for index, problem in enumerate(self._problems):
            self.intercepts[index] = problem.solve(matrix, tol, self.coefficients[index])
        return bool(np.isfinite(self.intercepts.sum()))

    def _fit_afresh(self, matrix: np.ndarray, tol: float) -> None:
        fitted = copy(self.machine)
        if hasattr(fitted, "tol"):
            fitted.tol = tol
        fitted.fit_rows(matrix, self._y, self._rows, sample_weight=self._weights, start=self._start)
        self.coefficients = np.zeros((len(fitted.intercept_), len(matrix)))
        self.coefficients[:, fitted.support_] = fitted.dual_coef_
        self.intercepts, self._start = fitted.intercept_, fitted
        if hasattr(fitted, "classes_"):
            self.machine.classes_ = fitted.classes_


class _Problem:
    """One machine's programme on some `samples`, whose solver state outlives each matrix."""

    def __init__(self, dual: Dual, samples: np.ndarray) -> None:
        self.bounded = np.isfinite(dual.upper).all() and np.isfinite(dual.lower).all()
        self._dual, self._samples, self._state = dual, samples, dual.feasible_state(None)
        self._block = np.zeros((self._state.shape[1],) * 2)

    def solve(self, matrix: np.ndarray, tol: float, coefficients: np.ndarray) -> float:
        """Write the optimal `coefficients` and return the intercept, or NaN on failure."""
        state, epsilon = self._state, self._dual.epsilon
        _restart(matrix, self._samples, self._dual.target, epsilon, self._block, state)
        if optimise(self._block, state, epsilon, tol, _MOST_STEPS) >= _MOST_STEPS:
            return np.nan
        coefficients[self._samples] = state[BETA, : len(self._samples)]
        return multiplier(state, 0)


@jit
def _restart(
    matrix: np.ndarray,
    samples: np.ndarray,
    target: np.ndarray,
    epsilon: float,
    block: np.ndarray,
    state: np.ndarray,
) -> None:
    """Load the new `block`, and move the coefficients b to their best multiple within the box."""
    beta, product = state[BETA], state[RESIDUAL]
    product[:] = 0
    for i in range(len(samples)):
        source, row, own = matrix[samples[i]], block[i], beta[i]
        for j in range(len(samples)):
            row[j] = source[np.uint64(samples[j])]
        for j in range(len(row)):
            product[j] += own * row[j]
    linear, quadratic, room = 0.0, 0.0, np.inf
    for i in range(len(samples)):
        linear += target[i] * beta[i] - epsilon * abs(beta[i])
        quadratic += product[i] * beta[i]
        if beta[i]:
            room = min(room, state[UPPER if beta[i] > 0 else LOWER, i] / beta[i])
    # Coefficients at a bound mostly stay there, so then none is moved.
    factor = linear / quadratic if 0 < linear < room * quadratic and room > 1 else 1.0
    for i in range(len(samples)):
        beta[i] *= factor
        state[RESIDUAL, i] = target[i] - factor * product[i]
    mark_all(state, epsilon)
