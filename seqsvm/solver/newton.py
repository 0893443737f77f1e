"""Newton steps on the free variables, for the blocks on which SMO crawls.

Two variables at a time take millions of steps along a narrow valley, as with unscaled features or
a large C. An active-set step crosses it at once. Each one is an exact line search under the true
matrix, so rounding in the inverse can cost speed but never the answer.
"""

import numpy as np
from scipy.linalg import lapack

from seqsvm.core.jit import inline, jit
from seqsvm.core.parallel import run
from seqsvm.solver.smo import smo
from seqsvm.solver.state import BETA, GROUP, RESIDUAL, UP, free_variables, move, stop_of

PATIENCE = 15  # steps per variable within which SMO ends on most problems
_LARGEST_FACE = 2000  # free variables, whose inverse takes a fraction of a second
_JITTER = 1e-11  # of the diagonal, so that a singular face has an inverse
_DESCENT_WORK = 2**28  # values visited between two chances to interrupt
_LONGEST_STEP = 1e6  # in Newton steps, where nothing else ends a line


def optimise(Q: np.ndarray, state: np.ndarray, epsilon: float, tol: float, max_steps: int) -> int:
    """Do what `smo` does, with a Newton descent whenever SMO has used as much time in vain."""

    def descend(free: np.ndarray) -> bool:
        return _descend_face(Q, state, free, epsilon)

    steps, burst = 0, PATIENCE * len(Q)
    while True:
        allowed = min(burst, max_steps - steps)
        taken = smo(Q, state, epsilon, tol, allowed)
        steps += taken
        if taken < allowed or steps == max_steps:
            return steps
        free = free_variables(state)
        # `run` holds BLAS to one thread, so that its rounding is always the same.
        if 1 < len(free) <= _LARGEST_FACE and run(descend, [free])[0]:
            burst = 200 + len(Q) + len(free) ** 3 // (20 * len(Q))
        else:
            burst = max_steps


def _descend_face(Q: np.ndarray, state: np.ndarray, free: np.ndarray, epsilon: float) -> bool:
    """Minimise over the `free` variables, unless their matrix is indefinite."""
    face = Q[free].take(free, axis=1)
    for jitter in (_JITTER, _JITTER**0.5):  # the second covers values rounded to float32
        shifted = face + jitter * face.diagonal().max() * np.eye(len(free))
        factor, failed = lapack.dpotrf(shifted.T, overwrite_a=True)
        if not failed:
            upper = lapack.dpotri(factor, overwrite_c=True)[0]
            inverse = np.ascontiguousarray(upper + np.triu(upper, 1).T)
            before = state[BETA, free]
            _descend(face, inverse, state, free, epsilon)
            state[RESIDUAL] -= (state[BETA, free] - before) @ Q[free]
            return True
    return False


@jit
def _constrain(inverse: np.ndarray, normal: np.ndarray) -> None:
    """Restrict the `inverse` to the directions d with normal . d = 0."""
    image = np.dot(inverse, normal)
    length = np.dot(image, normal)
    for i in range(len(inverse) if length > 0 else 0):
        share = image[i] / length
        for j in range(len(inverse)):
            inverse[i, j] -= share * image[j]


@inline
def _balance(values: np.ndarray, groups: np.ndarray) -> None:
    """Make each group's `values` add up to zero, and zero those that have left for group 2."""
    totals, counts = np.zeros(3), np.zeros(3)
    for k in range(len(values)):
        totals[groups[k]] += values[k]
        counts[groups[k]] += 1
    for k in range(len(values)):
        values[k] = 0 if groups[k] == 2 else values[k] - totals[groups[k]] / counts[groups[k]]


@jit
def _descend(
    face: np.ndarray, inverse: np.ndarray, state: np.ndarray, free: np.ndarray, epsilon: float
) -> None:
    """Take Newton steps, holding each variable that reaches a stop, until none does."""
    size = len(free)
    slopes, normal, groups = np.empty(size), np.empty(size), np.empty(size, np.int64)
    for k in range(size):
        groups[k] = state[GROUP, free[k]]
        slopes[k] = state[RESIDUAL, free[k]] + state[UP + 2 * groups[k], free[k]]
    for group in range(2):
        for k in range(size):
            normal[k] = groups[k] == group
        _constrain(inverse, normal)
    for _ in range(min(size, _DESCENT_WORK // size**2)):
        _balance(slopes, groups)
        direction = np.dot(inverse, slopes)
        _balance(direction, groups)
        bend = np.dot(face, direction)
        slope, curvature = np.dot(slopes, direction), np.dot(bend, direction)
        if not slope > 0:
            return
        step, blocker = slope / max(curvature, slope / _LONGEST_STEP), -1
        for k in range(size):
            room = stop_of(state, free[k], direction[k], epsilon) - state[BETA, free[k]]
            if direction[k] and room / direction[k] < step:
                step, blocker = room / direction[k], k
        for k in range(size):
            move(state, free[k], step * direction[k], epsilon)
            slopes[k] -= step * bend[k]
            normal[k] = k == blocker
        if blocker < 0:
            return
        groups[blocker] = 2
        _constrain(inverse, normal)
