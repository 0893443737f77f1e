"""Sequential minimal optimisation on a dense block, as branch-free vector passes.

Each step raises one variable of a `state` and lowers another. Pairs are chosen by second-order
information (Fan, Chen and Lin 2005).
"""

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    Lanes,
    lane_numbers,
    lanes,
    load,
    max_lane,
    maximum,
    multiply_add,
    splat,
    store,
    where,
)
from seqsvm.solver.state import BETA, DOWN, RESIDUAL, UP, count_groups, move, stop_of

_FLATTEST = 1e-12  # stands in for a curvature that is zero or negative


@inline
def _last_best(values: Lanes, places: Lanes) -> tuple[float, int]:
    # Ties go to the last variable, as in LIBSVM, whatever the vector width.
    best = max_lane(values)
    return best, int(max_lane(where(values == best, places, 0)))


@inline
def _update_and_pick(
    Q: np.ndarray, state: np.ndarray, i: int, rise: float, j: int, fall: float, group: int
) -> tuple[float, int]:
    """Bring the residual up to date after a step, and find the largest gain in `group`."""
    m = state.shape[1]
    best, places, here = splat(Q, -np.inf), splat(Q, 0), lane_numbers(Q)
    for k in range(0, m, lanes(Q)):
        residual = multiply_add(load(Q, i * m + k), -rise, load(state, RESIDUAL * m + k))
        residual = multiply_add(load(Q, j * m + k), -fall, residual)
        store(state, RESIDUAL * m + k, residual)
        gain = residual + load(state, (UP + 2 * group) * m + k)
        places = where(gain >= best, here, places)
        best = maximum(gain, best)
        here += lanes(Q)
    return _last_best(best, places)


@inline
def _pick_partner(
    Q: np.ndarray, diagonal: np.ndarray, state: np.ndarray, i: int, gain: float, group: int
) -> tuple[float, int]:
    """Return the gap of `group`, and the variable whose step with `i` would gain the most."""
    m = state.shape[1]
    best, places, here, gap = splat(Q, -1), splat(Q, 0), lane_numbers(Q), splat(Q, 0)
    own = diagonal[i]
    for k in range(0, m, lanes(Q)):
        cost = load(state, RESIDUAL * m + k) + load(state, (DOWN + 2 * group) * m + k)
        slope = maximum(gain - cost, 0)
        curvature = multiply_add(load(Q, i * m + k), -2, load(diagonal, k) + own)
        benefit = slope * slope / maximum(curvature, _FLATTEST)
        places = where(benefit >= best, here, places)
        best, gap = maximum(benefit, best), maximum(slope, gap)
        here += lanes(Q)
    return max_lane(gap), _last_best(best, places)[1]


@jit
def smo(Q: np.ndarray, state: np.ndarray, epsilon: float, tol: float, max_steps: int) -> int:
    """Improve a feasible `state` until its gap is below `tol`, and return the steps taken.

    `Q` is float64, square and as wide as `state`, with finite padding.
    """
    n_groups = count_groups(state)
    diagonal = np.empty(len(Q))
    for i in range(len(Q)):
        diagonal[i] = Q[i, i]
    steps = settled = group = i = j = 0
    rise = fall = 0.0
    while True:
        gain, i = _update_and_pick(Q, state, i, rise, j, fall, group)
        if settled == n_groups or steps == max_steps:
            return steps
        gap, j = _pick_partner(Q, diagonal, state, i, gain, group)
        rise = fall = 0.0
        settled += 1
        if gap >= tol:
            slope = gain - state[RESIDUAL, j] - state[DOWN + 2 * group, j]
            step = slope / max(diagonal[i] + diagonal[j] - 2 * Q[i, j], _FLATTEST)
            step = min(step, stop_of(state, i, 1.0, epsilon) - state[BETA, i])
            step = min(step, state[BETA, j] - stop_of(state, j, -1.0, epsilon))
            rise, fall = move(state, i, step, epsilon), move(state, j, -step, epsilon)
            if rise or fall:  # or else the step is lost in rounding
                steps, settled = steps + 1, 0
        group = n_groups - 1 - group
