"""Exact leave-one-out, by taking each variable out of the full solution."""

import numpy as np

from seqsvm.core.parallel import run
from seqsvm.solver.decomposition import solve
from seqsvm.solver.dual import Dual
from seqsvm.solver.newton import is_free, optimise
from seqsvm.solver.rows import GramRows
from seqsvm.solver.smo import BETA, LOWER, RESIDUAL, UPPER, mark_all, multiplier, restore_sum

_MOST_WORK = 2**28  # steps x variables for one sample; a harder one is left to a refit
_TASK_WORK = 2**15  # samples x variables


def leave_one_out(gram: GramRows, dual: Dual, tol: float) -> np.ndarray:
    """Return each f(x_i) under the machine trained without sample i, or NaN where that is hard.

    The dual must be convex, with one variable for each sample and one sum, which is zero. Then a
    sample without a coefficient changes nothing, provided that free variables fix the intercept.
    """
    n, epsilon = gram.size, dual.epsilon
    Q = gram.padded_block(np.arange(n))
    if dual.ridge is not None:
        Q[range(n), range(n)] += dual.ridge
    full = dual.feasible_state(solve(gram, dual, tol).coefficients)
    full[RESIDUAL] -= full[BETA] @ Q
    limit = _MOST_WORK // n

    def without(i: int) -> float:
        state = full.copy()
        state[BETA, i] = state[LOWER, i] = state[UPPER, i] = 0
        mark_all(state, epsilon)
        restore_sum(state, 0, 0.0, epsilon)
        moved = (state[BETA] != full[BETA]).nonzero()[0]
        state[RESIDUAL] -= (state[BETA, moved] - full[BETA, moved]) @ Q[moved]
        if optimise(Q, state, epsilon, tol, limit) == limit:
            return np.nan
        return dual.target[i] - state[RESIDUAL, i] + multiplier(state, 0)

    def fill(samples: np.ndarray) -> None:
        scores[samples] = [without(i) for i in samples.tolist()]

    scores = dual.target - full[RESIDUAL, :n] + multiplier(full, 0)
    pending = full[BETA].nonzero()[0] if is_free(full).any() else np.arange(n)
    run(fill, np.array_split(pending, 1 + len(pending) * n // _TASK_WORK), label="Validating")
    return scores
