"""What the k-mer kernels share: each sums, over pairs of windows, a weight of their distance."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import run
from seqsvm.kernels.alphabets import Alphabet, Encoded
from seqsvm.kernels.base import Scorer
from seqsvm.kernels.kmers.comparisons import Comparisons
from seqsvm.kernels.kmers.spectra import paired_spectra, reading_seconds
from seqsvm.kernels.kmers.tables import fold, quickest_tiling
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.words import Windows, batches, vocabulary_of
from seqsvm.kernels.sequence_kernel import StringKernel
from seqsvm.kernels.sequences import Sequences
from seqsvm.kernels.tiles import Tiling

_BATCH = 2**17  # residues: a task whose words stay in cache
_HEAVIEST = 10**100  # far beyond any use, and far below overflow


class KmerKernel(StringKernel):
    """A kernel on the windows of sequences. A subclass says what two windows are worth."""

    reverse_complement: bool

    @abstractmethod
    def _weights(self) -> Weights:
        """Check the subclass's parameters, and return the weight of each Hamming distance."""

    def _check_parameters(self) -> None:
        if self._weights().by_distance[0] > _HEAVIEST:
            raise SeqsvmError(f"{self!r} has values too large to compute. Use shorter windows.")
        if self.reverse_complement and self.alphabet_ != "dna":
            raise SeqsvmError(
                f"reverse_complement=True needs DNA or RNA, but the alphabet is {self.alphabet_}. "
                'Leave it out, or pass alphabet="dna" if these are nucleotides.'
            )

    def _tiling(self, X: Encoded, Y: Encoded) -> Tiling:
        weights = self._weights()
        return quickest_tiling(*self._windows(X, Y, weights.length), weights)

    def _self_similarities(self, X: Encoded) -> np.ndarray:
        weights = self._weights()

        def own(part: Encoded) -> np.ndarray:
            x, y = self._windows(part, part, weights.length)
            if len(weights.by_distance) > 1:
                comparisons = Comparisons(x, y, weights)
                if comparisons.paired_seconds() < sum(
                    count * reading_seconds(y, size, 0) for size, count in weights.n_subsets.items()
                ):
                    return comparisons.paired()
            return paired_spectra(x, y, weights)

        return _in_batches(own, X)

    def _windows(self, X: Encoded, Y: Encoded, length: int) -> tuple[Windows, Windows]:
        x = Windows.of(X, length, both_strands=self.reverse_complement)
        return x, x if Y is X and not self.reverse_complement else Windows.of(Y, length)

    def scorer(self, support: Sequences, coefficients: np.ndarray) -> Scorer:
        """Return the function X -> K(X, support) @ coefficients.T, which looks up word weights."""
        folded = _Folded(self, support, coefficients)
        return lambda X: folded.sums(folded.encode(X)) * self.scales(X)[:, np.newaxis]

    def contributions(self, support: Any, coefficients: np.ndarray, X: Any) -> list[np.ndarray]:
        """Return, for each sequence of `X`, what each residue adds to each machine's score.

        Each array is residues x machines, without the gaps and the final `*` that encoding drops.
        A window's weight is shared equally among its residues, so columns sum to `scorer`'s values.
        """
        X, folded = self.prepare(X), _Folded(self, self.prepare(support), coefficients)
        encoded = folded.encode(X)
        by_window = folded.sums(encoded, by_window=True)
        by_window *= np.repeat(self.scales(X) / folded.length, encoded.lengths)[:, np.newaxis]
        shares = by_window.copy()
        for position in range(1, folded.length):
            shares[position:] += by_window[:-position]
        return np.split(shares, encoded.offsets[1:])[:-1]

    def top_words(
        self, support: Any, coefficients: np.ndarray, count: int
    ) -> list[list[tuple[str, float]]]:
        """Return each machine's `count` heaviest words and their weights, heaviest first.

        A word is a window that occurs in `support`. Its weight is what each occurrence adds to a
        sequence's score, before that is divided by the sequence's norm. With
        `reverse_complement`, the two strands of a word weigh the same and only one is listed.
        """
        check_integer("count", count)
        support = self.prepare(support)
        folded = _Folded(self, support, coefficients)
        words = _distinct_words(folded.encode(support), folded.length, self.reverse_complement)
        best = np.empty((0, len(coefficients)), np.int64)
        weights = np.empty(best.shape)
        for rows in batches(words.offsets, np.inf):
            new = np.arange(rows.start, rows.stop)
            weights = np.vstack((weights, folded.sums(words.between(rows.start, rows.stop))))
            best = np.vstack((best, np.repeat(new[:, np.newaxis], best.shape[1], axis=1)))
            order = np.argsort(-weights, axis=0, kind="stable")[:count]
            best, weights = (np.take_along_axis(kept, order, axis=0) for kept in (best, weights))
        return [
            list(zip(map(words.text, chosen), values, strict=True))
            for chosen, values in zip(best.T, weights.T.tolist(), strict=True)
        ]


class _Folded:
    """Machines of one kernel, with their support sequences folded into word weights."""

    def __init__(self, kernel: KmerKernel, support: Sequences, coefficients: np.ndarray) -> None:
        weights = kernel._weights()
        self.length = weights.length
        self._alphabet = support.encode(kernel.alphabet_).alphabet
        windows = Windows.of(
            self.encode(support), self.length, both_strands=kernel.reverse_complement
        )
        scaled = np.ascontiguousarray((coefficients * kernel.scales(support)).T, np.float64)
        self._sum = fold(windows, scaled, weights)

    def encode(self, X: Sequences) -> Encoded:
        """Encode `X` as the support is. In text, all the letters that it lacks become one more."""
        encoded = X.encode(self._alphabet.name)
        if self._alphabet.name != "text":
            return encoded
        known = self._alphabet.letters
        places = [known.find(letter) % (len(known) + 1) for letter in encoded.alphabet.letters]
        codes = np.array(places, np.uint8 if len(known) < 256 else np.uint32)[encoded.codes]
        return Encoded(codes, encoded.offsets, Alphabet("text", known + "\ufffd", len(known) + 1))

    def sums(self, X: Encoded, *, by_window: bool = False) -> np.ndarray:
        """Return the summed weights for each machine, of each sequence or each window alone."""

        def score(part: Encoded) -> np.ndarray:
            windows = Windows.of(part, self.length)
            return self._sum(windows.apart() if by_window else windows)

        return _in_batches(score, X)


def _in_batches(function: Callable[[Encoded], np.ndarray], X: Encoded) -> np.ndarray:
    """Return `function(X)`, computed on all threads for a few sequences at a time."""
    parts = [X.between(rows.start, rows.stop) for rows in batches(X.offsets, _BATCH)]
    return np.concatenate(run(function, parts))


def _distinct_words(X: Encoded, length: int, one_strand: bool) -> Encoded:
    """Return each word of `X` once, as a sequence, or only one of each complementary pair."""
    windows = Windows.of(X, length, both_strands=one_strand)
    vocabulary = vocabulary_of(windows, range(length))
    numbers, starts = np.unique(vocabulary.numbers(windows), return_index=True)
    words = windows.codes[starts[numbers < vocabulary.size, np.newaxis] + np.arange(length)]
    if one_strand:
        words = words[
            words.view(f"S{length}")[:, 0] <= (3 - words[:, ::-1]).view(f"S{length}")[:, 0]
        ]
    return Encoded(words.ravel(), np.arange(len(words) + 1) * length, X.alphabet)
