"""The solver's outer loop: pick a working set, optimise its block, update every residual."""

import math

import numpy as np

from seqsvm.core.config import memory_budget
from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import stop_if_cancelled
from seqsvm.kernels.precomputed import OVERFLOW
from seqsvm.solver.dual import Dual, Solution, figures_of
from seqsvm.solver.newton import optimise
from seqsvm.solver.rows import GramRows, subtract_product
from seqsvm.solver.state import BETA, RESIDUAL, gap_of, objective_terms
from seqsvm.solver.working_set import WorkingSet, changes_in, excerpt, merge

_WHOLE = 512  # variables that are solved as one block
_LARGEST_BLOCK = 4096
_ROUND_WORK = 2**28  # steps x variables between two chances to interrupt
_BLOCK_REDUCTION = 0.04  # of the gap, after which a fresh working set gains more
_ROUNDING = 1e-13  # of the residuals: a gap that may not fall, whatever tol asks for
_STALLS = 20  # rounds that fail to lower such a gap
_NARROWEST_MARGIN = 1e-13  # squared, against the diagonal: below it only rounding separates


class UnboundedError(SeqsvmError):
    """The dual has no minimum, so the primal has no feasible point."""


def solve(
    gram: GramRows,
    dual: Dual,
    tol: float = 1e-3,
    max_steps: int = -1,
    start: np.ndarray | None = None,
) -> Solution:
    """Minimise `dual` until its gap is below `tol`, from any coefficients `start`.

    The solution says how far it got: `max_steps=-1` is a limit that only hopeless problems reach.
    """
    n, state = len(dual.target), dual.feasible_state(start)
    samples = np.arange(n) if dual.samples is None else dual.samples
    kind = _Block if is_one_block(n) else _Decomposition
    problem = kind(gram, samples, dual.ridge, dual.epsilon)
    if start is not None or dual.total:
        problem.start_from(state)
    limit = max_steps if max_steps >= 0 else max(30_000_000, 1000 * n)
    gap, least, steps, stalls = gap_of(state), np.inf, 0, 0
    while gap >= tol and steps < limit and stalls < _STALLS:
        stop_if_cancelled()
        taken = problem.improve(state, tol, limit - steps)
        if not taken:
            break
        if dual.upper[0] - dual.lower[0] == np.inf and state[BETA].any():
            _stretch(state, dual, problem.largest_diagonal())
        gap, least, steps = gap_of(state), min(gap, least), steps + taken
        stalls += least <= gap < _ROUNDING * np.abs(state[RESIDUAL]).max()
    return _solution(state, dual, gap, steps)


def padded_system(gram: GramRows, samples: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """Return the matrix Q of some variables, as `optimise` takes it."""
    Q = gram.padded_block(samples)
    if len(ridge):
        Q.ravel()[:: len(Q) + 1][: len(ridge)] += ridge
    return Q


def is_one_block(n: int) -> bool:
    """Return whether a programme of `n` variables is solved on its whole matrix."""
    return n <= min(_WHOLE, _largest_block())


def _largest_block() -> int:
    return min(_LARGEST_BLOCK, max(32, math.isqrt(memory_budget() // 64)))


class _Block:
    """Variables whose whole matrix is at hand."""

    def __init__(
        self, gram: GramRows, samples: np.ndarray, ridge: np.ndarray, epsilon: float
    ) -> None:
        self._Q, self._epsilon = padded_system(gram, samples, ridge), epsilon

    def start_from(self, state: np.ndarray) -> None:
        """Turn the target in `state` into the residual."""
        subtract_product(self._Q, state[BETA], state[RESIDUAL])

    def improve(self, state: np.ndarray, tol: float, max_steps: int) -> int:
        """Work towards a gap of `tol` for a moment. Return the steps taken."""
        size = len(self._Q)
        allowed = min(max_steps, _ROUND_WORK // size, 2000 + 100 * size)
        return optimise(self._Q, state, self._epsilon, tol, allowed)

    def largest_diagonal(self) -> float:
        return np.abs(self._Q.diagonal()).max()


class _Decomposition:
    """Variables that are optimised a working set at a time, with the methods of `_Block`."""

    def __init__(
        self, gram: GramRows, samples: np.ndarray, ridge: np.ndarray, epsilon: float
    ) -> None:
        self._gram, self._samples, self._ridge, self._epsilon = gram, samples, ridge, epsilon
        largest = _largest_block()
        self._working = WorkingSet(len(samples), min(gram.block_size, largest), largest)

    def start_from(self, state: np.ndarray) -> None:
        moved = state[BETA].nonzero()[0]
        self._account_for(state, moved, state[BETA, moved])
        if len(self._ridge):
            state[RESIDUAL, moved] -= self._ridge[moved] * state[BETA, moved]

    def improve(self, state: np.ndarray, tol: float, max_steps: int) -> int:
        goal = max(tol / 2, _BLOCK_REDUCTION * gap_of(state))
        chosen = self._working.choose(state, goal / 2)
        partial = len(chosen) < len(self._samples)
        ridge = self._ridge[chosen] if len(self._ridge) else self._ridge
        self._block = _Block(self._gram, self._samples[chosen], ridge, self._epsilon)
        part = excerpt(state, chosen)
        steps = self._block.improve(part, goal if partial else tol, max_steps)
        moved, changes = changes_in(part, state, chosen)
        if partial:
            self._account_for(state, moved, changes)
        merge(part, state, chosen)
        self._working.adapt(state, len(moved))
        return steps if len(moved) else 0

    def largest_diagonal(self) -> float:
        return self._block.largest_diagonal()

    def _account_for(self, state: np.ndarray, moved: np.ndarray, changes: np.ndarray) -> None:
        if len(moved):
            n, product = len(self._samples), self._gram.product(self._samples[moved], changes)
            state[RESIDUAL, :n] -= product if n == len(product) else product[self._samples]


def _stretch(state: np.ndarray, dual: Dual, diagonal: float) -> None:
    """Without a box, go to the best multiple of b, which soon shows if there is no best."""
    linear, quadratic = objective_terms(state, dual.target, dual.epsilon)
    with np.errstate(over="ignore", invalid="ignore"):
        unresolved = _NARROWEST_MARGIN * diagonal * np.abs(state[BETA]).sum() ** 2
    if len(dual.ridge):
        if not 0 <= quadratic < np.inf:
            raise UnboundedError(
                "A squared loss has no optimum with this kernel, which is indefinite. "
                "Lower C, use the default loss, or wrap the kernel in Repaired."
            )
    elif not unresolved < quadratic < np.inf:
        raise UnboundedError("No function fits the samples without error. Give a finite C.")
    elif linear > 2 * quadratic:
        residual = state[RESIDUAL, : len(dual.target)]
        state[BETA] *= linear / quadratic
        residual += (residual - dual.target) * (linear / quadratic - 1)


def _solution(state: np.ndarray, dual: Dual, gap: float, steps: int) -> Solution:
    beta = state[BETA, : len(dual.target)]
    beta = beta.copy() if dual.samples is None else np.bincount(dual.samples, beta)
    found = Solution(beta, *figures_of(state, dual.target, dual.ridge, dual.epsilon), gap, steps)
    if not math.isfinite(found.objective):
        raise SeqsvmError(OVERFLOW)
    return found
