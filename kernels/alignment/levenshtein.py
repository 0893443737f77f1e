"""Levenshtein distances by bit vectors (Myers 1999, in Hyyrö's notation).

A lane holds a word of 32 positions of a target: bit j of VP or VN says that the distance rises or
falls by one from position j - 1 to j. A step is one long chain of operations, so a pass takes the
query down two words of two registers at once.
"""

from itertools import pairwise

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    Lanes,
    aligned_empty,
    doubled,
    lane_count,
    load_as,
    popcount,
    splat,
    store,
    where,
)
from seqsvm.kernels.alignment.packing import pack
from seqsvm.kernels.alphabets import Encoded

LANES = 2 * lane_count(np.int32)

_BITS = 32
_NEVER = -(2**31)  # no word is less
_TABLE_BITS = 2**25  # one for each letter and target residue


def levenshtein(queries: Encoded, targets: Encoded) -> np.ndarray:
    """Return the int32 matrix of distances. Targets should come longest first."""
    padding = len(targets.alphabet.letters)
    distances = np.empty((len(queries), len(targets)), np.int32)
    edge = aligned_empty(2 * queries.lengths.max() * LANES, np.int32)
    batch_of = targets.offsets[:-1:LANES] * padding // _TABLE_BITS
    firsts = LANES * np.flatnonzero(np.diff(batch_of, prepend=-1))
    for first, stop in pairwise([*firsts, len(targets)]):
        chosen = np.arange(first, stop)
        letters, starts, last = pack(targets.codes, targets.offsets, chosen, LANES, _BITS, padding)
        starts = np.append(starts, np.ones(len(starts) % (2 * LANES), np.uint8))
        matches = aligned_empty(len(starts) * (padding + 1), np.int32)
        matches.fill(0)
        words = letters, starts, last, matches.reshape(-1, padding + 1, LANES)
        _walk_words(queries.codes, queries.offsets, *words, edge, distances, first)
    return distances


@jit
def _walk_words(
    codes: np.ndarray,
    offsets: np.ndarray,
    letters: np.ndarray,
    starts: np.ndarray,
    last: np.ndarray,
    matches: np.ndarray,
    edge: np.ndarray,
    distances: np.ndarray,
    first: int,
) -> None:
    for position in range(len(letters) // LANES):
        table, bit = matches[position // _BITS], 1 << position % _BITS
        for lane in range(LANES):
            table[letters[np.uint64(position * LANES + lane)], lane] |= bit
    like, size = doubled(matches), matches.shape[1] * LANES
    totals = np.empty(len(starts), np.int32)  # the distance after each word
    for query in range(len(distances)):
        start, stop, total = offsets[query], offsets[query + 1], like
        for word in range(0, len(matches), 2):
            going_on = (
                load_as(like, starts, word * LANES) == 0,
                load_as(like, starts, (word + 1) * LANES) == 0,
            )
            ends = _pass(codes[start:stop], matches[word], matches[word + 1], edge, going_on)
            for k in range(2):
                (vp, vn), at = ends[k], word + k
                residues = ~load_as(like, matches, (at + 1) * size - LANES)
                total = where(going_on[k], total, stop - start)
                total += popcount(vp & residues) - popcount(vn & residues)
                store(totals, at * LANES, total)
        row = distances[query, first:]
        for k in range(len(last)):
            row[k] = totals[np.uint64(last[k])]


@inline
def _pass(
    query: np.ndarray,
    matches: np.ndarray,
    next_matches: np.ndarray,
    edge: np.ndarray,
    going_on: tuple[Lanes, Lanes],
) -> tuple[tuple[Lanes, Lanes], tuple[Lanes, Lanes]]:
    """`edge` holds HN and not-HP of the last word, for each residue. Their signs carry."""
    zero = doubled(matches)
    limit, next_limit = where(going_on[0], zero, _NEVER), where(going_on[1], zero, _NEVER)
    word = next_word = ~zero, zero
    for i in range(len(query)):
        row, at = query[i] * LANES, 2 * i * LANES
        hn, not_hp = load_as(zero, edge, at), load_as(zero, edge, at + LANES)
        carries = splat(zero, hn < limit), splat(zero, not_hp < limit)
        word, (hn, not_hp) = advance(load_as(zero, matches, row), word, carries)
        carries = splat(zero, hn < next_limit), splat(zero, not_hp < next_limit)
        next_word, (hn, not_hp) = advance(load_as(zero, next_matches, row), next_word, carries)
        store(edge, at, hn)
        store(edge, at + LANES, not_hp)
    return word, next_word


@inline
def advance(
    equal: Lanes, word: tuple[Lanes, Lanes], carries: tuple[Lanes, Lanes]
) -> tuple[tuple[Lanes, Lanes], tuple[Lanes, Lanes]]:
    """Take a word's VP and VN past one residue. Also return HN and not-HP, whose top bits carry."""
    vp, vn = word
    hn_shifted = ((equal & vp) + (vp + carries[0])) ^ (vp & ~equal)  # the carries of this sum
    d0 = hn_shifted | equal | vn
    not_hp = (d0 | vp) & ~vn
    not_hp_shifted = not_hp + not_hp + carries[1]
    return (hn_shifted | (not_hp_shifted & ~d0), d0 & ~not_hp_shifted), (d0 & vp, not_hp)
