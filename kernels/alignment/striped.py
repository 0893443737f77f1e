"""The sum over the alignments of a sequence with itself, a pair that would fill only one lane.

Instead each lane takes a stretch of the columns (Farrar 2007). A gap that crosses into a stretch
is known only when the row is done. Sums are linear, so the next row adds it as it reads this one.
"""

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import lanes, load, multiply_add, splat, store, sum_lanes
from seqsvm.kernels.alignment.recurrences import Sum
from seqsvm.kernels.alignment.walk import CEILING, SHRINKAGE, Pairs
from seqsvm.kernels.alphabets import Encoded

_NEGLIGIBLE = 2.0**-1000  # keeps a fading gap from becoming a slow denormal number


def walk_diagonal(
    rule: Sum, table: np.ndarray, X: Encoded, _: Encoded, pairs: Pairs
) -> tuple[np.ndarray, np.ndarray]:
    """Do as `walk` does in float64, for `pairs` of a sequence and itself."""
    chosen = np.arange(len(X)) if pairs is None else pairs[0]
    totals, shrinks = np.empty((2, len(chosen)))
    _walk_each(rule, table, X.codes, X.offsets, chosen, totals, shrinks)
    return totals, shrinks


@jit
def _walk_each(
    rule: Sum,
    table: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    chosen: np.ndarray,
    totals: np.ndarray,
    shrinks: np.ndarray,
) -> None:
    width = lanes(table)
    for k, index in enumerate(chosen):
        x = codes[offsets[index] : offsets[index + 1]]
        stretch = len(x) // width + 1
        profile = np.empty((len(table), stretch * width))
        known = np.zeros(len(table))
        row = np.zeros(2 * (stretch + 1) * width)  # see `_fill_row`
        total = shrunk = 0.0
        half_fade = rule.gap_extend ** ((stretch - 1) / 2)  # the whole could underflow
        for letter in x:
            if not known[letter]:
                known[letter] = 1
                _write_stripes(table[letter], x, len(table) - 1, profile[letter])
            total += _fill_row(rule, profile[letter], row, half_fade)
            if total > CEILING:
                total, shrunk = total * SHRINKAGE, shrunk + 1
                for at in range(len(row)):
                    row[at] *= SHRINKAGE
        totals[k], shrinks[k] = total, shrunk


@inline
def _write_stripes(scores: np.ndarray, x: np.ndarray, padding: int, out: np.ndarray) -> None:
    stretch = len(out) // lanes(out)
    for lane in range(lanes(out)):
        for step in range(stretch):
            j = np.uint64(lane * stretch + step)
            out[np.uint64(step * lanes(out) + lane)] = scores[x[j] if j < len(x) else padding]


@inline
def _fill_row(rule: Sum, scores: np.ndarray, row: np.ndarray, half_fade: float) -> float:
    """`row` holds `any` and `down` of each step, then the lanes' first `across` and diagonal."""
    width, entry = lanes(row), 2 * len(scores)
    crossing, diagonal = load(row, entry), load(row, entry + width)
    across = found = splat(row, 0)
    for at in range(0, entry, 2 * width):
        above = multiply_add(rule.gap_open, crossing, load(row, at))
        crossing = multiply_add(rule.gap_extend, crossing, _NEGLIGIBLE)
        score, down = load(scores, at // 2), load(row, at + width)
        here, across, down, match = rule.cell(diagonal, score, across, down)
        store(row, at, here)
        store(row, at + width, down)
        diagonal, found = above, found + match
    store(row, entry, across)
    gap = corner = 0.0
    for lane in range(width):
        leaving, faded = row[entry + lane], gap * half_fade * half_fade
        row[entry + lane], row[entry + width + lane] = gap, corner
        gap = leaving + rule.gap_extend * faded
        corner = row[entry - 2 * width + lane] + rule.gap_open * faded
    return sum_lanes(found)
