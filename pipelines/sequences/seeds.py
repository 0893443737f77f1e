"""A quick search for related sequences: shared words, extended without gaps, as in BLAST.

Letters fall into at most 16 classes, so 64 bits hold a window of 16 residues. Some of them are its
seed, which a table looks up. The others must resemble those stored beside the seed, which rejects
most chance hits without a visit to the sequences (Buchfink, Xie and Huson 2015).
"""

import math
from typing import Any, NamedTuple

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
_SHORTEST_SEED = 3
# Counted from a window's end. With gaps, neighbouring seeds fail less often together.
_SEED_PLACES = (0, 1, 2, 4, 7, 9, 10, 5, 11, 12, 8, 13, 3)
_EXTENDED_SHARE = 0.06  # of the chance hits, at most
_DROP = 20  # below the best score so far, which ends an extension
_WALL = 128  # the code between two sequences, which ends one too
_DIAGONALS = 1024
_RESIDUES_PER_TASK = 2**16
_ONE = np.uint64(1)
_GOLDEN, _SILVER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0x6A09E667F3BCC909)  # two hashes
_LOW_BITS = np.uint64(0x1111111111111111)


class _Seeding(NamedTuple):
    """Which seeds count, and where they go."""

    classes: np.ndarray
    span: int
    mask: np.uint64
    shift: np.uint64
    wanted: np.ndarray  # a bit for each hash of a seed, few enough to stay in cache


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


class _Work(NamedTuple):
    """One thread's scratch space, with a place for each residue of a sequence."""

    windows: np.ndarray
    ends: np.ndarray  # of the windows whose buckets are being visited
    starts: np.ndarray  # the entries that are left in those
    stops: np.ndarray
    alike: np.ndarray  # the ends of the windows that are worth extending
    entries: np.ndarray  # and what they are like


def _work_for(X: Encoded) -> _Work:
    size = X.lengths.max(initial=0) + 1
    return _Work(np.empty(size, np.uint64), *np.empty((5, size), np.uint32))


class SeedIndex:
    """The seeds of some `targets`, on both strands of DNA.

    Seeds are as short as they can be with about `effort` chance hits each. Beyond `capacity`
    residues only some seeds are used, chosen by their hash, so the same ones in every sequence.
    """

    def __init__(self, targets: Encoded, effort: float, capacity: int) -> None:
        self._name = targets.alphabet.name
        scores = Scoring.of("auto", 1, 1, targets).scores
        self.own_scores = np.maximum(scores.diagonal(), 0)
        codes, offsets = _with_walls(targets)
        classes = _classes_of(targets.alphabet)
        chance = _chance_of_match(classes[codes[:: 1 + len(codes) // 2**16]])
        length = math.ceil(math.log(max(len(codes) / effort, 1), 1 / chance))
        places = _SEED_PLACES[: max(length, _SHORTEST_SEED)]
        mask = sum(15 << 4 * place for place in places)
        bits = min(len(codes), capacity).bit_length()
        sampled = np.zeros(1 << bits, np.uint8)
        sampled[:: math.ceil(len(codes) / capacity)] = 255
        seeding = _Seeding(classes, max(places) + 1, np.uint64(mask), np.uint64(63 - bits), sampled)
        self._seeding = seeding._replace(wanted=np.zeros_like(sampled))
        table = np.full((_WALL + 1, _WALL + 1), -_DROP, np.int8)
        table[: len(scores), : len(scores)] = scores
        limits = int(8 + 4 * effort), _most_mismatches(_WINDOW - len(places), chance), len(targets)
        entries = _sort_windows(seeding, codes, offsets, _work_for(targets), self._seeding.wanted)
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
            part = queries.between(rows.start, rows.stop)
            task = part.codes, part.offsets, ends[rows], skips[rows]
            _search(self._seeding, self._table, *task, _work_for(part), targets[rows], scores[rows])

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
def _list_seeds(seeding: _Seeding, sequence: np.ndarray, work: _Work) -> Any:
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
def _flag(seeding: _Seeding, window: np.uint64) -> tuple[np.uint64, np.uint64]:
    mixed = ((window & seeding.mask) * _SILVER) >> (seeding.shift - np.uint64(2))
    return mixed >> np.uint64(3), mixed & np.uint64(7)


@inline
def _bucket(seeding: _Seeding, window: np.uint64) -> np.uint64:
    return ((window & seeding.mask) * _GOLDEN) >> seeding.shift


@jit
def _sort_windows(
    seeding: _Seeding, codes: np.ndarray, offsets: np.ndarray, work: _Work, present: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where each bucket starts, the windows and their ends, and flag them as `present`."""
    starts = np.zeros(2 * len(present) + 2, np.uint32)
    for placing in range(2):  # the first pass only counts
        for bucket in range(1, len(starts) * placing):
            starts[bucket] += starts[bucket - 1]
        kept, ends = np.empty(starts[-1], np.uint64), np.empty(starts[-1], np.uint32)
        for i in range(len(offsets) - 1):
            sequence = codes[offsets[i] : offsets[i + 1] - 1]
            for end in work.ends[: _list_seeds(seeding, sequence, work)]:
                slot = _bucket(seeding, work.windows[end]) + np.uint64(2 - placing)
                if placing:
                    kept[starts[slot]], ends[starts[slot]] = work.windows[end], offsets[i] + end
                    byte, bit = _flag(seeding, work.windows[end])
                    present[byte] |= _ONE << bit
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
    work: _Work,
    targets: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Round r visits the r-th entry of each seed's bucket, so that no branch waits for memory."""
    extended = np.zeros(
        (_DIAGONALS, 3), np.int64
    )  # a diagonal, and the stretch of it that is known
    for i in range(len(targets)):
        query, best, least = codes[offsets[i] : offsets[i + 1]], 0, 0
        n_open = _look_up(seeding, table, work, _list_seeds(seeding, query, work))
        while n_open and best < enough[i]:
            n_open, n_alike = _visit(seeding, table, work, n_open)
            for k in range(n_alike):
                here, there = np.int64(work.alike[k]), np.int64(table.positions[work.entries[k]])
                diagonal, at = there - here - offsets[i], offsets[i] + here
                known = extended[diagonal & (_DIAGONALS - 1)]
                if known[0] == diagonal and known[1] <= at < known[2]:
                    continue
                ahead, stop = _extend(table, query, here, there, 1)
                behind, start = _extend(table, query, here - 1, there - 1, -1)
                known[0], known[1], known[2] = diagonal, offsets[i] + start + 1, offsets[i] + stop
                score = ahead + behind
                target = _target_at(table, there) if score > least else ignored[i]
                if target != ignored[i]:
                    best, least = max(best, score), _keep(targets[i], scores[i], target, score)


@inline
def _look_up(seeding: _Seeding, table: _Table, work: _Work, n_seeds: int) -> Any:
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
def _visit(seeding: _Seeding, table: _Table, work: _Work, n_open: int) -> tuple[Any, Any]:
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
def _extend(table: _Table, query: np.ndarray, here: Any, there: Any, step: int) -> tuple[int, int]:
    """Return the best score of a run from a pair of residues on, and where the search ended."""
    score = best = 0
    while 0 <= here < len(query) and score > best - _DROP:
        score += table.scores[query[np.uint64(here)], table.codes[np.uint64(there)]]
        best, here, there = max(best, score), here + step, there + step
    return best, here


@inline
def _target_at(table: _Table, position: Any) -> int:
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
