"""Levenshtein distances, with each bit of a vector as a lane.

Neighbouring cells of the matrix differ by -1, 0 or 1, so a cell is eight logical operations (Myers
1999). VP and VN say that the distance rises or falls from the cell above, HP and HN from the cell
to the left. Myers puts neighbours in one word, and needs as many operations again to carry between
them. Here neighbours are in different vectors.
"""

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import Lanes, add_as_one, aligned_empty, load, registers, splat, store
from seqsvm.kernels.alignment.bit_lanes import LANES, SPAN, STEP, WORDS, Layout, add_rises, layouts
from seqsvm.kernels.alphabets import Encoded


def levenshtein(queries: Encoded, targets: Encoded) -> np.ndarray:
    """Return the int32 matrix of distances. Targets should come longest first."""
    distances = np.empty((len(queries), len(targets)), np.int32)
    distances.T[:] = queries.lengths  # at column 0 of each last row
    work = aligned_empty(LANES + 2 * WORDS * queries.lengths.max(), np.int32)
    for start, layout in layouts(targets):
        row = aligned_empty(2 * STEP * layout.starts.size, np.int32)
        sides = queries.codes, queries.offsets, layout
        _walk(*sides, row, work[LANES:], work[:LANES], distances, start)
    return distances


@jit
def _walk(
    codes: np.ndarray,
    offsets: np.ndarray,
    layout: Layout,
    row: np.ndarray,
    edge: np.ndarray,
    counters: np.ndarray,
    distances: np.ndarray,
    start: int,
) -> None:
    for k in range(len(distances)):
        query = codes[offsets[k] : offsets[k + 1]]
        if layout.crossing:
            _by_rows(query, layout.matches, layout.starts, row)
        else:
            _by_columns(query, layout.matches, layout.starts, row, edge)
        add_rises(layout, row, counters, distances[k, start:])


@inline
def _cell(
    equal: Lanes, vp: Lanes, vn: Lanes, not_hp: Lanes, hn: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Take VP and VN one column on, and HP and HN one row. Keeping not-HP saves two negations."""
    xv, xh = equal | vn, equal | hn
    return hn | (not_hp & ~xv), xv & ~not_hp, (xh | vp) & ~vn, xh & vp


@inline
def _by_columns(
    query: np.ndarray, matches: np.ndarray, starts: np.ndarray, row: np.ndarray, edge: np.ndarray
) -> None:
    """Write the last `row`'s not-HP and HN, a step at a time. `edge` holds each VP and VN."""
    for step in range(len(starts)):
        start = load(starts, step * WORDS)
        not_hp, hn = registers(splat(row, 0)), registers(splat(row, 0))
        i = 0
        while i < len(query):
            vp, vn = load(edge, 2 * i * WORDS) | start, load(edge, (2 * i + 1) * WORDS) & ~start
            at = query[np.uint64(i)] * matches.shape[1] + step * SPAN
            for j in range(STEP):
                equal = load(matches, at + j * WORDS)
                vp, vn, not_hp[j], hn[j] = _cell(equal, vp, vn, not_hp[j], hn[j])
            store(edge, 2 * i * WORDS, vp)
            store(edge, (2 * i + 1) * WORDS, vn)
            i += 1
        for j in range(STEP):
            store(row, 2 * (step * SPAN + j * WORDS), not_hp[j])
            store(row, 2 * (step * SPAN + j * WORDS) + WORDS, hn[j])


@inline
def _by_rows(query: np.ndarray, matches: np.ndarray, starts: np.ndarray, row: np.ndarray) -> None:
    """Do as `_by_columns` does, for targets that cross lanes."""
    for at in range(0, len(row), WORDS):
        store(row, at, splat(row, 0))
    for letter in query:
        equals, first_starts = matches[letter], load(starts, 0)
        vn = _entering_vn(equals, starts, row)
        first_column = vn & ~first_starts, load(row, 0), load(row, WORDS)
        vp = splat(row, 0)  # known only at the end, but it matters to the first column alone
        for step in range(len(starts)):
            start = load(starts, step * WORDS)
            vp, vn = vp | start, vn & ~start
            for j in range(STEP):
                at = step * SPAN + j * WORDS
                above = load(row, 2 * at), load(row, 2 * at + WORDS)
                vp, vn, not_hp, hn = _cell(load(equals, at), vp, vn, above[0], above[1])
                store(row, 2 * at, not_hp)
                store(row, 2 * at + WORDS, hn)
        vn, not_hp, hn = first_column
        _, _, not_hp, hn = _cell(load(equals, 0), add_as_one(vp, vp) | first_starts, vn, not_hp, hn)
        store(row, 0, not_hp)
        store(row, WORDS, hn)


@inline
def _entering_vn(equals: np.ndarray, starts: np.ndarray, row: np.ndarray) -> Lanes:
    """Return the VN that enters each lane. Like a carry, it starts at a match and runs under HP."""
    made = stopped = splat(row, 0)
    for step in range(len(starts)):
        made_here, stopped_here = splat(row, 0), load(starts, step * WORDS)
        for j in range(STEP):
            at = step * SPAN + j * WORDS
            not_hp = load(row, 2 * at)
            made_here = (made_here | load(equals, at)) & ~not_hp
            stopped_here |= not_hp
        made, stopped = made_here | (made & ~stopped_here), stopped | stopped_here
    passed = made | ~stopped
    return add_as_one(passed, made) ^ passed ^ made
