"""Groups of duplicates and close homologues, which validation keeps in one fold."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from seqsvm.core.checks import check_number
from seqsvm.core.config import memory_budget
from seqsvm.kernels.sequences import Sequences, guess_alphabet
from seqsvm.pipelines.sequences.residues import residues_of
from seqsvm.pipelines.sequences.seeds import SeedIndex
from seqsvm.pipelines.sequences.similarity import Aligner

_NEAR_IDENTICAL = 0.7  # a similarity that counts even in peptides too short for a significant score
_EXPECTED_BY_CHANCE = 0.01  # links of each sequence

# All pairs are aligned up to so many cells. Seeds miss remote pairs, so a low threshold gets more.
_ALL_PAIRS, _ALL_PAIRS_IF_REMOTE, _REMOTE = 4e10, 4e12, 0.35
_EFFORT, _CAPACITY, _SHORTLIST = 16, 2**23, 16


def homology_groups(X: Any, threshold: float = 0.4, alphabet: str = "auto") -> np.ndarray:
    """Return a group number for each sequence, the same for any two that homologues connect.

    Two sequences are close homologues when their Smith-Waterman score, divided by the geometric
    mean of their scores against themselves, reaches `threshold`. For proteins of like length, 0.4
    is about 45% identity. Below 0.7 the score must also be beyond chance. In a large set, shared
    words propose the pairs to align.

    Examples
    --------
    >>> homology_groups(["MKVLAAGIVGLLW", "DEHPTRSYNQCFE", "MKVLAAGLVGLLW"])
    array([0, 1, 0])
    """
    check_number("The homology threshold", threshold, "(0, 1]")
    X = Sequences.of(X)
    aligner = Aligner(guess_alphabet(X) if alphabet == "auto" else alphabet)
    copies = duplicate_groups(X, aligner.alphabet)
    distinct = X[np.unique(copies, return_index=True)[1]]
    affordable = _ALL_PAIRS_IF_REMOTE if threshold < _REMOTE else _ALL_PAIRS
    link = _link_all if aligner.cells(distinct, distinct) <= affordable else _link_seeded
    return link(aligner, distinct, Homology(aligner, distinct, distinct, threshold))[copies]


def duplicate_groups(X: Sequences, alphabet: str) -> np.ndarray:
    """Number the distinct sequences, as the kernels see them, in the order that they come."""
    encoded, numbers = X.encode(alphabet), dict[bytes, int]()
    runs = (
        encoded.codes[start:stop].tobytes() for start, stop in pairwise(encoded.offsets.tolist())
    )
    return np.array([numbers.setdefault(run, len(numbers)) for run in runs], np.intp)


class Homology:
    """Tells from their score whether a sequence of `X` and one of `Y` are close homologues."""

    def __init__(self, aligner: Aligner, X: Sequences, Y: Sequences, threshold: float) -> None:
        self._threshold = threshold
        self._norms = aligner.norms(X), aligner.norms(Y)
        lengths = [side.encode(aligner.alphabet).lengths for side in (X, Y)]
        self._floors = [
            aligner.chance_scores(own * float(lengths[1].sum()), _EXPECTED_BY_CHANCE)
            for own in lengths
        ]

    def least_scores(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the score that each pair needs. The indices broadcast."""
        whole = self._norms[0][rows] * self._norms[1][columns] * (1 - 1e-9)
        floor = np.minimum(self._floors[0][rows], self._floors[1][columns])
        return np.maximum(self._threshold * whole, np.minimum(floor, _NEAR_IDENTICAL * whole))


def _link_all(aligner: Aligner, X: Sequences, homology: Homology) -> np.ndarray:
    groups = everyone = np.arange(len(X))
    step = max(1, min(2**21, memory_budget() // 64) // max(1, len(X)))
    for start in range(0, len(X), step):
        rows, later = everyone[start : start + step], everyone[start + step :]
        for columns, scores in [
            (rows, aligner.scores(X[rows])),
            (later, aligner.scores(X[rows], X[later])),
        ]:
            first, second = (scores >= homology.least_scores(rows[:, None], columns)).nonzero()
            groups = _joined(groups, rows[first], columns[second])
    return groups


def _link_seeded(aligner: Aligner, X: Sequences, homology: Homology) -> np.ndarray:
    """Link each sequence to its best seeded hits outside its group.

    Near copies can fill a shortlist and hide other homologues, so such a sequence looks again.
    """
    encoded = residues_of(X, aligner.alphabet)
    index = SeedIndex(encoded, _EFFORT, _CAPACITY)
    groups = rows = np.arange(len(X))
    while len(rows) and groups.any():
        targets, gapless = index.search(encoded.take(rows), _SHORTLIST, None, groups[rows], groups)
        found = (targets >= 0).nonzero()
        pairs = np.array([rows[found[0]], targets[found]])
        groups = _link_pairs(aligner, X, homology, groups, pairs, gapless[found])
        taken = (targets >= 0) & (groups[targets] == groups[rows, None])
        rows = rows[2 * taken.sum(axis=1) > _SHORTLIST]
    return groups


def _link_pairs(
    aligner: Aligner,
    X: Sequences,
    homology: Homology,
    groups: np.ndarray,
    pairs: np.ndarray,
    gapless: np.ndarray,
) -> np.ndarray:
    """Join the `groups` of those `pairs` that are homologues, aligning only the ones in doubt."""
    needed = homology.least_scores(*pairs)
    if aligner.alphabet != "text":  # the best alignment scores no less than one without gaps
        groups = _joined(groups, *pairs[:, gapless >= needed])
    pairs = pairs[:, (gapless >= _promising(needed)) & (groups[pairs[0]] != groups[pairs[1]])]
    pairs = np.unique(np.sort(pairs, axis=0), axis=1)
    close = aligner.paired(X, X, *pairs) >= homology.least_scores(*pairs)
    return _joined(groups, *pairs[:, close])


def _promising(needed: np.ndarray) -> np.ndarray:
    """Return the score that some gapless stretch of such an alignment is all but sure to have."""
    return np.minimum(needed / 2, 3.5 * np.sqrt(needed))


def _joined(groups: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    links = coo_array(
        (np.ones(len(rows), bool), (groups[rows], groups[columns])), (len(groups),) * 2
    )
    return connected_components(links, directed=False)[1].astype(np.intp)[groups]
