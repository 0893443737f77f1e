"""The walk over the alignment matrices of one query against a vector of targets.

Each lane holds one target (Rognes 2011), so lanes never exchange values. A batch's profile, the
score of every letter against every position of its targets, is built once for all queries. Four
query residues go down the targets together, which keeps most values in registers.
"""

from typing import Any

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    VECTOR_BYTES,
    Lanes,
    aligned_empty,
    any_lane,
    lanes,
    load,
    load_as,
    permute,
    splat,
    store,
    where,
)
from seqsvm.kernels.alignment import recurrences  # noqa: F401 (an edit there outdates this code)
from seqsvm.kernels.alignment.lanes import BATCH, first_wanted, interleave
from seqsvm.kernels.alphabets import Encoded

# A float64 total above the ceiling is shrunk, with all of its lane, before it can overflow.
CEILING, SHRINKAGE = 2.0**900, 2.0**-300


def padded_table(scores: np.ndarray, padding: Any, dtype: Any) -> np.ndarray:
    """Return `scores` with one more letter, which pads sequences, in rows of whole vectors."""
    table = np.full((len(scores) + 1, (len(scores) // BATCH + 1) * BATCH), padding, dtype)
    table[:-1, : len(scores)] = scores
    return table


def walk(
    rule: Any, table: np.ndarray, queries: Encoded, targets: Encoded, wanted: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the totals of the `wanted` pairs under `rule`, and how often each was shrunk.

    With `wanted=None`, each query is paired with the target of its own number, in one column.
    """
    width = VECTOR_BYTES // table.itemsize
    alone = wanted is None
    wanted = np.ones((len(queries), 1), bool) if wanted is None else wanted
    shape = len(queries), -(-wanted.shape[1] // width) * width
    padded = np.zeros(shape, np.uint8)
    padded[:, : wanted.shape[1]] = wanted
    totals, shrinks = np.full(shape, rule.zero), np.zeros(shape, table.dtype)
    length = int(targets.lengths.max()) + 1  # `Best.collect` sees each column from the next
    _walk_batches(
        rule,
        table,
        (queries.codes, queries.offsets),
        (targets.codes, targets.offsets),
        alone,
        padded,
        np.empty((length, width), targets.codes.dtype),
        aligned_empty(len(table) * length * width, table.dtype),
        aligned_empty(2 * length * width, table.dtype),
        totals,
        shrinks,
    )
    return totals[:, : wanted.shape[1]], shrinks[:, : wanted.shape[1]]


@jit
def _walk_batches(
    rule: Any,
    table: np.ndarray,
    queries: tuple[np.ndarray, np.ndarray],
    targets: tuple[np.ndarray, np.ndarray],
    alone: bool,
    wanted: np.ndarray,
    letters: np.ndarray,
    profile: np.ndarray,
    edge: np.ndarray,
    totals: np.ndarray,
    shrinks: np.ndarray,
) -> None:
    (query_codes, query_offsets), (codes, offsets) = queries, targets
    padding, width = len(table) - 1, lanes(table)
    profiled = np.empty(len(table), np.int64)  # for each letter, the batch that its profile is of
    for letter in range(len(table)):
        profiled[letter] = -1
    for start in range(0, wanted.shape[1], width):
        for row in range(len(wanted)):
            longest = first_wanted(wanted[row], start, width)
            if longest < 0:
                continue
            first, longest = (row, row) if alone else (start, longest)
            length = offsets[first + 1] - offsets[first] + 1
            query = query_codes[query_offsets[row] : query_offsets[row + 1]]
            if profiled[padding] != first:
                interleave(codes, offsets, first, padding, letters[:length])
            for i in range(len(query) + 1):
                letter = query[i] if i < len(query) else padding
                if profiled[letter] != first:
                    profiled[letter] = first
                    write_profile(table, letter, letters[:length], profile, letter * length * width)
            at = row * wanted.shape[1] + start
            end = (offsets[longest + 1] - offsets[longest] + 1) * width
            pending = load_as(table, wanted, at) != 0
            total, count = _walk_query(
                rule, query, padding, profile, length * width, end, edge, pending
            )
            store(totals, at, total)
            store(shrinks, at, count)


@inline
def write_profile(
    table: np.ndarray, letter: int, letters: np.ndarray, profile: np.ndarray, start: int
) -> None:
    """Write the scores of `letter` against interleaved `letters` to `profile`, from `start` on."""
    width = lanes(table)
    for first in range(0, len(table), width):
        scores = load(table, letter * table.shape[1] + first)
        for at in range(0, letters.size, width):
            codes = load_as(table, letters, at)
            found = permute(scores, codes)
            if first:
                found = where(codes >= first, found, load(profile, start + at))
            store(profile, start + at, found)


@inline
def _walk_query(
    rule: Any,
    query: np.ndarray,
    padding: int,
    profile: np.ndarray,
    stride: int,
    end: int,
    edge: np.ndarray,
    pending: Lanes,
) -> tuple[Lanes, Lanes]:
    """Return each lane's total and shrinks. `edge` holds `any` and `down` between passes."""
    width, n = lanes(edge), len(query)
    total = zero = splat(edge, rule.zero)
    shrinks = splat(edge, 0)
    for at in range(0, 2 * end, width):
        store(edge, at, zero)
    for i in range(0, n, 4):
        row0 = stride * query[i]
        row1 = stride * (query[i + 1] if i + 1 < n else padding)
        row2 = stride * (query[i + 2] if i + 2 < n else padding)
        row3 = stride * (query[i + 3] if i + 3 < n else padding)
        corner = any0 = any1 = any2 = across0 = across1 = across2 = across3 = found = zero
        for j in range(0, end, width):
            above, down = load(edge, 2 * j), load(edge, 2 * j + width)
            new0, across0, down, found0 = rule.cell(corner, load(profile, row0 + j), across0, down)
            new1, across1, down, found1 = rule.cell(any0, load(profile, row1 + j), across1, down)
            new2, across2, down, found2 = rule.cell(any1, load(profile, row2 + j), across2, down)
            new3, across3, down, found3 = rule.cell(any2, load(profile, row3 + j), across3, down)
            found = rule.collect(rule.collect(found, found0, found1), found2, found3)
            corner, any0, any1, any2 = above, new0, new1, new2
            store(edge, 2 * j, new3)
            store(edge, 2 * j + width, down)
        total = rule.collect(total, zero, found)
        if not any_lane(pending & rule.in_range(total)):
            break
        if edge.itemsize == 8 and any_lane(total > CEILING):
            factor = where(total > CEILING, SHRINKAGE, splat(edge, 1))
            total, shrinks = total * factor, where(total > CEILING, shrinks + 1, shrinks)
            for at in range(0, 2 * end, width):
                store(edge, at, load(edge, at) * factor)
    return total, shrinks
