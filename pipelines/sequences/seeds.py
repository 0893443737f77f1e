"""A quick search for related sequences: shared words, extended without gaps, as in BLAST.

Letters fall into at most 16 classes, so 64 bits hold a window of 16 residues. The last few are its
seed, which a table looks up. The others must resemble those stored beside the seed, which rejects
most chance hits without a visit to the sequences (Buchfink, Xie and Huson 2015).
"""

import math
from typing import NamedTuple

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.parallel import run
from seqsvm.kernels.alignment.scoring import Scoring
from seqsvm.kernels.alphabets import Alphabet, Encoded
from seqsvm.kernels.kmers.windows import batches

_AMINO_ACID_CLASSES = ("LVIMJ", "CU", "A", "G", "ST", "P", "FYW", "EDNQBZ", "KRO", "H", "X")
# Karlin and Altschul's (1990) lambda and K without gaps, for BLOSUM62 and for 5 and -4.
_STATISTICS = {"protein": (0.318, 0.134), "dna": (0.192, 0.176), "text": (0.192, 0.176)}

_WINDOW = 16
_SHORTEST_SEED, _LONGEST_SEED = 3, 13
_EXTENDED_SHARE = 0.08  # of the chance hits, at most
_DROP = 20  # below the best score so far, which ends an extension
_WALL = 128  # the code between two sequences, which ends one too
_DIAGONALS = 1024
_RESIDUES_PER_TASK = 2**16
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LOW_BITS = np.uint64(0x1111111111111111)


class _Seeding(NamedTuple):
    """Which seeds count, and where they go."""

    classes: np.ndarray
    length: int
    mask: np.uint64
    sampled: np.uint64  # the most that some bits of a seed's hash may be
    shift: np.uint64


class _Table(NamedTuple):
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


class SeedIndex:
    """The seeds of some `targets`, on both strands of DNA.

    Seeds are as short as they can be with about `effort` chance hits each. Beyond `capacity`
    residues only some seeds are used, chosen by their hash, so the same ones in every sequence.
    """

    def __init__(self, targets: Encoded, effort: float, capacity: int) -> None:
        self._name, self._residues = targets.alphabet.name, len(targets.codes)
        scores = Scoring.of("auto", 1, 1, targets).scores
        self.own_scores = np.maximum(scores.diagonal(), 0)
        codes, offsets = _with_walls(targets)
        classes = _classes_of(targets.alphabet)
        chance = _chance_of_match(classes[codes[:: 1 + len(codes) // 2**16]])
        length = math.ceil(math.log(max(len(codes) / effort, 1), 1 / chance))
        length = min(max(length, _SHORTEST_SEED), _LONGEST_SEED)
        bits = min(len(codes), capacity).bit_length()
        numbers = 16**length - 1, 2**16 * min(capacity / max(len(codes), 1), 1), 63 - bits
        self._seeding = _Seeding(classes, length, *map(np.uint64, numbers))
        table = np.full((_WALL + 1, _WALL + 1), -_DROP, np.int8)
        table[: len(scores), : len(scores)] = scores
        limits = int(32 + 4 * effort), _most_mismatches(_WINDOW - length, chance), len(targets)
        entries = _sort_windows(self._seeding, codes, offsets, 2 << bits)
        self._table = _Table(*entries, codes, offsets, table, *limits)

    def chance_scores(self, lengths: np.ndarray, expected: float) -> np.ndarray:
        """Return the scores that unrelated queries of these `lengths` reach `expected` times."""
        scale, constant = _STATISTICS[self._name]
        return np.log1p(constant * len(self._table.codes) / expected * lengths) / scale

    def search(
        self,
        queries: Encoded,
        count: int,
        enough: np.ndarray | None = None,
        ignored: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's `count` best targets in no order, or -1, and their gapless scores.

        A query's search ends at a score that is `enough`, and passes over its `ignored` target.
        """
        n = len(queries)
        targets, scores = np.full((n, count), -1), np.zeros((n, count), np.int64)
        ends = np.full(n, np.inf) if enough is None else enough
        skips = np.full(n, -1) if ignored is None else ignored

        def work(rows: slice) -> None:
            part = queries.codes, queries.offsets[rows.start : rows.stop + 1]
            rules = ends[rows], skips[rows]
            _search(self._seeding, self._table, *part, *rules, targets[rows], scores[rows])

        run(work, batches(queries.offsets, _RESIDUES_PER_TASK))
        return targets, scores


def _classes_of(alphabet: Alphabet) -> np.ndarray:
    """Return the class of each code. The last, 15, is for walls and what lies before a sequence."""
    classes = np.full(_WALL + 1, 15, np.uint8)
    classes[:_WALL] = np.minimum(range(_WALL), 4) if alphabet.name == "dna" else np.r_[:_WALL] % 15
    if alphabet.name == "protein":
        for number, members in enumerate(_AMINO_ACID_CLASSES):
            classes[[alphabet.letters.index(letter) for letter in members]] = number
    return classes


def _with_walls(X: Encoded) -> tuple[np.ndarray, np.ndarray]:
    """Return the codes with a wall around each sequence, and where each starts and the last ends.

    For DNA all the reverse complements follow, last first.
    """
    codes, offsets = np.insert(X.codes, X.offsets, _WALL), X.offsets + np.arange(1, len(X) + 2)
    if X.alphabet.name != "dna":
        return codes, offsets
    other = np.where(codes < 4, codes ^ 3, codes)[-2::-1]
    return np.append(codes, other), np.append(offsets, 2 * len(codes) + 1 - offsets[-2::-1])


def _chance_of_match(classes: np.ndarray) -> float:
    shares = np.bincount(classes) / len(classes)
    return float(np.clip(shares @ shares, 1 / 15, 1 / 2))


def _most_mismatches(n: int, chance: float) -> int:
    """Return the most mismatches in `n` letters that few enough unrelated windows stay within."""
    odds = [
        math.comb(n, wrong) * (1 - chance) ** wrong * chance ** (n - wrong) for wrong in range(n)
    ]
    return max(1, int(np.cumsum(odds).searchsorted(_EXTENDED_SHARE)) - 1)


@inline
def _list_seeds(
    seeding: _Seeding, sequence: np.ndarray, windows: np.ndarray, found: np.ndarray
) -> int:
    """List the sampled `windows`, their ends and buckets in `found`, and return their number.

    The last window always counts, so that equal sequences share a seed however short they are.
    """
    window, count, last = ~np.uint64(0), 0, len(sequence) - 1
    for end in range(len(sequence)):
        window = (window << np.uint64(4)) | seeding.classes[sequence[end]]
        mixed = (window & seeding.mask) * _GOLDEN
        at = np.uint64(count)
        windows[at], found[at, 0], found[at, 1] = window, end, mixed >> seeding.shift
        sampled = ((mixed ^ (mixed >> np.uint64(24))) & np.uint64(0xFFFF)) <= seeding.sampled
        count += (sampled & (end + 1 >= seeding.length)) | (end == last)
    return count


@inline
def _room_for_seeds(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    longest = 0
    for i in range(len(offsets) - 1):
        longest = max(longest, offsets[i + 1] - offsets[i])
    return np.empty(longest, np.uint64), np.empty((longest, 3), np.uint32)


@jit
def _sort_windows(
    seeding: _Seeding, codes: np.ndarray, offsets: np.ndarray, n_buckets: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where each bucket starts, and the windows and their ends. One pass counts them."""
    windows, found = _room_for_seeds(offsets)
    starts = np.zeros(n_buckets + 2, np.uint32)
    for placing in range(2):
        for bucket in range(1, len(starts) * placing):
            starts[bucket] += starts[bucket - 1]
        kept, ends = np.empty(starts[-1], np.uint64), np.empty(starts[-1], np.uint32)
        for i in range(len(offsets) - 1):
            sequence = codes[offsets[i] : offsets[i + 1] - 1]
            for k in range(_list_seeds(seeding, sequence, windows, found)):
                slot = found[k, 1] + 2 - placing
                if placing:
                    kept[starts[slot]], ends[starts[slot]] = windows[k], offsets[i] + found[k, 0]
                starts[slot] += 1
    return starts, kept, ends


@jit
def _search(
    seeding: _Seeding,
    table: _Table,
    codes: np.ndarray,
    offsets: np.ndarray,
    enough: np.ndarray,
    ignored: np.ndarray,
    targets: np.ndarray,
    scores: np.ndarray,
) -> None:
    windows, found = _room_for_seeds(offsets)
    extended = np.zeros((_DIAGONALS, 2), np.int64)  # a diagonal, and how far along it is known
    for i in range(len(targets)):
        query, best, least = codes[offsets[i] : offsets[i + 1]], 0, 0
        for k in range(
            _look_up(table, windows, found, _list_seeds(seeding, query, windows, found))
        ):
            for entry in range(found[k, 1], found[k, 2]):
                if not _alike(windows[k] ^ table.windows[entry], seeding, table):
                    continue
                here, there = np.int64(found[k, 0]), np.int64(table.positions[entry])
                diagonal = there - here - offsets[i]
                slot = diagonal & (_DIAGONALS - 1)
                if extended[slot, 0] == diagonal and extended[slot, 1] > offsets[i] + here:
                    continue
                ahead, reach = _extend(table, query, here, there, 1)
                score = ahead + _extend(table, query, here - 1, there - 1, -1)[0]
                extended[slot, 0], extended[slot, 1] = diagonal, offsets[i] + reach
                target = _target_at(table, there) if score > least else ignored[i]
                if target != ignored[i]:
                    best, least = max(best, score), _keep(targets[i], scores[i], target, score)
            if best >= enough[i]:
                break


@inline
def _look_up(table: _Table, windows: np.ndarray, found: np.ndarray, count: int) -> int:
    """Swap buckets for their ranges and drop the empty. With no branch, cache misses overlap."""
    kept = 0
    for k in range(count):
        start, stop = table.starts[found[k, 1]], table.starts[found[k, 1] + np.uint32(1)]
        at = np.uint64(kept)
        windows[at], found[at, 0] = windows[k], found[k, 0]
        found[at, 1], found[at, 2] = start, min(stop, start + table.most_hits)
        kept += stop > start
    return kept


@inline
def _alike(difference: np.uint64, seeding: _Seeding, table: _Table) -> bool:
    wrong = difference | (difference >> np.uint64(1))
    wrong = (wrong | (wrong >> np.uint64(2))) & _LOW_BITS
    mismatches = np.int64((wrong * _LOW_BITS) >> np.uint64(60))
    return (mismatches <= table.most_mismatches) & (difference & seeding.mask == 0)


@inline
def _extend(table: _Table, query: np.ndarray, here: int, there: int, step: int) -> tuple[int, int]:
    """Return the best score of a run from a pair of residues on, and where the search ended."""
    score = best = 0
    while 0 <= here < len(query) and score > best - _DROP:
        score += table.scores[query[np.uint64(here)], table.codes[np.uint64(there)]]
        best, here, there = max(best, score), here + step, there + step
    return best, here


@inline
def _target_at(table: _Table, position: int) -> int:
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
