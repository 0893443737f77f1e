"""The solver's outer loop: pick a working set, optimise its block, update every residual."""

import numpy as np

from seqsvm.core.config import memory_budget
from seqsvm.core.errors import SeqsvmError
from seqsvm.solver.dual import Dual, Solution
from seqsvm.solver.newton import is_free, optimise
from seqsvm.solver.rows import GramRows
from seqsvm.solver.smo import (
    BETA,
    RESIDUAL,
    UP,
    extremes,
    mark_all,
    multiplier,
    new_state,
)

_WHOLE = 512  # variables that are solved as one block
_ROUND_WORK = 2**28  # steps x variables between two chances to interrupt
_BLOCK_REDUCTION = 0.1  # of the gap, after which a fresh working set gains more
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
    problem = _Problem(gram, dual, start)
    working = _WorkingSet(problem.size, gram.block_size)
    limit = max_steps if max_steps >= 0 else max(30_000_000, 1000 * problem.size)
    steps = 0
    while (gap := problem.gap()) >= tol and steps < limit:
        chosen = working.choose(problem.state)
        goal = tol if len(chosen) == problem.size else max(tol / 2, _BLOCK_REDUCTION * gap)
        taken = problem.improve(chosen, goal, min(limit - steps, _round_steps(len(chosen))))
        if not taken:
            break
        steps += taken
    return problem.solution(gap, steps)


def _round_steps(size: int) -> int:
    return min(_ROUND_WORK // size, 2000 + 100 * size)


class _Problem:
    """A dual on a Gram matrix, and the current state of all its variables."""

    def __init__(self, gram: GramRows, dual: Dual, start: np.ndarray | None) -> None:
        self.gram, self.dual, self.size = gram, dual, len(dual.target)
        self.state = dual.feasible_state(start)
        self.beta, self.residual = self.state[BETA, : self.size], self.state[RESIDUAL, : self.size]
        self.groups = range(len(dual.totals))
        self.may_diverge = dual.upper.max() == np.inf
        if start is not None or any(dual.totals):
            self._account_for(np.arange(self.size), self.beta)

    def gap(self) -> float:
        return max(0.0, *(gain - cost for gain, cost in map(self._extremes, self.groups)))

    def improve(self, chosen: np.ndarray, tol: float, max_steps: int) -> int:
        """Optimise the `chosen` variables alone. Return the steps taken, or 0 if none moved."""
        m = len(chosen)
        local = new_state(m, len(self.groups))
        local[:UP, :m] = self.state[:UP, chosen]
        mark_all(local, self.dual.epsilon)
        Q = self.gram.padded_block(self._samples(chosen))
        if self.dual.ridge is not None:
            Q[range(m), range(m)] += self.dual.ridge[chosen]
        steps = optimise(Q, local, self.dual.epsilon, tol, max_steps)
        changes = local[BETA, :m] - self.beta[chosen]
        self.state[:, chosen] = local[:, :m]
        self._account_for(chosen, changes, known=True)
        if self.may_diverge and self.beta.any():
            self._stretch(np.abs(Q.diagonal()).max())
        return steps if changes.any() else 0

    def solution(self, gap: float, steps: int) -> Solution:
        dual, beta = self.dual, self.beta
        linear, quadratic = self._terms()
        if not np.isfinite(quadratic):
            raise SeqsvmError("The kernel's values overflow. Scale the features, or lower gamma.")
        multipliers = [multiplier(self.state, group) for group in self.groups]
        return Solution(
            coefficients=beta.copy() if dual.samples is None else np.bincount(dual.samples, beta),
            intercept=sum(multipliers) / len(multipliers),
            objective=linear - quadratic / 2,
            squared_norm=quadratic if dual.ridge is None else quadratic - dual.ridge @ beta**2,
            gap=gap,
            steps=steps,
            half_spread=(multipliers[-1] - multipliers[0]) / 2,
        )

    def _extremes(self, group: int) -> tuple[float, float]:
        return extremes(self.state, group)

    def _samples(self, variables: np.ndarray) -> np.ndarray:
        return variables if self.dual.samples is None else self.dual.samples[variables]

    def _terms(self) -> tuple[float, float]:
        """Return t'b - epsilon |b|_1 and b'Qb."""
        dual, beta = self.dual, self.beta
        linear = dual.target @ beta - (dual.epsilon and dual.epsilon * np.abs(beta).sum())
        return linear, beta @ (dual.target - self.residual)

    def _account_for(self, variables: np.ndarray, changes: np.ndarray, known: bool = False) -> None:
        """Update the residuals after `changes`. Those of the `variables` may be `known` already."""
        moved = changes.nonzero()[0]
        if not len(moved) or (known and len(variables) == self.size):
            return
        kept = self.residual[variables]
        product = self.gram.product(self._samples(variables[moved]), changes[moved])
        self.residual -= product if self.dual.samples is None else product[self.dual.samples]
        if known:
            self.residual[variables] = kept
        elif self.dual.ridge is not None:
            self.residual[variables] -= self.dual.ridge[variables] * changes

    def _stretch(self, scale: float) -> None:
        """Without a box, go to the best multiple of b, which soon shows if there is no best."""
        with np.errstate(over="ignore", invalid="ignore"):
            linear, quadratic = self._terms()
            unresolved = _NARROWEST_MARGIN * scale * np.abs(self.beta).sum() ** 2
        if self.dual.ridge is not None:
            if not 0 <= quadratic < np.inf:
                raise UnboundedError(
                    "A squared loss has no optimum with this kernel, which is indefinite. "
                    "Lower C, use the default loss, or wrap the kernel in Repaired."
                )
        elif not unresolved < quadratic < np.inf:
            raise UnboundedError("No function fits the samples without error. Give a finite C.")
        elif linear > 2 * quadratic:
            self.beta *= linear / quadratic
            self.residual += (self.residual - self.dual.target) * (linear / quadratic - 1)


class _WorkingSet:
    """Chooses the worst violators on each side, and free variables of the last set."""

    def __init__(self, n: int, size: int) -> None:
        self._n = n
        self._largest = min(4096, max(32, int((memory_budget() / 64) ** 0.5)))
        self._size = min(n if n <= _WHOLE else size, self._largest)
        self._newest = np.empty(0, np.intp)
        self._visits = 0

    def choose(self, state: np.ndarray) -> np.ndarray:
        if self._size >= self._n:
            return np.arange(self._n)
        self._grow_if_slow(state)
        taken = np.zeros(state.shape[1], bool)
        kept = self._newest[is_free(state[:, self._newest])][: self._size // 2]
        count = (self._size - len(kept)) // (len(state) - UP)
        for row in range(UP, len(state)):
            order = state[RESIDUAL] + state[row]
            if (row - UP) % 2 == 0:
                np.negative(order, out=order)
            best = order.argpartition(count)[:count]
            taken[best[order[best] < np.inf]] = True
        taken[kept] = False
        self._newest = taken.nonzero()[0]
        taken[kept] = True
        return taken.nonzero()[0]

    def _grow_if_slow(self, state: np.ndarray) -> None:
        """Double the set once it has been through the support vectors several times."""
        self._visits += self._size
        if self._visits > 8 * max(self._size, np.count_nonzero(state[BETA])):
            self._size, self._visits = min(2 * self._size, self._largest, self._n), 0
