"""Exact leave-one-out, by taking each variable out of the full solution."""

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.core.parallel import run, stop_if_cancelled
from seqsvm.solver.decomposition import padded_system, solve
from seqsvm.solver.dual import Dual
from seqsvm.solver.newton import optimise
from seqsvm.solver.rows import GramRows, subtract_product
from seqsvm.solver.state import (
    BETA,
    LOWER,
    RESIDUAL,
    UPPER,
    free_variables,
    mark,
    multiplier,
    restore_sum,
)

_MOST_WORK = 2**28  # steps x variables for one sample; a harder one is left to a refit
_TASK_WORK = 2**15  # samples x variables


def leave_one_out(gram: GramRows, dual: Dual, tol: float) -> np.ndarray:
    """Return each f(x_i) under the machine trained without sample i, or NaN where that is hard.

    The dual must be convex, with one variable for each sample and one sum, which is zero. Then a
    sample without a coefficient changes nothing, provided that free variables fix the intercept.
    """
    n, epsilon = gram.size, dual.epsilon
    Q = padded_system(gram, np.arange(n), dual.ridge)
    full = dual.feasible_state(solve(gram, dual, tol).coefficients)
    subtract_product(Q, full[BETA], full[RESIDUAL])
    limit = _MOST_WORK // n

    def without(i: int) -> float:
        stop_if_cancelled()
        state = full.copy()
        _hold_at_zero(state, i, epsilon)
        subtract_product(Q, state[BETA] - full[BETA], state[RESIDUAL])
        if optimise(Q, state, epsilon, tol, limit) == limit:
            return np.nan
        return dual.target[i] - state[RESIDUAL, i] + multiplier(state, 0)

    def fill(samples: np.ndarray) -> None:
        scores[samples] = [without(i) for i in samples.tolist()]

    scores = dual.target - full[RESIDUAL, :n] + multiplier(full, 0)
    pending = full[BETA].nonzero()[0] if len(free_variables(full)) else np.arange(n)
    run(fill, np.array_split(pending, 1 + len(pending) * n // _TASK_WORK), label="Validating")
    return scores


@jit
def _hold_at_zero(state: np.ndarray, i: int, epsilon: float) -> None:
    state[BETA, i] = state[LOWER, i] = state[UPPER, i] = 0
    mark(state, i, epsilon)
    restore_sum(state, 0, 0.0, epsilon)
