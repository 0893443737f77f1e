"""Which variables to optimise next, and how they leave and rejoin the whole state."""

import math
from itertools import count

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.solver.state import BETA, RESIDUAL, UP, count_groups, is_free, multiplier, new_state

_BLOCKED_ROUNDS = 5  # that move under half of the set, after which violators take turns
_SWEEPS = 5  # through the free variables, after which a set that cannot hold them is too small
_PATIENT_SWEEPS = 15  # through all support vectors, after which any set is


class WorkingSet:
    """Chooses the worst violators on each side, and the free variables that were new last time.

    In few dimensions the worst violators are all outliers, which undo each other, so that few of
    them can move. Then most places go to violators of any degree, taken in turn.
    """

    def __init__(self, n: int, size: int, largest: int) -> None:
        self._size, self._largest = size, min(max(size, largest), n)
        self._newest = np.zeros(n, bool)
        self._visits = self._cursor = self._blocked = 0
        # Steps of the golden section reach every variable, and mix any order that they are in.
        self._stride = next(s for s in count(int(0.618 * n)) if math.gcd(s, n) == 1)

    def choose(self, state: np.ndarray, least: float) -> np.ndarray:
        """Return the next variables, in order. A violation below `least` can wait."""
        if self._size >= len(self._newest):
            return np.arange(len(self._newest))
        taken = _keep_free(state, self._newest, self._size // 2)
        room = self._size - int(np.count_nonzero(taken))
        if self._blocked >= _BLOCKED_ROUNDS:
            turn = room * 3 // 4, least, self._cursor, self._stride
            self._cursor, added = _take_in_turn(state, taken, self._newest, *turn)
            room -= added
        return _take_worst(state, taken, self._newest, room)

    def adapt(self, state: np.ndarray, n_moved: int) -> None:
        """Double the set if it is too small, given how many of its variables have just moved."""
        self._visits += n_moved
        blocked = 2 * n_moved < self._size
        self._blocked += blocked
        if self._visits > _SWEEPS * self._size:
            n_free, n_support = _census(state)
            crowded = not blocked and 3 * n_free > 2 * self._size
            if self._visits > (_SWEEPS * n_free if crowded else _PATIENT_SWEEPS * n_support):
                self._size, self._visits = min(2 * self._size, self._largest), 0


@jit
def _census(state: np.ndarray) -> tuple[int, int]:
    n_free = n_support = 0
    for i in range(state.shape[1]):
        n_support += state[BETA, i] != 0
        n_free += is_free(state, i)
    return n_free, n_support


@inline
def _replace_least(keys: np.ndarray, members: np.ndarray, key: float, member: int) -> None:
    """Sift `member` down from the top of a heap."""
    place = 0
    while 2 * place + 1 < len(keys):
        left, right = 2 * place + 1, min(2 * place + 2, len(keys) - 1)
        child = right if keys[right] < keys[left] else left
        if keys[child] >= key:
            break
        keys[place], members[place] = keys[child], members[child]
        place = child
    keys[place], members[place] = key, member


@jit
def _keep_free(state: np.ndarray, newest: np.ndarray, most: int) -> np.ndarray:
    """Return which of the `newest` variables stay, and clear `newest`."""
    kept = np.zeros(len(newest), np.bool_)
    for i in range(len(newest)):
        if newest[i]:
            newest[i], kept[i] = False, most > 0 and is_free(state, i)
            most -= kept[i]
    return kept


@jit
def _take_in_turn(
    state: np.ndarray,
    kept: np.ndarray,
    newest: np.ndarray,
    room: int,
    least: float,
    cursor: int,
    stride: int,
) -> tuple[int, int]:
    """Mark the next violators as `newest`, as many on each side. Return the cursor and count."""
    n, sides, added = len(newest), len(state) - UP, 0
    middles, places = np.empty(sides), np.empty(sides, np.int64)
    for side in range(sides):
        middles[side], places[side] = multiplier(state, side // 2), room // sides
    for _ in range(n):
        cursor += stride - (n if cursor + stride >= n else 0)
        for side in range(sides):
            excess = state[RESIDUAL, cursor] + state[UP + side, cursor] - middles[side]
            if (-excess if side % 2 else excess) > least and places[side] and not kept[cursor]:
                newest[cursor], places[side], added = True, places[side] - 1, added + 1
        if added > room - sides:
            break
    return cursor, added


@jit
def _take_worst(state: np.ndarray, kept: np.ndarray, newest: np.ndarray, room: int) -> np.ndarray:
    """Mark the worst violators on each side as `newest`, and return all that are taken."""
    # NumPy's partition breaks ties differently on each CPU, so a heap finds them.
    n, each = len(newest), room // (len(state) - UP)
    keys, members = np.empty(each), np.empty(each, np.int64)
    for row in range(UP, len(state)):
        sign = -1.0 if (row - UP) % 2 else 1.0
        for k in range(each):
            keys[k] = -np.inf
        for i in range(n):
            key = sign * (state[RESIDUAL, i] + state[row, i])
            if key > keys[0]:
                _replace_least(keys, members, key, i)
        for k in range(each):
            if keys[k] > -np.inf:
                newest[members[k]] = not kept[members[k]]
    chosen, m = np.empty(n, np.int64), 0
    for i in range(n):
        if kept[i] | newest[i]:
            chosen[m] = i
            m += 1
    return chosen[:m]


@jit
def excerpt(state: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return the state of the `chosen` variables alone."""
    part = new_state(len(chosen), count_groups(state))
    for row in range(len(state)):
        for k in range(len(chosen)):
            part[row, k] = state[row, chosen[k]]
    return part


@jit
def changes_in(
    part: np.ndarray, state: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the variables that moved in an excerpt, and by how much."""
    moved, changes, m = np.empty(len(chosen), np.int64), np.empty(len(chosen)), 0
    for k in range(len(chosen)):
        moved[m], changes[m] = chosen[k], part[BETA, k] - state[BETA, chosen[k]]
        m += changes[m] != 0
    return moved[:m], changes[:m]


@jit
def merge(part: np.ndarray, state: np.ndarray, chosen: np.ndarray) -> None:
    """Write an excerpt back."""
    for row in range(len(state)):
        for k in range(len(chosen)):
            state[row, chosen[k]] = part[row, k]
