"""The baseline that every sequence model must beat: the answer of the best alignment hit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqsvm.core.config import memory_budget
from seqsvm.kernels.sequences import Sequences
from seqsvm.pipelines.sequences.homology import Homology
from seqsvm.pipelines.sequences.residues import residues_of
from seqsvm.pipelines.sequences.seeds import SeedIndex
from seqsvm.pipelines.sequences.similarity import Aligner
from seqsvm.validation.runner import Outcome

_ALL_PAIRS = 1.2e13  # cells; for more, only the hits that shared words propose are aligned
_EFFORT, _CAPACITY, _SHORTLIST = 64, 2**23, 16
_SCORES_AT_ONCE = 2**21

# Some queries, scores of each, and the targets of those scores, which broadcast against them.
Block = tuple[np.ndarray, np.ndarray, np.ndarray]


class Hits(NamedTuple):
    """Each query's best target and similarity to it, and whether any is a close homologue."""

    targets: np.ndarray
    similarities: np.ndarray
    homologous: np.ndarray
    baseline: Outcome


class HitFinder:
    """Aligns held-out sequences with training sequences of `X`."""

    def __init__(self, X: Sequences, alphabet: str, threshold: float) -> None:
        self._X, self._aligner, self.threshold = X, Aligner(alphabet), threshold
        self._aligner.norms(X)  # which every subset of X then remembers
        self._matrix: np.ndarray | None = None

    def is_exhaustive(self, queries: Sequences) -> bool:
        """Tell whether every pair with the `queries` is aligned, or only the seeded ones."""
        return self._aligner.cells(queries, self._X) <= _ALL_PAIRS

    def prepare_folds(self) -> None:
        """Align each pair of `X` once for all folds, if a share of the memory budget holds that."""
        if self._matrix is None and self.is_exhaustive(self._X):
            small = 8 * len(self._X) ** 2 <= memory_budget() / 4
            self._matrix = self._aligner.scores(self._X) if small else None

    def of_fold(self, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Hits:
        """Return the hits of the rows `test` among the rows `train`, whose targets are `y`."""
        queries, targets = self._X[test], self._X[train]
        if self._matrix is None:
            blocks = self._blocks(queries, targets, self.is_exhaustive(self._X))
        else:
            parts = _parts(len(test), len(train))
            everyone = np.arange(len(train))
            blocks = ((rows, self._matrix[np.ix_(test[rows], train)], everyone) for rows in parts)
        return self._collect(blocks, queries, targets, y)

    def of_test_set(self, y: np.ndarray, queries: Sequences) -> Hits:
        """Return the hits of new sequences among all of `X`."""
        blocks = self._blocks(queries, self._X, self.is_exhaustive(queries))
        return self._collect(blocks, queries, self._X, y)

    def _blocks(self, queries: Sequences, targets: Sequences, exhaustive: bool) -> Iterator[Block]:
        if exhaustive:
            for rows in _parts(len(queries), len(targets)):
                yield rows, self._aligner.scores(queries[rows], targets), np.arange(len(targets))
            return
        alphabet = self._aligner.alphabet
        index = SeedIndex(residues_of(targets, alphabet), _EFFORT, _CAPACITY)
        found = index.search(residues_of(queries, alphabet), _SHORTLIST)[0]
        scores, pairs = np.zeros(found.shape, np.float32), (found >= 0).nonzero()
        scores[pairs] = self._aligner.paired(queries, targets, pairs[0], found[pairs])
        yield np.arange(len(queries)), scores, np.maximum(found, 0)

    def _collect(
        self, blocks: Iterator[Block], queries: Sequences, targets: Sequences, y: np.ndarray
    ) -> Hits:
        """`y` is float for regression, and otherwise numbers the classes from 0."""
        n, classifies = len(queries), y.dtype.kind != "f"
        homology = Homology(self._aligner, queries, targets, self.threshold)
        best, highest, homologous = np.zeros(n, np.intp), np.zeros(n), np.zeros(n, bool)
        by_class = np.zeros((n, y.max() + 1 if classifies else 0), np.float32)
        for rows, scores, found in blocks:
            places = np.arange(len(rows)), scores.argmax(axis=1)
            highest[rows], best[rows] = scores[places], np.broadcast_to(found, scores.shape)[places]
            homologous[rows] = (scores >= homology.least_scores(rows[:, None], found)).any(axis=1)
            if classifies:
                cells = rows[:, None] * by_class.shape[1] + y[found]
                np.maximum.at(by_class.ravel(), cells.ravel(), scores.ravel())
        norms = self._aligner.norms(queries) * self._aligner.norms(targets)[best]
        baseline = Outcome(y[best])
        if classifies:
            baseline.scores = np.diff(by_class)[:, 0] if by_class.shape[1] == 2 else by_class
        return Hits(best, np.minimum(highest / norms, 1), homologous, baseline)


def _parts(n_queries: int, n_targets: int) -> list[np.ndarray]:
    step = max(1, min(_SCORES_AT_ONCE, memory_budget() // 64) // n_targets)
    return np.split(np.arange(n_queries), range(step, n_queries, step))
