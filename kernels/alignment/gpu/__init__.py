"""Alignment kernels on CUDA. Only the modules inside import numba-cuda.

A block of threads takes one query, and each thread one target. The query is walked in strips,
whose scores against each letter lie in shared memory and whose cells stay in registers.
"""

from typing import Any

import numpy as np

from seqsvm.core.config import on_gpu
from seqsvm.kernels.alphabets import Encoded

THREADS = 128
SPEED = 3e12  # cells a second; a guess, which only sets the size of tiles
MOST_LETTERS = 128  # in shared memory, with the one that pads


def takes(n_letters: int) -> bool:
    """Return whether sequences over so many letters are to be aligned on the GPU."""
    return on_gpu() and n_letters < MOST_LETTERS


def pace(X: Encoded, speed: float, lanes: int) -> tuple[float, int]:
    """Return the GPU's cells a second and lanes if it takes `X`, and else the CPU's as given."""
    return (SPEED, THREADS) if takes(len(X.alphabet.letters)) else (speed, lanes)


def walk(*arguments: Any) -> np.ndarray:
    """Do as the CPU's `walk` does."""
    from seqsvm.kernels.alignment.gpu import strips

    return strips.walk(*arguments)


def levenshtein(queries: Encoded, targets: Encoded) -> np.ndarray:
    """Do as the CPU's `levenshtein` does."""
    from seqsvm.kernels.alignment.gpu import words

    return words.levenshtein(queries, targets)
