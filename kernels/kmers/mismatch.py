"""The mismatch kernel."""

from functools import cache
from itertools import product
from math import comb
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.checks import check_integer
from seqsvm.kernels.alphabets import BIOLOGICAL
from seqsvm.kernels.base import SharedGram
from seqsvm.kernels.kmers.base import KmerKernel
from seqsvm.kernels.kmers.comparisons import LONGEST_WINDOW
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.sequences import Sequences
from seqsvm.kernels.texts import TextGram

_MOST_MISMATCHES = 20  # far beyond any use, and far below overflow


class Mismatch(KmerKernel):
    """The spectrum kernel in which a k-mer counts for every word within `m` mismatches of it.

    Two k-mers add the number of words that are that close to both (Leslie et al., 2004).

    Parameters
    ----------
    k : int, default=5
        The length of a word, up to 255. A word that holds an ambiguous letter is skipped.
    m : int, default=1
        The most mismatches, from 0 to `k` and at most 20.
    reverse_complement : bool, default=False
        For DNA and RNA, give K(x, y) + K(x, reverse complement of y).
    normalize : bool, default=True
        Divide by sqrt(K(x, x) K(y, y)).
    alphabet : {"auto", "protein", "dna", "text"}, default="auto"

    Attributes
    ----------
    n_letters_ : int
        The letters that words are made of: 20, 4, or as many as the training text has.

    Examples
    --------
    >>> Mismatch(k=3, m=1, normalize=False)(["AAA"], ["ACC"])  # AAC and ACA
    array([[2.]])
    """

    def __init__(
        self,
        k: int = 5,
        m: int = 1,
        *,
        reverse_complement: bool = False,
        normalize: bool = True,
        alphabet: str = "auto",
    ) -> None:
        self.k = k
        self.m = m
        self.reverse_complement = reverse_complement
        self.normalize = normalize
        self.alphabet = alphabet

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self.prepare(X)
        if self.alphabet == "text":
            self.n_letters_ = len(set("".join(X)))
        return super().fit(X)

    def fitted_between(self, X: Sequences, Y: Sequences) -> Self:
        fitted = super().fitted_between(X, Y)
        return fitted.fit([*X, *Y]) if self.alphabet == "text" else fitted

    def _share(self, X: Sequences, dtype: DTypeLike = np.float64) -> SharedGram:
        shared = super()._share(X, dtype)
        return TextGram(shared, self, X, dtype) if self.alphabet == "text" else shared

    def _check_parameters(self) -> None:
        if self.alphabet_ in BIOLOGICAL:
            self.n_letters_ = BIOLOGICAL[self.alphabet_].n_standard
        super()._check_parameters()

    def _derived_name(self, what: str) -> str:
        return super()._derived_name(f"{self.n_letters_}-letter {what}")

    def _weights(self) -> Weights:
        check_integer("k", self.k, high=LONGEST_WINDOW)
        check_integer(f"With k={self.k}, m", self.m, low=0, high=min(self.k, _MOST_MISMATCHES))
        return _mismatch_weights(int(self.k), int(self.m), max(self.n_letters_, 1))


@cache
def _mismatch_weights(k: int, m: int, n_letters: int) -> Weights:
    distances = range(min(2 * m, k) + 1)
    return Weights(k, tuple(_shared_neighbours(k, m, n_letters, d) for d in distances))


def _shared_neighbours(k: int, m: int, n_letters: int, distance: int) -> int:
    """Count the words within `m` mismatches of both of two k-mers that are `distance` apart.

    Where the two agree, a word may have `changed` letters. Where they differ, it has the letter of
    `neither`, of the `first`, or of the second.
    """
    total = 0
    for changed, neither in product(range(m + 1), range(min(m, distance) + 1)):
        either, spare = distance - neither, m - changed - neither
        splits = sum(comb(either, first) for first in range(max(either - spare, 0), spare + 1))
        agreeing = comb(k - distance, changed) * (n_letters - 1) ** changed
        total += agreeing * comb(distance, neither) * max(n_letters - 2, 0) ** neither * splits
    return total
