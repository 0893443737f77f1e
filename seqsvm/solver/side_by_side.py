"""Many small programmes on one matrix, solved with no Python between them."""

from functools import partial
from typing import Any

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.parallel import run
from seqsvm.core.runs import batches, offsets_of
from seqsvm.kernels.weighted_sums import read_only
from seqsvm.solver.decomposition import solve
from seqsvm.solver.dual import Dual, Solution, figures_of, state_near
from seqsvm.solver.newton import PATIENCE
from seqsvm.solver.rows import StoredRows, gather, subtract_product
from seqsvm.solver.smo import smo
from seqsvm.solver.state import BETA, RESIDUAL, gap_of, mark, objective_terms, stop_of

_TASK_WORK = 2**21  # values in the blocks of a thread's task


class SideBySide:
    """The programmes that `offsets` cut from one `dual`, whose variables are the rows `samples`.

    Each `solve` starts from the last one's coefficients, or from `start`, and overwrites them.
    """

    def __init__(
        self, dual: Dual, samples: np.ndarray, offsets: np.ndarray, start: np.ndarray | None = None
    ) -> None:
        self._dual, self._samples, self._offsets = dual, samples, offsets
        self._beta = np.zeros(len(samples)) if start is None else start
        self._totals = np.full(len(offsets) - 1, dual.total)
        self._arrays = dual.target, dual.lower, dual.upper, dual.ridge, dual.groups, self._totals
        parts = batches(offsets_of(np.diff(offsets) ** 2), _TASK_WORK)
        self._spans = [(part.start, part.stop) for part in parts]

    def solve(self, matrix: np.ndarray, tol: float) -> Solution:
        """Return the optima of all the programmes on `matrix`."""
        beta, figures = self._beta, np.empty((6, len(self._totals)))
        given = read_only(matrix), self._samples, self._offsets, *self._arrays, self._dual.epsilon

        def attempt(span: tuple[int, int]) -> int:
            return _attempt(span, *given, tol, beta, figures)

        spans, found = self._spans, Solution(beta, *figures)
        each: Any = map if len(spans) == 1 else partial(run, label="Training")
        unsolved = sum(each(attempt, spans))
        for number in np.flatnonzero(found.gap >= tol).tolist() if unsolved else ():
            part = slice(*self._offsets[number : number + 2])
            gram, dual = StoredRows(matrix, self._samples[part]), self._part(part, number)
            rest = solve(gram, dual, tol, start=beta[part])
            beta[part], *figures[:, number] = rest._replace(steps=found.steps[number] + rest.steps)
        return found

    def _part(self, part: slice, number: int) -> Dual:
        names = "target", "lower", "upper", "ridge", "groups"
        arrays = {name: getattr(self._dual, name)[part] for name in names}
        return self._dual._replace(total=self._totals[number], **arrays)


@inline
def _rescale(state: np.ndarray, target: np.ndarray, epsilon: float) -> None:
    """Move the coefficients, whose sum is zero, to their best multiple if the box allows it."""
    linear, quadratic = objective_terms(state, target, epsilon)
    room = np.inf
    for i in range(len(target)):
        if state[BETA, i]:
            room = min(room, stop_of(state, i, state[BETA, i], 0.0) / state[BETA, i])
    # Coefficients at a bound mostly stay there, so then none is moved.
    for i in range(len(target) if 0 < linear < room * quadratic and room > 1 else 0):
        state[BETA, i] *= linear / quadratic
        state[RESIDUAL, i] += (state[RESIDUAL, i] - target[i]) * (linear / quadratic - 1)
        mark(state, i, epsilon)


@jit
def _attempt(
    span: tuple[int, int],
    matrix: np.ndarray,
    samples: np.ndarray,
    offsets: np.ndarray,
    targets: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    ridges: np.ndarray,
    groups: np.ndarray,
    totals: np.ndarray,
    epsilon: float,
    tol: float,
    beta: np.ndarray,
    figures: np.ndarray,
) -> int:
    """Give SMO the steps that most programmes need. Return how many are left with a gap.

    `figures` has a row for each figure of a `Solution`.
    """
    unsolved = 0
    for k in range(span[0], span[1]):
        part = slice(offsets[k], offsets[k + 1])
        rows, target, ridge, own = samples[part], targets[part], ridges[part], beta[part]
        state = state_near(own, target, lower[part], upper[part], epsilon, totals[k], groups[part])
        Q = np.zeros((state.shape[1], state.shape[1]))
        gather(matrix, rows, rows, Q)
        for i in range(len(ridge)):
            Q[i, i] += ridge[i]
        subtract_product(Q, state[BETA], state[RESIDUAL])
        if not totals[k]:
            _rescale(state, target, epsilon)
        figures[5, k] = smo(Q, state, epsilon, tol, PATIENCE * len(Q))
        found = figures_of(state, target, ridge, epsilon)
        figures[0, k], figures[1, k], figures[2, k], figures[3, k] = found
        figures[4, k] = gap_of(state) if abs(found[1]) < np.inf else np.inf
        unsolved += figures[4, k] >= tol
        for i in range(len(own)):
            own[i] = state[BETA, i]
    return unsolved
