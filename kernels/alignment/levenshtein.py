"""Levenshtein distances by bit vectors (Myers 1999, in Hyyrö's notation).

A lane holds 32 positions of a target: bit j of VP or VN says that the distance rises or falls by
one from position j - 1 to j. One pass takes every query down one such word of all lanes.
"""

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    Lanes,
    aligned_empty,
    doubled,
    lane_count,
    load_as,
    maximum,
    popcount,
    splat,
    store,
    where,
)
from seqsvm.kernels.alignment.packing import pack
from seqsvm.kernels.alphabets import Encoded

_BITS = 32
LANES = 4 * lane_count(np.int32)  # a step is a long chain, so four registers take turns


def levenshtein(queries: Encoded, targets: Encoded) -> np.ndarray:
    """Return the int32 matrix of distances. Targets should come longest first."""
    padding = len(targets.alphabet.letters)
    chosen = np.arange(len(targets))
    letters, starts, last = pack(targets.codes, targets.offsets, chosen, LANES, _BITS, padding)
    distances = np.empty((len(queries), len(targets)), np.int32)
    _walk_words(
        (queries.codes, queries.offsets),
        (letters, starts, last, np.argsort(last)),
        aligned_empty((padding + 1) * LANES, np.int32),
        aligned_empty(len(queries.codes) * LANES, np.int8),
        aligned_empty(len(queries) * LANES, np.int32).reshape(-1, LANES),
        distances,
    )
    return distances


@jit
def _walk_words(
    queries: tuple[np.ndarray, np.ndarray],
    targets: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    matches: np.ndarray,
    edge: np.ndarray,
    totals: np.ndarray,
    distances: np.ndarray,
) -> None:
    (codes, offsets), (letters, starts, last, by_end) = queries, targets
    like, ended = doubled(doubled(matches)), 0
    for at in range(0, len(starts), LANES):
        for place in range(0, len(matches), LANES):
            store(matches, place, like)
        word = letters[at * _BITS : (at + LANES) * _BITS]
        for place in range(len(word)):
            matches[np.uint64(word[place] * LANES + place % LANES)] |= 1 << (place // LANES)
        ending = ended
        while ended < len(last) and last[by_end[ended]] < at + LANES:
            ended += 1
        going_on = load_as(like, starts, at) == 0
        residues = ~load_as(like, matches, len(matches) - LANES)
        for query in range(len(distances)):
            start, stop = offsets[query], offsets[query + 1]
            vp, vn = _pass(codes, start, stop, matches, edge, going_on, like)
            total = where(going_on, load_as(like, totals, query * LANES), stop - start)
            store(totals, query * LANES, total + popcount(vp & residues) - popcount(vn & residues))
            for k in range(np.uint64(ending), np.uint64(ended)):
                target = np.uint64(by_end[k])
                distances[query, target] = totals[query, np.uint64(last[target] - at)]


@inline
def _pass(
    codes: np.ndarray,
    start: int,
    stop: int,
    matches: np.ndarray,
    edge: np.ndarray,
    going_on: Lanes,
    like: Lanes,
) -> tuple[Lanes, Lanes]:
    """`edge` holds, for each query residue, the change in distance at the end of the last word."""
    vp, vn = splat(like, -1), splat(like, 0)
    for i in range(start, stop):
        equal = load_as(like, matches, codes[np.uint64(i)] * LANES)
        change = where(going_on, load_as(like, edge, i * LANES), 1)
        vp, vn, change = advance(equal, change, vp, vn, _BITS - 1)
        store(edge, i * LANES, change)
    return vp, vn


@inline
def advance(
    equal: Lanes, change: Lanes, vp: Lanes, vn: Lanes, top: int
) -> tuple[Lanes, Lanes, Lanes]:
    """Take signed words, whose sign is bit `top`, past one residue. Also return the new change."""
    # The carries of this sum are HN, already shifted.
    hn_shifted = ((equal & vp) + (vp - (change >> top))) ^ (vp & ~equal)
    d0 = hn_shifted | equal | vn
    hp = vn | ~(d0 | vp)
    hp_shifted = (hp + hp) | maximum(change, 0)
    return hn_shifted | ~(d0 | hp_shifted), hp_shifted & d0, ((d0 & vp) >> top) - (hp >> top)
