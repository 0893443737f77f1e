"""The compiled loops of the seed search: sorting windows into buckets, and following up hits."""

from typing import Any, NamedTuple

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.kernels.alphabets import Encoded

DROP = 20  # below the best score so far, which ends an extension
_DIAGONALS = 1024
_ONE = np.uint64(1)
_GOLDEN, _SILVER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0x6A09E667F3BCC909)  # two hashes
_LOW_BITS = np.uint64(0x1111111111111111)


class Seeding(NamedTuple):
    """Which seeds count, and where they go."""

    classes: np.ndarray
    span: int
    mask: np.uint64
    shift: np.uint64
    wanted: np.ndarray  # a bit for each hash of a seed, few enough to stay in cache


class Table(NamedTuple):
    """The windows of the targets, sorted by their seeds' buckets, and how to follow them up."""

    starts: np.ndarray
    windows: np.ndarray
    positions: np.ndarray
    codes: np.ndarray
    offsets: np.ndarray
    scores: np.ndarray
    most_hits: int
    most_mismatches: int
    n_targets: int


class Work(NamedTuple):
    """One thread's scratch space, with a place for each residue of a sequence."""

    windows: np.ndarray
    ends: np.ndarray  # of the windows whose buckets are being visited
    starts: np.ndarray  # the entries that are left in those
    stops: np.ndarray
    alike: np.ndarray  # the ends of the windows that are worth extending
    entries: np.ndarray  # and what they are like
    extended: np.ndarray  # recent diagonals, and the stretch of each that is known


def work_for(X: Encoded) -> Work:
    size = X.lengths.max(initial=0) + 1
    lists = [*np.empty((5, size), np.uint32), np.zeros((_DIAGONALS, 3), np.int64)]
    return Work(np.empty(size, np.uint64), *lists)


@inline
def _list_seeds(seeding: Seeding, sequence: np.ndarray, work: Work) -> Any:
    """Write the window that ends at each residue, and list and count the ends of the wanted ones.

    The last is always listed, so that equal sequences share a seed however short they are.
    """
    window, count = ~np.uint64(0), np.uint64(0)
    for end in range(len(sequence)):
        work.windows[end] = window = (window << np.uint64(4)) | seeding.classes[sequence[end]]
        byte, bit = _flag(seeding, window)
        work.ends[count] = end
        count += (seeding.wanted[byte] >> bit) & np.uint64(
            (seeding.span <= end + 1) & (end + 1 < len(sequence))
        )
    return np.int64(count) + (len(sequence) > 0)


@inline
def _flag(seeding: Seeding, window: np.uint64) -> tuple[np.uint64, np.uint64]:
    mixed = ((window & seeding.mask) * _SILVER) >> (seeding.shift - np.uint64(2))
    return mixed >> np.uint64(3), mixed & np.uint64(7)


@inline
def _bucket(seeding: Seeding, window: np.uint64) -> np.uint64:
    return ((window & seeding.mask) * _GOLDEN) >> seeding.shift


def sort_windows(
    seeding: Seeding, codes: np.ndarray, offsets: np.ndarray, work: Work, present: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where each bucket starts, the windows and their ends, and flag them as `present`."""
    starts = np.zeros(2 * len(present) + 2, np.uint32)
    source = seeding, codes, offsets, work, present
    _place_windows(*source, starts[2:], np.empty(0, np.uint64), np.empty(0, np.uint32))
    np.cumsum(starts, out=starts)
    windows, ends = np.empty(starts[-1], np.uint64), np.empty(starts[-1], np.uint32)
    _place_windows(*source, starts[1:], windows, ends)
    return starts, windows, ends


@jit
def _place_windows(
    seeding: Seeding,
    codes: np.ndarray,
    offsets: np.ndarray,
    work: Work,
    present: np.ndarray,
    cursors: np.ndarray,
    windows: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Advance the cursor of each seed. Without room for the `windows`, that only counts them."""
    for i in range(len(offsets) - 1):
        for k in range(_list_seeds(seeding, codes[offsets[i] : offsets[i + 1] - 1], work)):
            window = work.windows[work.ends[k]]
            bucket = _bucket(seeding, window)
            if len(windows):
                windows[cursors[bucket]], ends[cursors[bucket]] = window, offsets[i] + work.ends[k]
                byte, bit = _flag(seeding, window)
                present[byte] |= _ONE << bit
            cursors[bucket] += 1


@jit
def search(
    seeding: Seeding,
    table: Table,
    codes: np.ndarray,
    offsets: np.ndarray,
    enough: np.ndarray,
    ignored: np.ndarray,
    groups: np.ndarray,
    work: Work,
    targets: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Round r visits the r-th entry of each seed's bucket, so that no branch waits for memory."""
    for i in range(len(targets)):
        query, best, least = codes[offsets[i] : offsets[i + 1]], 0, 0
        n_open = _look_up(seeding, table, work, _list_seeds(seeding, query, work))
        while n_open and best < enough[i]:
            n_open, n_alike = _visit(seeding, table, work, n_open)
            for k in range(n_alike):
                here, there = np.int64(work.alike[k]), np.int64(table.positions[work.entries[k]])
                diagonal, at = there - here - offsets[i], offsets[i] + here
                known = work.extended[diagonal & (_DIAGONALS - 1)]
                if known[0] == diagonal and known[1] <= at < known[2]:
                    continue
                ahead, stop = _extend(table, query, here, there, 1)
                behind, start = _extend(table, query, here - 1, there - 1, -1)
                known[0], known[1], known[2] = diagonal, offsets[i] + start + 1, offsets[i] + stop
                score = ahead + behind
                target = _target_at(table, there) if score > least else -1
                if target >= 0 and groups[target] != ignored[i]:
                    best, least = max(best, score), _keep(targets[i], scores[i], target, score)


@inline
def _look_up(seeding: Seeding, table: Table, work: Work, n_seeds: int) -> Any:
    """Keep the seeds whose buckets hold anything, with the range of those entries."""
    kept = np.uint64(0)
    for k in range(n_seeds):
        end = work.ends[k]
        bucket = _bucket(seeding, work.windows[end])
        start, stop = table.starts[bucket], table.starts[bucket + _ONE]
        work.ends[kept], work.starts[kept] = end, start
        work.stops[kept] = min(stop, start + table.most_hits)
        kept += np.uint64(stop > start)
    return np.int64(kept)


@inline
def _visit(seeding: Seeding, table: Table, work: Work, n_open: int) -> tuple[Any, Any]:
    """List the seeds that are like their next entry. Count those with more to visit, and those."""
    kept = alike = np.uint64(0)
    for k in range(n_open):
        end, entry, stop = work.ends[k], work.starts[k], work.stops[k]
        difference = work.windows[end] ^ table.windows[entry]
        wrong = difference | (difference >> _ONE)
        wrong = (wrong | (wrong >> np.uint64(2))) & _LOW_BITS
        near = np.int64((wrong * _LOW_BITS) >> np.uint64(60)) <= table.most_mismatches
        work.alike[alike], work.entries[alike] = end, entry
        alike += np.uint64(near & (difference & seeding.mask == 0))
        work.ends[kept], work.starts[kept], work.stops[kept] = end, entry + _ONE, stop
        kept += np.uint64(entry + _ONE < stop)
    return np.int64(kept), np.int64(alike)


@inline
def _extend(table: Table, query: np.ndarray, here: Any, there: Any, step: int) -> tuple[int, int]:
    """Return the best score of a run from a pair of residues on, and where the search ended."""
    score = best = 0
    while 0 <= here < len(query) and score > best - DROP:
        score += table.scores[query[np.uint64(here)], table.codes[np.uint64(there)]]
        best, here, there = max(best, score), here + step, there + step
    return best, here


@inline
def _target_at(table: Table, position: Any) -> int:
    low, high = 0, len(table.offsets) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if table.offsets[middle] <= position else (low, middle)
    return min(low, 2 * table.n_targets - 1 - low)


@inline
def _keep(targets: np.ndarray, scores: np.ndarray, target: int, score: int) -> int:
    """Raise the target's score or else replace the worst, and return the least that is kept."""
    place = 0
    for k in range(len(targets)):
        if targets[k] == target:
            place = k
            break
        place = k if scores[k] < scores[place] else place
    targets[place], scores[place] = target, max(scores[place], score)
    least = scores[place]
    for kept in scores:
        least = min(least, kept)
    return least
