"""The alignment matrix of one pair at a time, for pairs that would leave most lanes empty.

Each lane takes a stretch of the query (Farrar 2007), and a sweep takes all of them past one residue
of the target. The gap along the query, `down`, opens only from what the sweep before has found. So
that sweep can also tell what enters each stretch, and no cell is ever corrected.
"""

from typing import Any

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    Lanes,
    aligned_empty,
    any_lane,
    lane_count,
    lane_numbers,
    lanes,
    load,
    permute,
    splat,
    store,
    where,
)
from seqsvm.kernels.alignment import recurrences  # noqa: F401 (an edit there outdates this code)
from seqsvm.kernels.alignment.ladder import Pairs
from seqsvm.kernels.alphabets import Encoded

SHRINKAGE = 2.0**-300


def striped(
    rule: Any, table: np.ndarray, queries: Encoded, targets: Encoded, pairs: Pairs, ceiling: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return the totals of the `pairs`, and how often each passed the `ceiling` and was shrunk."""
    width = lane_count(table.dtype)
    size = (queries.lengths[pairs[0]].max() // width + 1) * width
    profile = aligned_empty(len(table) * size, table.dtype).reshape(-1, size)
    work = profile, np.empty(len(table), bool), aligned_empty(2 * size, table.dtype)
    totals, shrinks = np.empty((len(pairs[0]), width), table.dtype), np.zeros(len(pairs[0]))
    sides = (queries.codes, queries.offsets), (targets.codes, targets.offsets)
    _walk_each(rule, table, *sides, np.array(pairs), ceiling, *work, totals, shrinks)
    return totals[:, -1], shrinks


@jit
def _walk_each(
    rule: Any,
    table: np.ndarray,
    queries: tuple[np.ndarray, np.ndarray],
    targets: tuple[np.ndarray, np.ndarray],
    pairs: np.ndarray,
    ceiling: Any,
    profile: np.ndarray,
    known: np.ndarray,
    column: np.ndarray,
    totals: np.ndarray,
    shrinks: np.ndarray,
) -> None:
    width, zero, padding = lanes(table), splat(table, rule.zero), len(table) - 1
    for k in range(pairs.shape[1]):
        query, target = pairs[0, k], pairs[1, k]
        x = queries[0][queries[1][query] : queries[1][query + 1]]
        stretch, stop = len(x) // width + 1, targets[1][target + 1]
        if k == 0 or query != pairs[0, k - 1]:
            for letter in range(len(known)):
                known[letter] = False
        for at in range(0, 2 * stretch * width, width):
            store(column, at, zero)
        total = down = zero
        for position in range(targets[1][target], stop + 1):  # cells follow their scores by a sweep
            letter = targets[0][position] if position < stop else padding
            if not known[letter]:
                known[letter] = True
                _write_stripes(table[letter], x, padding, stretch, profile[letter])
            found, leaving = _sweep(rule, profile[letter], stretch, column, down)
            total = rule.add(total, found)
            down = _shifted(_running(rule, leaving, stretch), 1, zero)
            if any_lane(total > ceiling):
                total, down, shrinks[k] = total * SHRINKAGE, down * SHRINKAGE, shrinks[k] + 1
                for at in range(0, 2 * stretch * width, width):
                    store(column, at, load(column, at) * SHRINKAGE)
        store(totals, k * width, _running(rule, total, 0))


@inline
def _write_stripes(
    scores: np.ndarray, x: np.ndarray, padding: int, stretch: int, out: np.ndarray
) -> None:
    for lane in range(lanes(out)):
        for step in range(stretch):
            i = np.uint64(lane * stretch + step)
            out[np.uint64(step * lanes(out) + lane)] = scores[x[i] if i < len(x) else padding]


@inline
def _sweep(
    rule: Any, scores: np.ndarray, stretch: int, column: np.ndarray, down: Lanes
) -> tuple[Lanes, Lanes]:
    """Move `column`, the `match` and `across` of each step, on to the residue of these `scores`.

    Return the total of its old matches, and the `down` that its new ones send out of each stretch.
    """
    width, zero = lanes(column), splat(column, rule.zero)
    found = load(column, 0)
    above, first_across, down, _ = rule.cell(found, load(column, width), down)
    leaving = zero
    for at in range(2 * width, 2 * stretch * width, 2 * width):
        match, new_match = load(column, at), rule.match(above, load(scores, at // 2))
        above, across, down, _ = rule.cell(match, load(column, at + width), down)
        found, leaving = rule.add(found, match), rule.cell(new_match, across, leaving)[2]
        store(column, at, new_match)
        store(column, at + width, across)
    first_match = rule.match(_shifted(above, 1, zero), load(scores, 0))
    store(column, 0, first_match)
    store(column, width, first_across)
    from_first = rule.extend(rule.cell(first_match, first_across, zero)[2], stretch - 1)
    return found, rule.add(leaving, from_first)


@inline
def _running(rule: Any, gaps: Lanes, stretch: int) -> Lanes:
    """Add to each lane's gap those of the lanes before it, extended by the stretches between."""
    for power in range(6):
        if 1 << power < lanes(gaps):
            earlier = _shifted(gaps, 1 << power, splat(gaps, rule.zero))
            gaps = rule.add(gaps, rule.extend(earlier, stretch << power))
    return gaps


@inline
def _shifted(values: Lanes, distance: int, zero: Lanes) -> Lanes:
    sources = lane_numbers(values) - distance
    return where(sources >= 0, permute(values, sources), zero)
