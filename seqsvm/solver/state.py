"""The solver's variables, as the rows of one array whose width is a multiple of `PADDING`.

    minimise    1/2 b'Qb - t'b + epsilon |b|_1
    subject to  lower <= b <= upper,  and a fixed sum of b in each group

The residual r = t - Qb is kept up to date. Raising b_i gains r_i + up_i and lowering b_j costs
r_j + down_j, where `up` and `down` hold the slope of the epsilon term, or an infinity that bars
the move. The largest gain less the smallest cost in a group is the gap, zero at the optimum.
"""

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import lanes, load, max_lane, maximum, min_lane, minimum, splat

BETA, RESIDUAL, LOWER, UPPER, GROUP, UP, DOWN = range(7)  # a second group has its own UP and DOWN
PADDING = 8

_SNAP = 1 - 1e-12  # a step this close to a bound reaches it


@inline
def new_state(size: int, n_groups: int) -> np.ndarray:
    """Return the state of `size` variables, all held at zero."""
    state = np.zeros((UP + 2 * n_groups, size + -size % PADDING))
    for row in range(UP, len(state), 2):
        for i in range(state.shape[1]):
            state[row, i], state[row + 1, i] = -np.inf, np.inf
    return state


@inline
def count_groups(state: np.ndarray) -> int:
    """Return the number of groups, each of which has a fixed sum."""
    return (len(state) - UP) // 2


@inline
def mark(state: np.ndarray, i: int, epsilon: float) -> None:
    """Record how variable `i` may move."""
    beta, row = state[BETA, i], 2 * int(state[GROUP, i])
    state[UP + row, i] = -np.inf if beta >= state[UPPER, i] else epsilon if beta < 0 else -epsilon
    state[DOWN + row, i] = np.inf if beta <= state[LOWER, i] else -epsilon if beta > 0 else epsilon


@inline
def is_free(state: np.ndarray, i: int) -> bool:
    """Return whether variable `i` may move both ways."""
    row = 2 * int(state[GROUP, i])
    return state[UP + row, i] == state[DOWN + row, i]


def free_variables(state: np.ndarray) -> np.ndarray:
    """Return the variables that may move both ways."""
    return (state[UP::2] == state[DOWN::2]).any(axis=0).nonzero()[0]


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
            shrinks = state[BETA, i] * missing < 0
            suits = sweep == 2 or (shrinks if sweep else is_free(state, i))
            if state[GROUP, i] == group and suits:
                missing -= move(state, i, missing, epsilon)


@inline
def _extremes(state: np.ndarray, group: int) -> tuple[float, float]:
    """Return the largest gain and the smallest cost in `group`."""
    m = state.shape[1]
    gain, cost = splat(state, -np.inf), splat(state, np.inf)
    for k in range(0, m, lanes(state)):
        residual = load(state, RESIDUAL * m + k)
        gain = maximum(residual + load(state, (UP + 2 * group) * m + k), gain)
        cost = minimum(residual + load(state, (DOWN + 2 * group) * m + k), cost)
    return max_lane(gain), min_lane(cost)


@jit
def gap_of(state: np.ndarray) -> float:
    """Return the largest gap of any group."""
    gap = 0.0
    for group in range(count_groups(state)):
        gain, cost = _extremes(state, group)
        gap = max(gap, gain - cost)
    return gap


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
    gain, cost = _extremes(state, group)
    return cost if gain == -np.inf else gain if cost == np.inf else (gain + cost) / 2


@jit
def objective_terms(state: np.ndarray, target: np.ndarray, epsilon: float) -> tuple[float, float]:
    """Return t'b - epsilon |b|_1 and b'Qb."""
    linear = quadratic = 0.0
    for i in range(len(target)):
        beta = state[BETA, i]
        linear += target[i] * beta - epsilon * abs(beta)
        quadratic += beta * (target[i] - state[RESIDUAL, i])
    return linear, quadratic
