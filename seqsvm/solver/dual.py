"""The one quadratic programme behind every support vector machine, and its solution."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.solver.state import (
    BETA,
    GROUP,
    LOWER,
    RESIDUAL,
    UPPER,
    count_groups,
    mark,
    multiplier,
    new_state,
    objective_terms,
    restore_sum,
)

Figure = Any  # a number, or an array with one for each of several machines

_NO_START = np.empty(0)


class Dual(NamedTuple):
    """Minimise 1/2 b'(K + diag(ridge))b - target'b + epsilon |b|_1 over signed coefficients b.

    Attributes
    ----------
    lower, upper
        The box of each variable, which holds zero and may be infinite.
    ridge
        What is added to the diagonal, or empty.
    total
        What the variables must add up to. Those of a second group add up to its negative.
    groups
        Which variables are in the second group, or empty.
    samples
        The sample of each variable, if that is not one each. A sample's variables add up.
    """

    target: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    epsilon: float = 0.0
    ridge: np.ndarray = np.empty(0)
    total: Figure = 0.0
    groups: np.ndarray = np.empty(0, bool)
    samples: np.ndarray | None = None

    def feasible_state(self, start: np.ndarray | None) -> np.ndarray:
        """Return a state near the samples' coefficients `start`, with `target` as its residual."""
        if start is None:
            start = _NO_START
        elif self.samples is not None:
            start = start[self.samples]
        box = self.lower, self.upper
        return state_near(start, self.target, *box, self.epsilon, self.total, self.groups)


class Solution(NamedTuple):
    """A machine, f(x) = sum_i coefficients_i K(x_i, x) + intercept, or several, one after another.

    Attributes
    ----------
    objective
        The value of the programme, with the sign that makes it the primal's minimum.
    squared_norm
        |w|^2, which is coefficients' K coefficients.
    half_spread
        With two groups, half of the second's multiplier less the first's.
    gap
        The largest violation of the optimality conditions, which `tol` bounds.
    """

    coefficients: np.ndarray
    intercept: Figure
    objective: Figure = np.nan
    squared_norm: Figure = np.nan
    half_spread: Figure = 0.0
    gap: Figure = 0.0
    steps: Figure = 0

    @classmethod
    def join(cls, solutions: Sequence["Solution"]) -> "Solution":
        """Return the `solutions` as one, with arrays for figures."""
        coefficients, *figures = zip(*solutions, strict=True)
        return cls(np.concatenate(coefficients), *map(np.array, figures))


@jit
def figures_of(
    state: np.ndarray, target: np.ndarray, ridge: np.ndarray, epsilon: float
) -> tuple[float, float, float, float]:
    """Return the first four figures of the `Solution` that `state` holds."""
    linear, quadratic = objective_terms(state, target, epsilon)
    squared_norm = quadratic
    for i in range(len(ridge)):
        squared_norm -= ridge[i] * state[BETA, i] * state[BETA, i]
    first, last = multiplier(state, 0), multiplier(state, count_groups(state) - 1)
    return (first + last) / 2, linear - quadratic / 2, squared_norm, (last - first) / 2


@jit
def state_near(
    start: np.ndarray,
    target: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    epsilon: float,
    total: float,
    groups: np.ndarray,
) -> np.ndarray:
    """Do what `Dual.feasible_state` does, from the variables' `start`, which may be empty."""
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
        restore_sum(state, group, -total if group else total, epsilon)
    return state
