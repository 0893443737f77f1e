"""The best local alignments that share no aligned pair, of one query with a vector of targets.

After each alignment its pairs are forbidden, and the matrix is filled again (Waterman and Eggert
1987). Rows are kept for the traceback; of a large matrix, one strip of them at a time.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import aligned_empty, lane_count, lanes, load, maximum, splat, store, where
from seqsvm.kernels.alignment.packing import pack
from seqsvm.kernels.alphabets import Encoded

_MATCH, _DOWN, _ACROSS = range(3)  # what an alignment ends with, at a cell
_STRIP_BYTES = 2**24


class Rule(NamedTuple):
    """Gap costs, and the score of a forbidden pair, in the dtype of the lanes."""

    gap_open: Any
    gap_extend: Any
    forbidden: Any


class _Work(NamedTuple):
    profile: np.ndarray  # scores by query letter, column and lane
    strip: np.ndarray  # by row, column, state and lane; row 0 is the one above the strip
    tops: np.ndarray  # row 0 of each strip
    ends: np.ndarray  # by row, the best match and its column, for each lane
    taken: np.ndarray  # by row, earlier alignment and lane, the column of its pair, or 0


def disjoint_scores(
    rule: Rule, table: np.ndarray, count: int, queries: Encoded, targets: Encoded
) -> np.ndarray:
    """Return the scores of `count` alignments, by query and target. Targets fill one vector."""
    width = lane_count(table.dtype)
    letters = np.pad(pack(targets, width, 1)[0], ((1, 0), (0, 0)))  # columns count from 1
    n_rows, row_size = max(1, queries.lengths.max()), 3 * letters.size
    height = min(n_rows, max(math.isqrt(n_rows), _STRIP_BYTES // (row_size * table.itemsize)))

    def rows(number: int) -> np.ndarray:
        return aligned_empty(number * row_size, table.dtype).reshape(number, -1, 3, width)

    work = _Work(
        table.take(letters, axis=1),
        rows(height + 1),
        rows(n_rows // height + 1),
        np.empty((n_rows + 1, 2, width), table.dtype),
        np.empty((n_rows + 1, count - 1, len(targets)), np.int32),
    )
    work.strip[:, 0] = work.tops[0] = rule.forbidden
    target_keys = [_key(targets, index) for index in range(len(targets))]
    scores = np.zeros((len(queries), len(targets), count))
    for index, found in enumerate(scores):
        key = _key(queries, index)
        flipped = np.array([key < other for other in target_keys])
        query = queries.codes[queries.offsets[index] : queries.offsets[index + 1]]
        _align(rule, query, flipped, work, found)
    return scores


def _key(X: Encoded, index: int) -> bytes:
    """Order sequences, so that ties break the same way whichever of a pair is the query."""
    return X.codes[X.offsets[index] : X.offsets[index + 1]].astype(">u4").tobytes()


@jit
def _align(
    rule: Rule, query: np.ndarray, flipped: np.ndarray, work: _Work, scores: np.ndarray
) -> None:
    height = len(work.strip) - 1
    n_strips = -(-len(query) // height)
    places = np.empty((len(scores), 3), np.int64)  # the row, column and state of each traceback
    for done in range(scores.shape[1]):
        for strip in range(n_strips):
            _fill_strip(rule, query, strip, done, work)
        for lane in range(len(scores)):
            row, column, score = _best_end(work.ends, len(query), lane, flipped[lane])
            places[lane, 0], places[lane, 1], places[lane, 2] = row, column, _MATCH
            scores[lane, done] = score
        if done == work.taken.shape[1]:
            break
        for row in range(len(query) + 1):
            for lane in range(len(scores)):
                work.taken[row, done, lane] = 0
        resident = n_strips - 1
        for strip in range(n_strips - 1, -1, -1):
            for lane in range(len(scores)):
                if places[lane, 0] > strip * height:
                    if resident != strip:
                        _fill_strip(rule, query, strip, done, work)
                        resident = strip
                    _trace(rule, work, strip * height, done, lane, flipped[lane], places[lane])


@jit
def _fill_strip(rule: Rule, query: np.ndarray, strip: int, done: int, work: _Work) -> None:
    height, width = len(work.strip) - 1, lanes(work.strip)
    n_targets = work.taken.shape[2]
    kept = np.empty(work.taken.shape[1:], work.profile.dtype)
    above = work.tops[strip]
    for at in range(0, above.size, width):
        store(work.strip, at, load(above, at))
    for i in range(strip * height + 1, min((strip + 1) * height, len(query)) + 1):
        scores, taken = work.profile[query[i - 1]], work.taken[i]
        here = work.strip[i - strip * height if done < len(kept) else 1]  # the last is not traced
        for k in range(done):
            for lane in range(n_targets):
                kept[k, lane] = scores[taken[k, lane], lane]
                scores[taken[k, lane], lane] = rule.forbidden
        _fill_row(rule, scores, above, here, work.ends[i])
        for k in range(done - 1, -1, -1):
            for lane in range(n_targets):
                scores[taken[k, lane], lane] = kept[k, lane]
        above = here
    if strip + 1 < len(work.tops):
        for at in range(0, above.size, width):
            store(work.tops[strip + 1], at, load(above, at))


@inline
def _fill_row(
    rule: Rule, scores: np.ndarray, above: np.ndarray, here: np.ndarray, end: np.ndarray
) -> None:
    width = lanes(scores)
    diagonal = best = best_column = column = splat(scores, 0)
    across = splat(scores, rule.forbidden)
    for j in range(1, len(scores)):
        at = 3 * j * width
        opener = maximum(load(above, at), load(above, at + _ACROSS * width))
        down_above = load(above, at + _DOWN * width)
        match = diagonal + load(scores, j * width)
        down = maximum(opener - rule.gap_open, down_above - rule.gap_extend)
        store(here, at, match)
        store(here, at + _DOWN * width, down)
        store(here, at + _ACROSS * width, across)
        across = maximum(maximum(match, down) - rule.gap_open, across - rule.gap_extend)
        diagonal = maximum(maximum(opener, down_above), 0)
        column += 1
        best_column, best = where(match > best, column, best_column), maximum(match, best)
    store(end, 0, best)
    store(end, width, best_column)


@inline
def _best_end(ends: np.ndarray, n_rows: int, lane: int, flipped: bool) -> tuple[int, int, float]:
    """Of equal alignments, take the first by rows, or if `flipped` by columns."""
    row, column, score = 0, 0, 0.0
    for i in range(1, n_rows + 1):
        value, j = ends[i, 0, lane], int(ends[i, 1, lane])
        if value > score or (value == score and flipped and j < column):
            row, column, score = i, j, value
    return row, column, score


@inline
def _trace(
    rule: Rule, work: _Work, top: int, done: int, lane: int, flipped: bool, place: np.ndarray
) -> None:
    """Follow an alignment back from `place`, to its start or to the row `top` above the strip."""
    i, j, state = place[0], place[1], place[2]
    while i > top:
        if state == _MATCH:
            work.taken[i, done, lane] = j
        i, j = i - (state != _ACROSS), j - (state != _DOWN)
        # Ties go to a match, then to a gap that ends here, so that both orientations agree.
        last = (_DOWN if flipped else _ACROSS) if state == _MATCH else state
        best, chosen = 0.0, -1
        for before in (_MATCH, _DOWN + _ACROSS - last, last):
            cost = 0 if state == _MATCH else rule.gap_extend if before == state else rule.gap_open
            value = work.strip[i - top, j, before, lane] - cost
            if value > best:
                best, chosen = value, before
        state = chosen
        if chosen < 0:
            i = 0
    place[0], place[1], place[2] = i, j, state
