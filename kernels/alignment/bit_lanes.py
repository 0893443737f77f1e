"""Targets laid along the bits of a vector: lane 32 w + b is bit b of word w.

Many targets lie whole in lanes. Few or long ones would leave lanes idle, so they lie end to end
and cross from the end of one lane to the start of the next.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import aligned_empty, lane_count, load, registers, splat, store
from seqsvm.kernels.alignment.packing import deal, steps_of
from seqsvm.kernels.alphabets import Encoded

WORDS = lane_count(np.int32)
LANES = 32 * WORDS
STEP = 4  # columns; a target starts at a whole step
SPAN = STEP * WORDS

_CROSSING_COST, _CROSSING_START = 1.7, 20  # of a column and of starting a row, in plain columns
_CROSSING_COLUMNS = 300  # so that a row fits the first-level cache
_MOST_BITS = 2**28  # one for each letter and residue


class Layout(NamedTuple):
    """A batch of targets in lanes. A piece is the part of a target that lies in one lane."""

    crossing: bool
    matches: np.ndarray  # by letter and column, the lanes that hold it; the last letter is "any"
    starts: np.ndarray  # by step, the lanes where a target starts
    pieces: np.ndarray  # in order of their last step: that step, their counter and their target


def layouts(targets: Encoded) -> Iterator[tuple[int, Layout]]:
    """Yield the first target and the layout of each batch. `targets` come longest first."""
    columns, lengths = targets.offsets / LANES, np.append(targets.lengths, 0)
    costs = np.maximum(columns[-1] - columns, lengths) + _CROSSING_COST * columns
    costs[0] -= _CROSSING_START
    n_crossing, start = int(costs.argmin()), 0
    while start < len(targets):
        crossing = start < n_crossing
        end = n_crossing if crossing else len(targets)
        wanted = _CROSSING_COLUMNS if crossing else 8 * lengths[start] + 1
        size = min(wanted, _MOST_BITS / LANES / len(targets.alphabet.letters))
        left = columns[end] - columns[start]
        stop = end
        if left > size:  # into equal batches
            stop = int(columns.searchsorted(columns[start] + left / (left // size + 1)))
        yield start, _lay_out(targets.between(start, stop), crossing)
        start = stop


def _lay_out(targets: Encoded, crossing: bool) -> Layout:
    sizes = steps_of(targets, STEP)
    if crossing:
        ends = sizes.cumsum()
        n_steps = -(-ends[-1] // LANES)
        lanes, steps = np.divmod(ends - sizes, n_steps)
    else:
        steps, lanes = np.divmod(deal(sizes, LANES), LANES)
        n_steps = (steps + sizes).max()
    size = (n_steps | 1) * SPAN  # odd, so that the letters fall in different sets of the cache
    matches = aligned_empty((len(targets.alphabet.letters) + 1) * size, np.int32).reshape(-1, size)
    matches.fill(0)
    starts, pieces = np.zeros((n_steps, WORDS), np.int32), np.empty((len(sizes) + LANES, 3), int)
    n_pieces = _set_bits(targets.codes, targets.offsets, lanes, steps, matches, starts, pieces)
    np.bitwise_or.reduce(matches[:-1], out=matches[-1])
    return Layout(crossing, matches, starts, pieces[pieces[:n_pieces, 0].argsort()])


@jit
def _set_bits(
    codes: np.ndarray,
    offsets: np.ndarray,
    lanes: np.ndarray,
    steps: np.ndarray,
    matches: np.ndarray,
    starts: np.ndarray,
    pieces: np.ndarray,
) -> int:
    """Write each target from its lane and step on, and return the number of pieces."""
    count = 0
    for target in range(len(lanes)):
        lane, step, at = lanes[target], steps[target], offsets[target]
        starts[step, lane // 32] |= 1 << lane % 32
        while at < offsets[target + 1]:
            word, bit = lane // 32, lane % 32
            size = min(offsets[target + 1] - at, (len(starts) - step) * STEP)
            for j in range(size):
                letter = codes[np.uint64(at + j)]
                matches[letter, np.uint64(step * SPAN + j * WORDS + word)] |= 1 << bit
            pieces[count, 0], pieces[count, 1] = step + (size - 1) // STEP, bit * WORDS + word
            pieces[count, 2] = target
            lane, step, at, count = lane + 1, 0, at + size, count + 1
    return count


@inline
def add_rises(layout: Layout, row: np.ndarray, counters: np.ndarray, out: np.ndarray) -> None:
    """Add to `out` each target's rise along a `row`: not-HP and HN of each column."""
    filled, pieces, piece = layout.matches[-1], layout.pieces, 0
    for at in range(0, LANES, WORDS):
        store(counters, at, splat(row, 0))
    for step in range(len(layout.starts)):
        nibbles = registers(splat(row, 0))  # for every fourth lane, the step's rise plus STEP
        for j in range(STEP):
            at = step * SPAN + j * WORDS
            residues = load(filled, at)
            rising = residues & ~load(row, 2 * at)
            not_falling = ~(residues & load(row, 2 * at + WORDS))
            for bit in range(4):
                nibbles[bit] += (rising >> bit & 0x11111111) + (not_falling >> bit & 0x11111111)
        for nibble in range(8):
            for bit in range(4):
                at, rise = (4 * nibble + bit) * WORDS, (nibbles[bit] >> 4 * nibble & 15) - STEP
                store(counters, at, load(counters, at) + rise)
        while piece < len(pieces) and pieces[np.uint64(piece), 0] == step:
            counter, target = pieces[np.uint64(piece), 1], pieces[np.uint64(piece), 2]
            out[np.uint64(target)] += counters[np.uint64(counter)]
            counters[np.uint64(counter)] = 0
            piece += 1
