"""The Hamming distance of every window to every other, for one pair of pieces in each lane.

Along a diagonal the distance changes only by the letters that enter and leave the two windows, so
a pair of windows costs the same for any alphabet and any length. Distances are bytes, and their
weights are looked up one byte at a time.
"""

from typing import NamedTuple, Self

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    VECTOR_BYTES,
    add_saturating,
    aligned_empty,
    doubled,
    load,
    load_as,
    reinterpret,
    splat,
    store,
    where,
)
from seqsvm.kernels.kmers.shuffles import ENTRIES, NO_ENTRY, as_table, look_up
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.windows import Pieces

LANES = VECTOR_BYTES
LONGEST_PIECE = min(256, 2**13 // LANES)  # windows: their sum fits 16 bits, and a row the cache

# Adding one of these to a distance, with saturation, sends any beyond the table to no entry.
_OPEN, _SHUT = NO_ENTRY - ENTRIES, 0xFF


class Digits(NamedTuple):
    """The weight of distance `nearest[t] + d` includes `units[t]` times entry d of `tables[t]`."""

    length: int
    tables: np.ndarray
    nearest: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, weights: Weights) -> Self:
        """Cut the `weights` into bands of distances, and each band into bytes."""
        digits = []
        for nearest in range(0, len(weights.by_distance), ENTRIES):
            band = weights.by_distance[nearest : nearest + ENTRIES]
            for shift in range(0, max(band).bit_length(), 8):
                digits.append((as_table([w >> shift & 0xFF for w in band]), nearest, 2.0**shift))
        return cls(weights.length, *map(np.array, zip(*digits, strict=True)))


class Room(NamedTuple):
    """One thread's working memory. Each side is letters, then gates, as positions x lanes."""

    x: np.ndarray
    y: np.ndarray
    distances: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, digits: Digits) -> Self:
        """Make room for the longest pieces."""
        shape = 5, LONGEST_PIECE + digits.length, LANES
        space = aligned_empty(shape[0] * shape[1] * LANES, np.uint8).reshape(shape)
        totals = np.empty((len(digits.tables), 2, LANES // 2), np.uint32)
        return cls(space[:2], space[2:4], space[4], totals)


@jit
def add_all_pairs(X: Pieces, Y: Pieces, digits: Digits, room: Room, out: np.ndarray) -> None:
    """Add the weights between each piece of `X` and each of `Y` to `out`, at their owners."""
    for first in range(0, len(Y.starts), LANES):
        width = _lay_out(Y, first, digits.length, room.y)
        for i in range(len(X.starts)):
            for position in range(X.counts[i] + digits.length - 1):
                store(room.x[0], position * LANES, splat(room.x, X.codes[X.starts[i] + position]))
                store(room.x[1], position * LANES, splat(room.x, _OPEN))
            _walk(X.counts[i], width, digits, room)
            for lane in range(min(LANES, len(Y.starts) - first)):
                out[X.owners[i], Y.owners[first + lane]] += _total(lane, digits, room)


@jit
def add_paired(X: Pieces, Y: Pieces, digits: Digits, room: Room, out: np.ndarray) -> None:
    """Add the weights between the pieces at each index of `X` and `Y` to `out`, at their owner."""
    for first in range(0, len(Y.starts), LANES):
        height = _lay_out(X, first, digits.length, room.x)
        _walk(height, _lay_out(Y, first, digits.length, room.y), digits, room)
        for lane in range(min(LANES, len(Y.starts) - first)):
            out[Y.owners[first + lane]] += _total(lane, digits, room)


@jit
def _lay_out(pieces: Pieces, first: int, length: int, side: np.ndarray) -> int:
    """Put a piece in each lane, with open gates for its windows. Return the most that one has."""
    most = 0
    for lane in range(min(LANES, len(pieces.starts) - first)):
        codes, count = pieces.codes[pieces.starts[first + lane] :], pieces.counts[first + lane]
        for position in range(most, count):
            store(side[1], position * LANES, splat(side, _SHUT))
        most = max(most, count)
        for position in range(count + length - 1):
            side[0, position, lane] = codes[position]
        for position in range(count):
            side[1, position, lane] = _OPEN
    return most


@jit
def _walk(height: int, width: int, digits: Digits, room: Room) -> None:
    """Sum the weights between `height` windows of x and `width` of y.

    After row i, `distances[j]` is for the windows that end at x[i] and y[j]. Letters before the
    start of a piece count as mismatches.
    """
    x, y, distances, length = room.x[0], room.y[0], room.distances, digits.length
    behind, end = length * LANES, (width + length - 1) * LANES
    for j in range(0, end, LANES):
        store(distances, j, splat(distances, length))
    room.totals[:] = 0
    for i in range(height + length - 1):
        entering, carried = load(x, i * LANES), splat(distances, length)
        leaving = load(x, max(i - length, 0) * LANES)
        first_full = behind if i >= length else end
        for j in range(0, first_full, LANES):
            distance = carried - splat(y, load(y, j) == entering)
            carried = load(distances, j)
            store(distances, j, distance)
        for j in range(first_full, end, LANES):
            distance = carried - splat(y, load(y, j) == entering)
            carried = load(distances, j)
            store(distances, j, distance + splat(y, load(y, j - behind) == leaving))
        if i >= length - 1:
            _weigh_row(i - length + 1, width, digits, room)


@inline
def _weigh_row(row: int, width: int, digits: Digits, room: Room) -> None:
    """Add to the totals of the even lanes and of the odd ones, which share 16 bits meanwhile."""
    pair, wide, gates = np.uint16(0), doubled(room.totals), room.y.shape[1] * LANES
    row_gates = reinterpret(pair, load(room.x, gates + row * LANES))
    for t in range(len(digits.tables)):
        table, nearest = load(digits.tables, t * LANES), splat(room.y, digits.nearest[t])
        both = odd = splat(pair, 0)
        for j in range(0, width * LANES, LANES):
            distance = load(room.distances, j + (digits.length - 1) * LANES) - nearest
            indices = add_saturating(distance, load(room.y, gates + j))
            weights = reinterpret(pair, look_up(table, indices))
            both += weights
            odd += weights >> 8
        even = where(row_gates & 0xFF == _OPEN, both - (odd << 8), 0)
        odd = where(row_gates >> 8 == _OPEN, odd, 0)
        for place, sums in (t * LANES, even), (t * LANES + LANES // 2, odd):
            store(room.totals, place, load_as(wide, room.totals, place) + splat(wide, sums))


@inline
def _total(lane: int, digits: Digits, room: Room) -> float:
    total = 0.0
    for t in range(len(digits.units)):
        total += digits.units[t] * room.totals[t, lane & 1, lane >> 1]
    return total
