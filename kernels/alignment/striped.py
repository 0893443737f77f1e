"""The sum over the alignments of one pair at a time, for the few pairs that overflow float32.

Those would leave most lanes empty, so each lane takes a stretch of the query instead (Farrar 2007).
A gap that crosses into a stretch is known only when the row is done. Sums are linear, so the next
row adds it as it reads this one.
"""

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    aligned_empty,
    lane_count,
    lanes,
    load,
    multiply_add,
    splat,
    store,
    sum_lanes,
)
from seqsvm.kernels.alignment.recurrences import Sum
from seqsvm.kernels.alphabets import Encoded

# A total above the ceiling is shrunk, with its row, before it can overflow.
_CEILING, SHRINKAGE = 2.0**900, 2.0**-300
_NEGLIGIBLE = 2.0**-1000  # keeps a fading gap from becoming a slow denormal number


def striped_sums(
    rule: Sum, table: np.ndarray, queries: Encoded, targets: Encoded, pairs: np.ndarray
) -> np.ndarray:
    """Return the totals of the `pairs` in float64, and below them how often each was shrunk."""
    width = lane_count(float)
    size = (queries.lengths.max() // width + 1) * width
    profile = aligned_empty(len(table) * size, float).reshape(-1, size)
    work = profile, np.empty(len(table), bool), aligned_empty(2 * (size + width), float)
    results = np.empty(pairs.shape)
    sides = (queries.codes, queries.offsets), (targets.codes, targets.offsets)
    _walk_each(rule, table, *sides, pairs, *work, results)
    return results


@jit
def _walk_each(
    rule: Sum,
    table: np.ndarray,
    queries: tuple[np.ndarray, np.ndarray],
    targets: tuple[np.ndarray, np.ndarray],
    pairs: np.ndarray,
    profile: np.ndarray,
    known: np.ndarray,
    row: np.ndarray,
    results: np.ndarray,
) -> None:
    width = lanes(table)
    for k in range(pairs.shape[1]):
        query, target = pairs[0, k], pairs[1, k]
        x = queries[0][queries[1][query] : queries[1][query + 1]]
        stretch = len(x) // width + 1
        if k == 0 or query != pairs[0, k - 1]:
            for letter in range(len(known)):
                known[letter] = False
        for at in range(2 * (stretch + 1) * width):
            row[at] = 0
        total = shrunk = 0.0
        half_fade = rule.gap_extend ** ((stretch - 1) / 2)  # the whole could underflow
        for position in range(targets[1][target], targets[1][target + 1]):
            letter = targets[0][position]
            scores = profile[letter][: stretch * width]
            if not known[letter]:
                known[letter] = True
                _write_stripes(table[letter], x, len(table) - 1, scores)
            total += _fill_row(rule, scores, row, half_fade)
            if total > _CEILING:
                total, shrunk = total * SHRINKAGE, shrunk + 1
                for at in range(2 * (stretch + 1) * width):
                    row[at] *= SHRINKAGE
        results[0, k], results[1, k] = total, shrunk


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
