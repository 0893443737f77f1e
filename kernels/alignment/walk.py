"""The walk over the alignment matrices of all queries against a vector of targets.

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
    any_lane,
    lane_count,
    lane_numbers,
    lanes,
    load,
    load_as,
    permute,
    registers,
    splat,
    store,
    where,
)
from seqsvm.kernels.alignment import recurrences  # noqa: F401 (an edit there outdates this code)
from seqsvm.kernels.alignment.packing import ROW_MULTIPLE, pack
from seqsvm.kernels.alphabets import Encoded

# Given 32 registers, each column of a pass is a row behind the one before it, so that the cells of
# a turn are independent. With 16, the values that this holds back would spill.
_SKEWED = VECTOR_BYTES == 64
_INTEGER_STEP, _FLOAT_STEP = (6, 4) if _SKEWED else (4, 3)  # as many columns as registers can hold

_GROUP_ROWS, _GROUP_QUERIES = 3000, 32  # so that a group's edge fits the second-level cache
_END = -1  # follows a query's rows. LLVM would unroll a counted loop, and then spill.


class _Group(NamedTuple):
    """Queries that lie end to end, with margins, in one run of rows."""

    rows: np.ndarray  # where each row's letter starts in the profile
    tops: np.ndarray  # the first row of each query, and the end
    used: np.ndarray  # whether each letter is in the group
    profile: np.ndarray  # scores by letter, column and lane
    edge: np.ndarray  # each row's `any` and `across`
    history: np.ndarray  # each query's totals, by the slot of the pass that they follow


def walk(rule: Any, table: np.ndarray, queries: Encoded, targets: Encoded) -> np.ndarray:
    """Return the matrix of totals under `rule`. Targets should come longest first."""
    width = lane_count(table.dtype)
    step = _step(width)
    letters, firsts, lasts = pack(targets, width, step)
    starts = np.zeros(letters.size // step, np.uint8)
    starts[:width] = starts[firsts] = 1
    n_rows = max(queries.lengths.max() + 2 * step + 1, _GROUP_ROWS)
    group = _Group(
        np.empty(n_rows, np.int64),
        np.zeros(_GROUP_QUERIES + 1, np.int64),
        np.empty(len(table), bool),
        aligned_empty(len(table) * step * width, table.dtype),
        aligned_empty(2 * n_rows * width, table.dtype),
        np.empty((min(_GROUP_QUERIES, len(queries)), len(starts)), table.dtype),
    )
    totals, first = np.empty((len(queries), len(targets)), table.dtype), 0
    while first < len(queries):
        size = _lay_out(queries.codes, queries.offsets[first:], step, width, *group[:3])
        group.edge[: 2 * width * group.tops[size]] = rule.zero  # no pass writes the lower margins
        _walk_group(rule, table, letters, starts, group, size)
        group.history[:size].take(lasts, axis=1, out=totals[first : first + size], mode="clip")
        first += size
    return totals


@jit
def _step(width: int) -> int:
    return _INTEGER_STEP if width >= VECTOR_BYTES // 2 else _FLOAT_STEP


@jit
def _lay_out(
    codes: np.ndarray,
    offsets: np.ndarray,
    step: int,
    width: int,
    rows: np.ndarray,
    tops: np.ndarray,
    used: np.ndarray,
) -> int:
    """Put as many of the queries in a group as fit, and return their number."""
    padding, lag = len(used) - 1, step - 1 if _SKEWED else 0
    for letter in range(len(used)):
        used[letter] = False
    size = row = 0
    while size < min(len(tops), len(offsets)) - 1:
        start, stop = offsets[size], offsets[size + 1]
        if row + stop - start + 2 * lag + 3 > len(rows):
            break
        # A row's cells follow its scores by one turn, and `Best` sees them from the next.
        for i in range(start - lag, stop + lag + 2):
            letter = codes[i] if start <= i < stop else padding
            used[letter], rows[row] = True, letter * step * width
            row += 1
        rows[row] = _END
        size, row = size + 1, row + 1
        tops[size] = row
    return size


@jit
def _walk_group(
    rule: Any, table: np.ndarray, letters: np.ndarray, starts: np.ndarray, group: _Group, size: int
) -> None:
    width, step, zero = lanes(table), _step(lanes(table)), splat(table, rule.zero)
    rows, tops, used, profile, edge, history = group
    for at in range(0, len(starts), width):
        _write_profile(table, letters, at * step, used, profile)
        starting = load_as(table, starts, at) != 0
        for query in range(size):
            if any_lane(starting):
                found = _pass(rule, rows, tops[query], profile, edge, starting)
            else:  # a copy of the loop that LLVM knows to restart no lane
                found = _pass(rule, rows, tops[query], profile, edge, lane_numbers(table) < 0)
            slot = query * len(starts) + at
            so_far = where(starting, zero, load(history, slot - (width if at else 0)))
            store(history, slot, rule.add(so_far, found))


@inline
def _write_profile(
    table: np.ndarray, letters: np.ndarray, start: int, used: np.ndarray, profile: np.ndarray
) -> None:
    width, step = lanes(table), _step(lanes(table))
    for first in range(0, len(table), ROW_MULTIPLE):
        for letter in range(len(table)):
            for at in range(0, step * width if used[letter] else 0, width):
                codes, place = load_as(table, letters, start + at), letter * step * width + at
                found = load(profile, place)
                for part in range(max(1, ROW_MULTIPLE // width)):
                    lowest = first + part * width
                    scores = permute(load(table, letter * table.shape[1] + lowest), codes)
                    found = where(codes >= lowest, scores, found)
                store(profile, place, found)


@inline
def _pass(
    rule: Any, rows: np.ndarray, top: int, profile: np.ndarray, edge: np.ndarray, starting: Lanes
) -> Lanes:
    """Take one query down a step of columns, and return their total."""
    width, step, zero = lanes(edge), _step(lanes(edge)), splat(edge, rule.zero)
    matches, downs, totals = registers(zero), registers(zero), registers(zero)
    held_left, held_across = registers(zero), registers(zero)
    lag = step - 1 if _SKEWED else 0
    i = top + lag
    while rows[np.uint64(i)] != _END:
        left = rule.restart(load(edge, 2 * i * width), starting)
        across = rule.restart(load(edge, (2 * i + 1) * width), starting)
        row = rows[np.uint64(i)]
        for j in range(step):
            if _SKEWED and j:
                left, held_left[j] = held_left[j], left
                across, held_across[j] = held_across[j], across
                row = rows[np.uint64(i - j)]
            match, matches[j] = matches[j], rule.match(left, load(profile, row + j * width))
            left, across, downs[j], found = rule.cell(match, across, downs[j])
            totals[j % 2] = rule.add(totals[j % 2], found)
        store(edge, 2 * (i - lag) * width, left)
        store(edge, (2 * (i - lag) + 1) * width, across)
        i += 1
    return rule.collect(totals[0], totals[1])
