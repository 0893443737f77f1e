"""Machines of a k-mer kernel, applied to sequences through weights of their words."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from seqsvm.core.config import memory_budget
from seqsvm.core.runs import batches
from seqsvm.kernels.alphabets import Encoded
from seqsvm.kernels.kmers.tables import NoTable, SubsetTables, WindowTable
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.windows import Windows, in_batches
from seqsvm.kernels.kmers.words import vocabulary_of
from seqsvm.kernels.sequences import Sequences
from seqsvm.kernels.texts import encode_over

_KINDS = SubsetTables, WindowTable, NoTable
_FEWEST_WINDOWS = 2**17  # a small call is planned as this many, as more are likely to follow


class FoldedMachines:
    """The machines with these machines x support `coefficients`, before any normalisation."""

    def __init__(
        self, support: Encoded, coefficients: np.ndarray, weights: Weights, both_strands: bool
    ) -> None:
        self._alphabet = support.alphabet
        if self._alphabet.name == "text":  # one more letter stands for all that the support lacks
            self._alphabet = replace(support.alphabet, n_standard=support.alphabet.n_standard + 1)
        self._support = Windows.of(
            replace(support, alphabet=self._alphabet), weights.length, both_strands=both_strands
        )
        self._coefficients = np.ascontiguousarray(coefficients.T, np.float64)
        self._weights = weights
        self._both_strands = both_strands
        self._built: dict[type, Callable[[Windows], np.ndarray]] = {}

    def scores(self, X: Sequences) -> np.ndarray:
        """Return the summed weights of each sequence's windows, for each machine."""
        return self._sums(encode_over(self._alphabet, X))

    def contributions(self, X: Sequences) -> list[np.ndarray]:
        """Return residues x machines for each sequence: a window's residues share its weight."""
        encoded, length = encode_over(self._alphabet, X), self._weights.length
        by_window = self._sums(encoded, apart=True) / length
        shares = by_window.copy()
        for position in range(1, length):
            shares[position:] += by_window[:-position]
        return np.split(shares, encoded.offsets[1:])[:-1]

    def top_words(self, count: int) -> list[list[tuple[str, float]]]:
        """Return the `count` heaviest words of the support for each machine, with weights."""
        words = self._support_words()
        best: np.ndarray = np.empty((0, self._coefficients.shape[1]), np.int64)
        weights: np.ndarray = np.empty(best.shape)
        for rows in batches(words.offsets, np.inf):
            weights = np.vstack((weights, self._sums(words.between(rows.start, rows.stop))))
            best = np.vstack((best, np.repeat(np.c_[rows], best.shape[1], axis=1)))
            order = np.argsort(-weights, axis=0, kind="stable")[:count]
            best, weights = (np.take_along_axis(kept, order, axis=0) for kept in (best, weights))
        return [
            list(zip(map(words.text, chosen), values, strict=True))
            for chosen, values in zip(best.T, weights.T.tolist(), strict=True)
        ]

    def _sums(self, X: Encoded, *, apart: bool = False) -> np.ndarray:
        sum_weights = self._quickest(max(len(X.codes), _FEWEST_WINDOWS))

        def score(part: Encoded) -> np.ndarray:
            windows = Windows.of(part, self._weights.length)
            return sum_weights(windows.apart() if apart else windows)

        return in_batches(score, X)

    def _quickest(self, n_windows: int) -> Callable[[Windows], np.ndarray]:
        """Choose as if nothing were built yet, so that earlier calls cannot change a rounding."""
        work = self._support, self._coefficients.shape[1], self._weights, n_windows
        costs = {kind: kind.costs(*work) for kind in _KINDS}
        room = memory_budget() / 2  # as two kinds may be kept
        fitting = (kind for kind in _KINDS if costs[kind][0] <= room)
        kind = min(fitting, key=lambda kind: costs[kind][1])
        if kind not in self._built:
            self._built[kind] = kind(self._support, self._coefficients, self._weights)
        return self._built[kind]

    def _support_words(self) -> Encoded:
        """Return each word once, as a sequence, and only the first of two complementary ones."""
        length = self._weights.length
        vocabulary = vocabulary_of(self._support, range(length))
        numbers, starts = np.unique(vocabulary.numbers(self._support), return_index=True)
        words = self._support.codes[starts[numbers < vocabulary.size, None] + np.arange(length)]
        if self._both_strands:
            forward, reverse = (w.view(f"S{length}")[:, 0] for w in (words, 3 - words[:, ::-1]))
            words = words[forward <= reverse]
        return Encoded(words.ravel(), np.arange(len(words) + 1) * length, self._alphabet)
