"""Which variables to optimise next, and how they leave and rejoin the whole state."""

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.solver.state import BETA, RESIDUAL, UP, is_free, new_state

_SWEEPS = 7  # through the free variables, after which a set that cannot hold them is too small
_PATIENT_SWEEPS = 25  # through all support vectors, after which any set is


class WorkingSet:
    """Chooses the worst violators on each side, and the free variables that were new last time."""

    def __init__(self, n: int, size: int, largest: int) -> None:
        self._size, self._largest = size, min(max(size, largest), n)
        self._newest = np.zeros(n, bool)
        self._visits = 0

    def choose(self, state: np.ndarray) -> np.ndarray:
        """Return the next variables, in order."""
        if self._size >= len(self._newest):
            return np.arange(len(self._newest))
        chosen = _choose(state, self._newest, self._size)
        self._visits += self._size
        if self._visits > _SWEEPS * self._size and self._is_too_small(state):
            self._size, self._visits = min(2 * self._size, self._largest), 0
        return chosen

    def _is_too_small(self, state: np.ndarray) -> bool:
        n_free, n_support = _census(state)
        crowded = 3 * n_free > 2 * self._size and self._visits > _SWEEPS * n_free
        return crowded or self._visits > _PATIENT_SWEEPS * max(self._size, n_support)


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
def _choose(state: np.ndarray, newest: np.ndarray, size: int) -> np.ndarray:
    # NumPy's partition breaks ties differently on each CPU, so a heap finds the worst.
    n, n_kept = len(newest), 0
    kept = np.zeros(n, np.bool_)
    for i in range(n):
        if newest[i]:
            newest[i], kept[i] = False, 2 * n_kept < size and is_free(state, i)
            n_kept += kept[i]
    count = (size - n_kept) // (len(state) - UP)
    keys, members = np.empty(count), np.empty(count, np.int64)
    for row in range(UP, len(state)):
        sign = -1.0 if (row - UP) % 2 else 1.0
        for k in range(count):
            keys[k] = -np.inf
        for i in range(n):
            key = sign * (state[RESIDUAL, i] + state[row, i])
            if key > keys[0]:
                _replace_least(keys, members, key, i)
        for k in range(count):
            if keys[k] > -np.inf:
                newest[members[k]] = not kept[members[k]]
    chosen, m = np.empty(size, np.int64), 0
    for i in range(n):
        if kept[i] | newest[i]:
            chosen[m] = i
            m += 1
    return chosen[:m]


@jit
def excerpt(state: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return the state of the `chosen` variables alone."""
    part = new_state(len(chosen), (len(state) - UP) // 2)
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
