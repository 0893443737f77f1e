"""Sequential minimal optimisation on a dense block, as branch-free vector passes.

    minimise    1/2 b'Qb - t'b + epsilon |b|_1
    subject to  lower <= b <= upper,  and a fixed sum of b in each group

The residual r = t - Qb is kept up to date. Raising b_i gains r_i + up_i and lowering b_j costs
r_j + down_j, where `up` and `down` hold the slope of the epsilon term, or an infinity that bars
the move. The largest gain less the smallest cost in a group is the gap, zero at the optimum. Pairs
are chosen by second-order information (Fan, Chen and Lin 2005).

A problem's vectors are the rows of one array, `state`, whose width is a multiple of `PADDING`.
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
    min_lane,
    minimum,
    multiply_add,
    splat,
    store,
    where,
)

BETA, RESIDUAL, LOWER, UPPER, GROUP, UP, DOWN = range(7)  # a second group has its own UP and DOWN
PADDING = 8

_FLATTEST = 1e-12  # stands in for a curvature that is zero or negative
_SNAP = 1 - 1e-12  # a step this close to a bound reaches it


def new_state(size: int, n_groups: int = 1) -> np.ndarray:
    """Return the state of `size` variables, all held at zero."""
    return np.zeros((UP + 2 * n_groups, size + -size % PADDING))


@inline
def mark(state: np.ndarray, i: int, epsilon: float) -> None:
    """Record how variable `i` may move."""
    beta, row = state[BETA, i], 2 * int(state[GROUP, i])
    state[UP + row, i] = -np.inf if beta >= state[UPPER, i] else epsilon if beta < 0 else -epsilon
    state[DOWN + row, i] = np.inf if beta <= state[LOWER, i] else -epsilon if beta > 0 else epsilon


@jit
def mark_all(state: np.ndarray, epsilon: float) -> None:
    """Record how each variable may move."""
    for row in range(UP, len(state), 2):
        for i in range(state.shape[1]):
            state[row, i], state[row + 1, i] = -np.inf, np.inf
    for i in range(state.shape[1]):
        mark(state, i, epsilon)


@inline
def stop_of(state: np.ndarray, i: int, direction: float, epsilon: float) -> float:
    """Return the bound, or the kink at zero, that ends a move of variable `i`."""
    if epsilon > 0 and state[BETA, i] * direction < 0:
        return 0.0
    return state[UPPER, i] if direction > 0 else state[LOWER, i]


@inline
def move(state: np.ndarray, i: int, change: float, epsilon: float) -> float:
    """Add `change` to variable `i`, as far as its stop, and return what was added."""
    old, stop = state[BETA, i], stop_of(state, i, change, epsilon)
    state[BETA, i] = stop if abs(change) >= _SNAP * abs(stop - old) else old + change
    mark(state, i, epsilon)
    return state[BETA, i] - old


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
    """Improve a feasible, marked `state` until its gap is below `tol`, and return the steps taken.

    `Q` is float64, square and as wide as `state`, with finite padding.
    """
    n_groups = (len(state) - UP) // 2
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
            steps, settled = steps + 1, 0
        group = n_groups - 1 - group


@jit
def extremes(state: np.ndarray, group: int) -> tuple[float, float]:
    """Return the largest gain and the smallest cost in `group`."""
    m = state.shape[1]
    gain, cost = splat(state, -np.inf), splat(state, np.inf)
    for k in range(0, m, lanes(state)):
        residual = load(state, RESIDUAL * m + k)
        gain = maximum(residual + load(state, (UP + 2 * group) * m + k), gain)
        cost = minimum(residual + load(state, (DOWN + 2 * group) * m + k), cost)
    return max_lane(gain), min_lane(cost)


@jit
def multiplier(state: np.ndarray, group: int) -> float:
    """Return the multiplier of a group's sum: the mean over its free variables, as in LIBSVM."""
    total = count = 0.0
    for i in range(state.shape[1]):
        if state[UP + 2 * group, i] == state[DOWN + 2 * group, i]:
            total += state[RESIDUAL, i] + state[UP + 2 * group, i]
            count += 1
    if count:
        return total / count
    gain, cost = extremes(state, group)
    return cost if gain == -np.inf else gain if cost == np.inf else (gain + cost) / 2


@jit
def restore_sum(state: np.ndarray, group: int, total: float, epsilon: float) -> None:
    """Move as few variables as it takes, free ones first, for `group` to add up to `total`."""
    missing, size = total, abs(total)
    for i in range(state.shape[1]):
        if state[GROUP, i] == group:
            missing -= state[BETA, i]
            size += abs(state[BETA, i])
    for sweep in range(3):
        for i in range(state.shape[1]):
            if abs(missing) <= 1e-13 * size:
                return
            free = state[UP + 2 * group, i] == state[DOWN + 2 * group, i]
            shrinks = state[BETA, i] * missing < 0
            if state[GROUP, i] == group and (sweep == 2 or (shrinks if sweep else free)):
                missing -= move(state, i, missing, epsilon)
