"""Whether a sequence resembles nothing in a training set.

A sequence with a significant gapless alignment to a training sequence is never novel. If most
training sequences have such a relative among the others, as in protein families, any sequence
without one is novel. Binding sites or unrelated peptides have none, so there a novel sequence must
also be unlike the training set in its composition or its length.
"""

from typing import Any

import numpy as np

from seqsvm.kernels.alphabets import Encoded
from seqsvm.pipelines.sequences.residues import letter_counts
from seqsvm.pipelines.sequences.seeds import SeedIndex

_EXPECTED_BY_CHANCE = 0.05
_NEARLY_WHOLE = 0.8  # of a query's score against itself, which is all that a peptide can reach
_TRIALS = 500
_USUAL = 0.99  # of the training sequences
_LENGTH_MARGIN = 2

# Chance hits per seed, and seeds kept. Each costs less than the kind of kernel that it goes with.
_QUICK, _THOROUGH = (1, 2**19), (64, 2**22)


class Novelty:
    """Judges sequences against the distinct training sequences `known`."""

    def __init__(self, known: Encoded, *, quick: bool) -> None:
        self._known = known
        self._index = SeedIndex(known, *(_QUICK if quick else _THOROUGH))

    def learn_limits(self) -> dict[str, Any]:
        """Return what is usual among the training sequences, as `marks` takes it."""
        counts, lengths = letter_counts(self._known), self._known.lengths
        tried = np.arange(0, len(counts), 1 + len(counts) // _TRIALS)
        related = self._related(self._known.take(tried), counts[tried], ignored=tried)
        composition = counts.sum(axis=0) + 1.0
        composition /= composition.sum()
        divergences = _divergences(counts, composition)
        return {
            "related_share": float(related.mean()),
            "composition": composition,
            "divergence": float(np.quantile(divergences, _USUAL, method="higher")),
            "shortest": float(lengths.min() / _LENGTH_MARGIN),
            "longest": float(lengths.max() * _LENGTH_MARGIN),
        }

    def marks(self, X: Encoded, counts: np.ndarray, limits: dict[str, Any]) -> np.ndarray:
        """Return which sequences are novel, given their `letter_counts`."""
        if limits["related_share"] >= 0.5:
            return ~self._related(X, counts)
        novel = _divergences(counts, limits["composition"]) > limits["divergence"]
        novel |= (X.lengths <= limits["shortest"]) | (X.lengths > limits["longest"])
        novel[novel] = ~self._related(X.take(novel.nonzero()[0]), counts[novel])
        return novel

    def _related(
        self, X: Encoded, counts: np.ndarray, ignored: np.ndarray | None = None
    ) -> np.ndarray:
        whole = np.maximum(_NEARLY_WHOLE * np.vecdot(counts, self._index.own_scores), 1)
        enough = np.minimum(self._index.chance_scores(X.lengths, _EXPECTED_BY_CHANCE), whole)
        return self._index.search(X, 1, enough, ignored)[1][:, 0] >= np.maximum(enough, 1)


def _divergences(counts: np.ndarray, composition: np.ndarray) -> np.ndarray:
    """Return the Kullback-Leibler divergence of each sequence's letters from `composition`."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return np.vecdot(shares, np.log(np.where(counts, shares, 1) / composition))
