"""The walk over the alignment matrices of queries against a vector of targets.

Each lane holds its own targets (Rognes 2011), so lanes never exchange values. One pass takes a
query down a few positions of every lane, which keeps all but the edge between passes in registers.
The scores of each letter against those positions, their profile, serve a group of queries.
"""

from typing import Any, NamedTuple

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    VECTOR_BYTES,
    Lanes,
    aligned_empty,
    lane_count,
    lanes,
    load,
    load_as,
    permute,
    splat,
    store,
    where,
)
from seqsvm.kernels.alignment import recurrences  # noqa: F401 (an edit there outdates this code)
from seqsvm.kernels.alignment.packing import pack
from seqsvm.kernels.alphabets import Encoded, offsets_of

Pairs = tuple[np.ndarray, np.ndarray] | None  # queries, in order, and their targets; None is all
Column = tuple[Lanes, Lanes, Lanes, Lanes, int]  # any, across, down, next diagonal, profile row

_GROUP_ROWS, _GROUP_QUERIES = 3000, 32  # so that a group's edge fits the second-level cache
_WIDEST_STEP = 6
_MANY_REGISTERS = VECTOR_BYTES == 64


class _Group(NamedTuple):
    """Queries that lie end to end, with margins, in one run of rows."""

    rows: np.ndarray  # where each row's letter starts in the profile
    tops: np.ndarray  # the first row of each query, and the end
    used: np.ndarray  # whether each letter is in the group


def padded_table(scores: np.ndarray, padding: Any, dtype: Any) -> np.ndarray:
    """Return `scores` with one more letter, which pads sequences, in rows of whole vectors."""
    width = lane_count(dtype)
    table = np.full((len(scores) + 1, (len(scores) // width + 1) * width), padding, dtype)
    table[:-1, : len(scores)] = scores
    return table


def jobs_of(pairs: Pairs, n_queries: int, n_targets: int) -> tuple[np.ndarray, np.ndarray]:
    """Return jobs, each a range of queries and a range of the chosen targets, and those targets."""
    if pairs is None:
        return np.array([[0, n_queries, 0, n_targets]]), np.arange(n_targets)
    rows, counts = np.unique(pairs[0], return_counts=True)
    bounds = offsets_of(counts)
    jobs = np.column_stack([rows, rows + 1, bounds[:-1], bounds[1:]])
    return jobs, np.ascontiguousarray(pairs[1])


def walk(
    rule: Any, table: np.ndarray, queries: Encoded, targets: Encoded, pairs: Pairs
) -> np.ndarray:
    """Return the totals of the `pairs` under `rule`, flat. Targets should come longest first."""
    jobs, chosen = jobs_of(pairs, len(queries), len(targets))
    size = len(queries) * len(targets) if pairs is None else len(chosen)
    width = lane_count(table.dtype)
    n_rows = max(queries.lengths.max() + 2 * _WIDEST_STEP, _GROUP_ROWS)
    tops = np.zeros(_GROUP_QUERIES + 1, np.int64)
    group = _Group(np.empty(n_rows, np.int64), tops, np.empty(len(table), bool))
    profile = aligned_empty(len(table) * _WIDEST_STEP * width, table.dtype)
    edge = aligned_empty(2 * n_rows * width, table.dtype)  # each row's `any` and `across`
    results = np.empty(size, table.dtype)
    sides = (queries.codes, queries.offsets), (targets.codes, targets.offsets)
    _walk_jobs(rule, table, *sides, jobs, chosen, group, profile, edge, results)
    return results


@jit
def _walk_jobs(
    rule: Any,
    table: np.ndarray,
    queries: tuple[np.ndarray, np.ndarray],
    targets: tuple[np.ndarray, np.ndarray],
    jobs: np.ndarray,
    chosen: np.ndarray,
    group: _Group,
    profile: np.ndarray,
    edge: np.ndarray,
    results: np.ndarray,
) -> None:
    done, width, step, zero = 0, lanes(table), _step(table), splat(table, rule.zero)
    for job in range(len(jobs)):
        first, stop, these = jobs[job, 0], jobs[job, 1], chosen[jobs[job, 2] : jobs[job, 3]]
        letters, starts, last = pack(*targets, these, width, step, len(table) - 1)
        history = np.empty(min(_GROUP_QUERIES, stop - first) * len(starts), table.dtype)
        while first < stop:
            size = _lay_out(queries[0], queries[1][first : stop + 1], step, width, group)
            for row in range(2 * group.tops[size]):
                store(edge, row * width, zero)
            for at in range(0, len(starts), width):
                _write_profile(table, letters, at * step, group.used, profile)
                going_on, back = load_as(table, starts, at) == 0, width if at else 0
                for query in range(size):
                    top, end = group.tops[query], group.tops[query + 1]
                    found = _pass(rule, group.rows, top, end, profile, edge, going_on)
                    slot = query * len(starts) + at  # of the totals after this pass
                    so_far = where(going_on, load(history, slot - back), zero)
                    store(history, slot, rule.collect(so_far, zero, found))
            for query in range(size):
                for k in range(len(last)):
                    results[np.uint64(done + k)] = history[np.uint64(query * len(starts) + last[k])]
                done += len(last)
            first += size


@inline
def _step(like: np.ndarray) -> int:
    """Return the target positions in a pass. Integers gain from more, given 32 registers."""
    return _WIDEST_STEP if _MANY_REGISTERS and lanes(like) >= 32 else 4


@jit
def _lay_out(codes: np.ndarray, offsets: np.ndarray, step: int, width: int, group: _Group) -> int:
    """Put as many of the queries in the `group` as fit, and return their number."""
    padding = len(group.used) - 1
    for letter in range(len(group.used)):
        group.used[letter] = letter == padding
    size = row = 0
    while size < min(_GROUP_QUERIES, len(offsets) - 1):
        start, stop = offsets[size], offsets[size + 1]
        if row + stop - start + 2 * step > len(group.rows):
            break
        for i in range(start - step + 1, stop + step):  # `Best.collect` sees a row from the next
            letter = codes[i] if start <= i < stop else padding
            group.used[letter], group.rows[row] = True, letter * step * width
            row += 1
        size += 1
        group.tops[size] = row
    return size


@inline
def _write_profile(
    table: np.ndarray, letters: np.ndarray, start: int, used: np.ndarray, profile: np.ndarray
) -> None:
    width, span = lanes(table), _step(table) * lanes(table)
    for first in range(0, len(table), width):
        for letter in range(len(table)):
            if used[letter]:
                scores = load(table, letter * table.shape[1] + first)
                for at in range(0, span, width):
                    codes, place = load_as(table, letters, start + at), letter * span + at
                    found = permute(scores, codes)
                    if first:
                        found = where(codes >= first, found, load(profile, place))
                    store(profile, place, found)


@inline
def _pass(
    rule: Any,
    rows: np.ndarray,
    top: int,
    end: int,
    profile: np.ndarray,
    edge: np.ndarray,
    going_on: Lanes,
) -> Lanes:
    """Take one query down a few columns.

    Given 32 registers, each column is a row behind the one before it, so that the cells of a turn
    are independent. With 16, the values that this holds back would spill.
    """
    width, margin = lanes(edge), _step(edge) - 1
    lag = margin if _MANY_REGISTERS else 0
    found = zero = splat(edge, rule.zero)
    c0 = c1 = c2 = c3 = c4 = c5 = zero, zero, zero, zero, rows[0]
    for i in range(top + margin, end - margin + lag):
        left = where(going_on, load(edge, 2 * i * width), zero)
        across = where(going_on, load(edge, (2 * i + 1) * width), zero)
        before = left, across, zero, zero, rows[np.uint64(i)]
        c0, before, found0 = _advance(rule, c0, before, profile, 0)
        c1, before, found1 = _advance(rule, c1, before, profile, 1)
        c2, before, found2 = _advance(rule, c2, before, profile, 2)
        c3, before, found3 = _advance(rule, c3, before, profile, 3)
        found = rule.collect(rule.collect(found, found0, found1), found2, found3)
        if margin > 3:
            c4, before, found4 = _advance(rule, c4, before, profile, 4)
            c5, before, found5 = _advance(rule, c5, before, profile, 5)
            found = rule.collect(found, found4, found5)
        last = c5 if margin > 3 else c3
        store(edge, 2 * (i - lag) * width, last[0])
        store(edge, (2 * (i - lag) + 1) * width, last[1])
    return found


@inline
def _advance(
    rule: Any, column: Column, before: Column, profile: np.ndarray, position: int
) -> tuple[Column, Column, Lanes]:
    """Move `column` to the row of the one `before` it. Also return what the next column sees."""
    (_, _, down, diagonal, _), (left, across, _, _, row) = column, before
    score = load(profile, row + position * lanes(profile))
    here, across, down, found = rule.cell(diagonal, score, across, down)
    moved = here, across, down, left, row
    return moved, column if _MANY_REGISTERS else moved, found
