"""The one quadratic programme behind every support vector machine, and its solution."""

from dataclasses import dataclass

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.solver.state import BETA, GROUP, LOWER, RESIDUAL, UPPER, mark, new_state, restore_sum

_NO_GROUPS, _NO_START = np.empty(0, bool), np.empty(0)


@dataclass
class Dual:
    """Minimise 1/2 b'(K + diag(ridge))b - target'b + epsilon |b|_1 over signed coefficients b.

    Attributes
    ----------
    lower, upper
        The box of each variable, which holds zero and may be infinite.
    totals
        What the variables of each group, one or two, must add up to.
    groups
        Which variables are in the second group, if there is one.
    samples
        The sample of each variable, if that is not one each. A sample's variables add up.
    """

    target: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    epsilon: float = 0.0
    ridge: np.ndarray | None = None
    totals: tuple[float, ...] = (0.0,)
    groups: np.ndarray | None = None
    samples: np.ndarray | None = None

    def feasible_state(self, start: np.ndarray | None) -> np.ndarray:
        """Return a state near the samples' coefficients `start`, with `target` as its residual."""
        if start is None:
            start = _NO_START
        elif self.samples is not None:
            start = start[self.samples]
        groups = _NO_GROUPS if self.groups is None else self.groups
        box, totals = (self.lower, self.upper), (self.totals[0], self.totals[-1])
        return _feasible_state(self.target, *box, self.epsilon, totals, groups, start)


@dataclass
class Solution:
    """One machine, f(x) = sum_i coefficients_i K(x_i, x) + intercept.

    Attributes
    ----------
    objective
        The value of the programme, with the sign that makes it the primal's minimum.
    squared_norm
        |w|^2, which is coefficients' K coefficients.
    gap
        The largest violation of the optimality conditions, which `tol` bounds.
    half_spread
        With two groups, half of the second's multiplier less the first's.
    """

    coefficients: np.ndarray
    intercept: float
    objective: float = np.nan
    squared_norm: float = np.nan
    gap: float = 0.0
    steps: int = 0
    half_spread: float = 0.0

    def scaled(self, factor: float) -> "Solution":
        """Return the machine whose f is `factor` times this one's."""
        machine = factor * self.coefficients, factor * self.intercept
        norm = factor**2 * self.squared_norm
        return Solution(*machine, self.objective, norm, self.gap, self.steps, self.half_spread)


@jit
def _feasible_state(
    target: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    epsilon: float,
    totals: tuple[float, float],
    groups: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    n_groups = 2 if len(groups) else 1
    state = new_state(len(target), n_groups)
    for i in range(len(target)):
        state[RESIDUAL, i], state[LOWER, i], state[UPPER, i] = target[i], lower[i], upper[i]
        if len(groups):
            state[GROUP, i] = groups[i]
        if len(start):
            state[BETA, i] = min(max(start[i], lower[i]), upper[i])
        mark(state, i, epsilon)
    for group in range(n_groups):
        restore_sum(state, group, totals[group], epsilon)
    return state
