"""The one quadratic programme behind every support vector machine, and its solution."""

from dataclasses import dataclass, replace

import numpy as np

from seqsvm.solver.smo import (
    BETA,
    GROUP,
    LOWER,
    RESIDUAL,
    UPPER,
    mark_all,
    new_state,
    restore_sum,
)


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
        n = len(self.target)
        state = new_state(n, len(self.totals))
        state[RESIDUAL, :n] = self.target
        state[LOWER, :n], state[UPPER, :n] = self.lower, self.upper
        if self.groups is not None:
            state[GROUP, :n] = self.groups
        if start is not None:
            wanted = start if self.samples is None else start[self.samples]
            state[BETA, :n] = np.minimum(np.maximum(wanted, self.lower), self.upper)
        mark_all(state, self.epsilon)
        for group, total in enumerate(self.totals):
            restore_sum(state, group, total, self.epsilon)
        return state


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
        return replace(
            self,
            coefficients=factor * self.coefficients,
            intercept=factor * self.intercept,
            squared_norm=factor**2 * self.squared_norm,
        )
