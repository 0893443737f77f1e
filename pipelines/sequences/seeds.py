"""A quick search for related sequences: shared words, extended without gaps, as in BLAST.

Letters fall into at most 16 classes, so 64 bits hold a window of 16 residues. Some of them are its
seed, which a table looks up. The others must resemble those stored beside the seed, which rejects
most chance hits without a visit to the sequences (Buchfink, Xie and Huson 2015).
"""

import math

import numpy as np

from seqsvm.core.parallel import run
from seqsvm.core.runs import batches
from seqsvm.kernels.alignment.scoring import Scoring
from seqsvm.kernels.alphabets import Alphabet, Encoded
from seqsvm.pipelines.sequences.residues import letter_counts
from seqsvm.pipelines.sequences.seed_loops import (
    DROP,
    Seeding,
    Table,
    search,
    sort_windows,
    work_for,
)

_AMINO_ACID_CLASSES = ("LVIMJ", "CU", "A", "G", "ST", "P", "FYW", "EDNQBZ", "KRO", "H", "X")
# Karlin and Altschul's (1990) lambda and K without gaps, for BLOSUM62 and for 5 and -4.
_STATISTICS = {"protein": (0.318, 0.134), "dna": (0.192, 0.176), "text": (0.192, 0.176)}

_WINDOW = 16
_SHORTEST_SEED = 3
# Counted from a window's end. With gaps, neighbouring seeds fail less often together.
_SEED_PLACES = (0, 1, 2, 4, 7, 9, 10, 5, 11, 12, 8, 13, 3)
_EXTENDED_SHARE = 0.06  # of the chance hits, at most
_WALL = 128  # the code between two sequences, which ends an extension
_RESIDUES_PER_TASK = 2**16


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
        chance = _chance_of_match(classes, letter_counts(targets).sum(axis=0))
        length = math.ceil(math.log(max(len(codes) / effort, 1), 1 / chance))
        places = _SEED_PLACES[: max(length, _SHORTEST_SEED)]
        mask = sum(15 << 4 * place for place in places)
        bits = min(len(codes), capacity - 1).bit_length()
        sampled = np.zeros(1 << bits, np.uint8)
        sampled[:: math.ceil(len(codes) / capacity)] = 255
        seeding = Seeding(classes, max(places) + 1, np.uint64(mask), np.uint64(63 - bits), sampled)
        self._seeding = seeding._replace(wanted=np.zeros_like(sampled))
        table = np.full((_WALL + 1, _WALL + 1), -DROP, np.int8)
        table[: len(scores), : len(scores)] = scores
        limits = int(8 + 4 * effort), _most_mismatches(_WINDOW - len(places), chance), len(targets)
        entries = sort_windows(seeding, codes, offsets, work_for(targets), self._seeding.wanted)
        self._table = Table(*entries, codes, offsets, table, *limits)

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
        groups: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's `count` best targets in no order, or -1, and their gapless scores.

        A query's search ends at a score that is `enough`. It passes over its `ignored` target or,
        given the targets' `groups`, its `ignored` group.
        """
        n = len(queries)
        targets, scores = np.full((n, count), -1), np.zeros((n, count), np.int64)
        ends = np.full(n, np.inf) if enough is None else enough
        skips = np.full(n, -1) if ignored is None else ignored
        owners = np.arange(self._table.n_targets) if groups is None else groups

        def work(rows: slice) -> None:
            part = queries.between(rows.start, rows.stop)
            task = part.codes, part.offsets, ends[rows], skips[rows], owners
            search(self._seeding, self._table, *task, work_for(part), targets[rows], scores[rows])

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


def _chance_of_match(classes: np.ndarray, counts: np.ndarray) -> float:
    shares = np.bincount(classes[: len(counts)], counts / max(counts.sum(), 1))
    return float(np.clip(shares @ shares, 1 / 15, 1 / 2))


def _most_mismatches(n: int, chance: float) -> int:
    """Return the most mismatches in `n` letters that few enough unrelated windows stay within."""
    odds = [
        math.comb(n, wrong) * (1 - chance) ** wrong * chance ** (n - wrong) for wrong in range(n)
    ]
    return max(1, int(np.cumsum(odds).searchsorted(_EXTENDED_SHARE)) - 1)
