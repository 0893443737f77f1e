"""Sequences laid end to end in the lanes of a vector, so that no lane waits for the longest."""

from typing import Any

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.core.simd import VECTOR_BYTES
from seqsvm.kernels.alphabets import Encoded

ROW_MULTIPLE = max(32, VECTOR_BYTES)  # whole vectors of any type, which hold a biological alphabet


def padded_table(scores: np.ndarray, padding: Any, dtype: Any) -> np.ndarray:
    """Return `scores` with one more letter, which pads sequences, in rows of whole vectors."""
    size = len(scores) + 1
    table = np.full((size, size + -size % ROW_MULTIPLE), padding, dtype)
    table[:-1, : len(scores)] = scores
    return table


def steps_of(X: Encoded, step: int) -> np.ndarray:
    """Return how many steps of `step` positions each sequence takes. An empty one takes one."""
    return np.maximum(X.lengths + (step - 1), step) // step


def deal(sizes: np.ndarray, width: int) -> np.ndarray:
    """Put each run of steps in the emptiest of `width` lanes, and return its first slot.

    A slot is step x `width` + lane. The lanes end evenly if the runs come longest first.
    """
    firsts = np.empty_like(sizes)
    _deal(sizes, np.arange(width), firsts)
    return firsts


def pack(X: Encoded, width: int, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the padded letters by position and lane, and each sequence's first and last slot."""
    sizes = steps_of(X, step)
    firsts = deal(sizes, width)
    lasts = firsts + (sizes - 1) * width
    n_positions = (lasts.max() // width + 1) * step
    letters = np.full((n_positions, width), len(X.alphabet.letters), X.codes.dtype)
    _write_down_lanes(X.codes, X.offsets, firsts, step, letters)
    return letters, firsts, lasts


@jit
def _deal(sizes: np.ndarray, free: np.ndarray, firsts: np.ndarray) -> None:
    for k in range(len(sizes)):
        slot = free[0]
        for lane in range(len(free)):
            slot = min(slot, free[lane])
        firsts[k] = slot
        free[slot % len(free)] += sizes[k] * len(free)


@jit
def _write_down_lanes(
    codes: np.ndarray, offsets: np.ndarray, firsts: np.ndarray, step: int, letters: np.ndarray
) -> None:
    for k in range(len(firsts)):
        top, lane = firsts[k] // letters.shape[1] * step, np.uint64(firsts[k] % letters.shape[1])
        for position in range(offsets[k + 1] - offsets[k]):
            letters[np.uint64(top + position), lane] = codes[np.uint64(offsets[k] + position)]
