"""The composition kernel."""

from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array, vstack
from sklearn.base import clone

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import SeqsvmError
from seqsvm.core.jit import jit
from seqsvm.core.parallel import run
from seqsvm.core.runs import batches
from seqsvm.kernels.alphabets import BIOLOGICAL, Alphabet, Encoded
from seqsvm.kernels.base import Samples, SharedGram
from seqsvm.kernels.features.base import FeatureKernel
from seqsvm.kernels.kmers.windows import Windows
from seqsvm.kernels.kmers.words import Vocabulary
from seqsvm.kernels.sequences import Sequences
from seqsvm.kernels.texts import TextGram, encode_over

_MOST_DENSE_WORDS = 2**10
_MOST_WORDS = 2**22
_BATCH = 2**16  # residues, whose lists of words stay in cache


class Composition(FeatureKernel):
    """An RBF kernel on the frequencies of residues or k-mers.

    A frequency is a k-mer's share of those in the sequence that hold no ambiguous letter.

    Parameters
    ----------
    k : int, default=1
        The length of a word.
    ends : int, default=0
        Also compare the composition of the first and of the last so many residues, where a
        protein keeps its sorting signals. The three sets of frequencies weigh the same.
    gamma : float or "scale", default="scale"
        As in `RBF`: "scale" is 1 / (the number of features x their variance in training).
    normalize : bool, default=True
        Changes nothing, since K(x, x) is 1.
    alphabet : {"auto", "protein", "dna", "text"}, default="auto"

    Attributes
    ----------
    letters_ : str
        The letters that are counted, in the order of the features: the 20 or 4 standard ones, or
        those of the training text.

    Examples
    --------
    >>> Composition().features(["AACG", "TTNT"])
    array([[0.5 , 0.25, 0.25, 0.  ],
           [0.  , 0.  , 0.  , 1.  ]])
    """

    def __init__(
        self,
        k: int = 1,
        *,
        ends: int = 0,
        gamma: float | str = "scale",
        normalize: bool = True,
        alphabet: str = "auto",
    ) -> None:
        self.k = k
        self.ends = ends
        self.gamma = gamma
        self.normalize = normalize
        self.alphabet = alphabet

    def fitted_between(self, X: Sequences, Y: Sequences) -> Self:
        if self.alphabet != "text":
            return super().fitted_between(X, Y)
        return clone(self)._fit_features(Sequences([*X, *Y]))._fit_gamma(Y)

    def _share(self, X: Sequences, dtype: DTypeLike = np.float64) -> SharedGram:
        shared = super()._share(X, dtype)
        return TextGram(shared, self, X, dtype) if self.alphabet == "text" else shared

    def _check_parameters(self) -> None:
        check_integer("k", self.k)
        check_integer("ends", self.ends, low=0)
        if 0 < self.ends < self.k:
            raise SeqsvmError(f"ends={self.ends} holds no word of k={self.k}. Use longer ends.")

    def _fit_features(self, X: Sequences) -> Self:
        alphabet = X.encode(super()._fit_features(X).alphabet_).alphabet
        self.letters_ = alphabet.letters[: alphabet.n_standard]
        if max(len(self.letters_), 2) ** min(int(self.k), 64) > _MOST_WORDS:
            raise SeqsvmError(
                f"With {len(self.letters_)} letters, k={self.k} gives too many words to compare "
                "their frequencies. Use a smaller k, or the spectrum kernel."
            )
        return self

    def _features(self, X: Sequences) -> Samples:
        text = Alphabet("text", self.letters_, len(self.letters_))  # any other letter is ambiguous
        encoded = encode_over(BIOLOGICAL.get(self.alphabet_, text), X)
        parts = [
            encoded.between(rows.start, rows.stop) for rows in batches(encoded.offsets, _BATCH)
        ]
        blocks = run(self._frequencies, parts)
        return np.vstack(blocks) if isinstance(blocks[0], np.ndarray) else vstack(blocks, "csr")

    def _frequencies(self, X: Encoded) -> Samples:
        windows = Windows.of(X, int(self.k))
        vocabulary = Vocabulary(windows.n_letters, range(self.k))
        spans = self._spans(windows.offsets)
        capacity = int(np.diff(spans).sum())
        shares, columns = np.empty(capacity), np.empty(capacity, np.int32)
        starts = np.zeros(len(X) + 1, np.int32)
        _list_words(vocabulary.numbers(windows), vocabulary.size, spans, shares, columns, starts)
        shape = len(X), spans.shape[1] * vocabulary.size
        features = csr_array((shares[: starts[-1]], columns[: starts[-1]], starts), shape)
        if vocabulary.size <= _MOST_DENSE_WORDS:
            return features.toarray()
        features.sum_duplicates()
        return features

    def _spans(self, offsets: np.ndarray) -> np.ndarray:
        """Return the range of window starts in each part of each sequence: whole, head, tail."""
        start, stop = offsets[:-1], offsets[1:]
        parts = [(start, stop)]
        if self.ends:
            reach = np.minimum(stop - start, self.ends)
            parts += [(start, start + np.maximum(reach - self.k + 1, 0)), (stop - reach, stop)]
        return np.ascontiguousarray(np.transpose(parts, (2, 0, 1)), np.int64)


@jit
def _list_words(
    words: np.ndarray,
    n_words: int,
    spans: np.ndarray,
    shares: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Write sparse rows with an entry for each window, worth its share of its part."""
    listed = 0
    for i in range(len(spans)):
        for part in range(spans.shape[1]):
            first = listed
            for word in words[spans[i, part, 0] : spans[i, part, 1]]:
                columns[np.uint64(listed)] = part * n_words + word
                listed += word < n_words
            for entry in range(np.uint64(first), np.uint64(listed)):
                shares[entry] = 1 / (listed - first)
        starts[i + 1] = listed
