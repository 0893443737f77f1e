"""Sequences laid end to end in the lanes of a vector, so that no lane waits for the longest."""

import numpy as np

from seqsvm.core.jit import jit


@jit
def pack(
    codes: np.ndarray, offsets: np.ndarray, chosen: np.ndarray, width: int, step: int, padding: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Put each `chosen` sequence, padded to whole steps of positions, in the emptiest lane.

    The lanes end evenly if the sequences come longest first. Returns the letters by position and
    lane; by step and lane, whether a sequence starts there; and for each sequence, the flat index
    of its last step and lane.
    """
    filled, first = np.empty(width, np.int64), np.empty(len(chosen), np.int64)
    last = np.empty(len(chosen), np.int64)
    for lane in range(width):
        filled[lane] = lane  # flat indices, so that the least tells both the step and the lane
    steps = 0
    for k, target in enumerate(chosen):
        slot = filled[0]
        for lane in range(width):
            slot = min(slot, filled[lane])
        first[k] = slot
        last[k] = slot + max(0, offsets[target + 1] - offsets[target] - 1) // step * width
        filled[slot % width] = last[k] + width
        steps = max(steps, last[k] // width + 1)
    letters = np.empty(steps * step * width, codes.dtype)
    for at in range(len(letters)):
        letters[at] = padding
    starts = np.empty(steps * width, np.uint8)
    for at in range(len(starts)):
        starts[at] = at < width
    for k, target in enumerate(chosen):
        starts[first[k]] = 1
        at = first[k] // width * step * width + first[k] % width
        for code in codes[offsets[target] : offsets[target + 1]]:
            letters[np.uint64(at)] = code
            at += width
    return letters, starts, last
