"""The dual of a linear-programming machine, of which HiGHS sees only the part that matters."""

from typing import Any

import numpy as np

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import interruptible
from seqsvm.kernels.precomputed import checked_overflow
from seqsvm.solver.dual import Solution
from seqsvm.solver.rows import GramRows

_FEWEST_ADDED = 32  # constraints per round
_NEAR = 0.1  # to binding: such a constraint may well be violated in the next round
_NEAR_PROFIT = 0.3  # of the typical gain: the same for a variable that is zero


def solve_linear(
    gram: GramRows,
    samples: np.ndarray,
    signs: np.ndarray,
    gains: np.ndarray,
    costs: np.ndarray,
    tol: float,
) -> Solution:
    """Maximise gains'v over 0 <= v <= costs, with sum(u) = 0 and |K u| <= 1.

    Each variable v adds to its sample's u with its sign. The multipliers of the constraints are the
    coefficients and the intercept. Few constraints bind, so they are added as they are violated,
    and a variable that is zero stays out until it would gain.
    """
    # HiGHS's tolerances are absolute, so v is counted in a unit that brings K u near to 1.
    unit = min(costs.mean(), 1 / _magnitude(gram))
    basis, sides, rows = np.empty(0, np.intp), np.empty(0), np.empty((0, len(samples)))
    inside, steps, lowest = np.ones(len(samples), bool), 0, np.inf
    while True:
        found = _maximise(gains[inside], rows[:, inside], signs[inside], costs[inside] / unit)
        prices, intercept = -found.ineqlin.marginals, -found.eqlin.marginals[0]
        steps, used = steps + found.nit, inside.nonzero()[0][found.x != 0]
        pulls = gram.product(samples[used], unit * signs[used] * found.x[found.x != 0])
        excess = np.abs(checked_overflow(pulls)) - 1
        excess[basis[sides * pulls[basis] > 0]] = -1  # HiGHS has met those to its own tolerance
        profits = gains - np.einsum("c,cv->v", prices, rows) - intercept * signs
        if excess.max() < tol and profits[~inside].max(initial=0) <= 0:
            break
        primal = prices.sum() + np.maximum(profits, 0) @ costs / unit
        stalled, lowest = primal >= lowest * (1 - 1e-6), min(primal, lowest)
        # Dropping only after progress cannot cycle.
        inside = (profits > -_NEAR_PROFIT * np.abs(profits).mean()) | (inside & stalled)
        inside[used] = True
        kept = (found.ineqlin.residual < _NEAR) | stalled
        worst = np.argsort(-excess)[: max(_FEWEST_ADDED, kept.sum())]
        worst = worst[excess[worst] > -_NEAR]
        added = [gram.product(one, unit * np.sign(pulls[one]))[samples] for one in worst[:, None]]
        basis, sides = np.append(basis[kept], worst), np.append(sides[kept], np.sign(pulls[worst]))
        rows = checked_overflow(np.vstack([rows[kept], *(row * signs for row in added)]))
    coefficients = np.bincount(basis, unit * sides * prices, gram.size)
    gap = max(0.0, excess.max())
    return Solution(coefficients, intercept, -unit * found.fun, gap=gap, steps=max(1, steps))


def _maximise(gains: np.ndarray, rows: np.ndarray, signs: np.ndarray, ceilings: np.ndarray) -> Any:
    """Maximise gains'v over 0 <= v <= ceilings, with signs'v = 0 and rows v <= 1."""
    from scipy.optimize import linprog

    bounds = np.column_stack([np.zeros(len(ceilings)), ceilings])
    programme = -gains, rows, np.ones(len(rows)), [signs], [0], bounds
    found = interruptible(linprog, *programme, options={"presolve": False})
    if not found.success:
        raise SeqsvmError(
            "The linear programme is too ill-conditioned to solve. Scale the features, or lower C. "
            f"HiGHS says: {found.message}"
        )
    return found


def _magnitude(gram: GramRows) -> float:
    """Return the size of the kernel's values, as a few samples show it."""
    some = np.arange(0, gram.size, 1 + gram.size // _FEWEST_ADDED)
    return float(np.abs(checked_overflow(gram.block(some))).max()) or 1.0
