"""What all kernels on sequences share: the alphabet, encoding and cosine normalisation."""

import hashlib
import json
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import clone

from seqsvm.core.errors import unknown_name
from seqsvm.kernels.alphabets import Encoded
from seqsvm.kernels.base import Kernel, SharedGram
from seqsvm.kernels.sequences import Sequences, alphabet_is_evident, encode_together, guess_alphabet
from seqsvm.kernels.tiles import Tiling

ALPHABETS = ("auto", "protein", "dna", "text")


class SequenceKernel(Kernel):
    """A kernel on sequences, with the parameters `normalize` and `alphabet`.

    Attributes
    ----------
    alphabet_ : str
        "protein", "dna" or "text". `alphabet="auto"` means DNA when at least 90% of the training
        residues are A, C, G, T, U or N, and otherwise protein. It never means text.
    """

    normalize: bool
    alphabet: str

    @abstractmethod
    def _check_parameters(self) -> None:
        """Refuse parameters that make no sense, now that `alphabet_` is known."""

    def prepare(self, X: Any) -> Sequences:
        return Sequences.of(X)

    def fit(self, X: Any, y: Any = None) -> Self:
        self.alphabet_ = self._alphabet_of(X)
        self._check_parameters()
        return self

    def fitted_between(self, X: Sequences, Y: Sequences) -> Self:
        kernel = clone(self)
        kernel.alphabet = self._alphabet_of(X, Y)
        return kernel.fit(Y)

    def share(self, X: Sequences, dtype: DTypeLike = np.float64) -> SharedGram:
        if self.alphabet != "auto" or alphabet_is_evident(X):
            return self._share(X, dtype)
        return _SharedByAlphabet(self, X, dtype)

    def _share(self, X: Sequences, dtype: DTypeLike) -> SharedGram:
        """Do as `share` does, given that all folds have one alphabet."""
        return super().share(X, dtype)

    def _alphabet_of(self, *collections: Any) -> str:
        if self.alphabet not in ALPHABETS:
            raise unknown_name("alphabet", self.alphabet, ALPHABETS)
        guessed = self.alphabet == "auto"
        return guess_alphabet(*map(self.prepare, collections)) if guessed else self.alphabet

    def _derived_name(self, what: str) -> str:
        """Name per-sequence values so that no other kernel or setting can take them for its own."""
        settings = [type(self).__name__, self.get_params() | {"alphabet": self.alphabet_}]
        text = json.dumps(settings, sort_keys=True, default=_in_full)
        return f"{what} {hashlib.sha256(text.encode()).hexdigest()[:16]}"


class _SharedByAlphabet(SharedGram):
    """For a mixture in which held-out sequences could tip the guess of the alphabet."""

    def __init__(self, kernel: SequenceKernel, X: Sequences, dtype: DTypeLike) -> None:
        self._kernel, self._X, self._dtype = kernel, X, dtype
        self._shared: dict[str, SharedGram] = {}

    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        alphabet = guess_alphabet(self._X[train])
        if alphabet not in self._shared:
            kernel = clone(self._kernel).set_params(alphabet=alphabet)
            self._shared[alphabet] = kernel.share(self._X, self._dtype)
        return self._shared[alphabet].fold(train)


def _in_full(value: Any) -> Any:
    return [getattr(value, "alphabet", None), np.asarray(value).astype(str).tolist()]


class StringKernel(SequenceKernel):
    """A kernel that compares residues. A subclass gives its tiles and self-similarities."""

    @abstractmethod
    def _tiling(self, X: Encoded, Y: Encoded) -> Tiling:
        """Return how to compute the unnormalised matrix.

        `Y is X` when it is symmetric, and then its diagonal comes from `_self_similarities`.
        """

    @abstractmethod
    def _self_similarities(self, X: Encoded) -> np.ndarray:
        """Return the unnormalised K(x, x) of each sequence."""

    def gram(
        self, X: Sequences, Y: Sequences | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        tiling = self._tiling(*encode_together(self.alphabet_, X, Y))
        scales = (self.scales(X), self.scales(X if Y is None else Y)) if self.normalize else None
        matrix = tiling.matrix(dtype, symmetric=Y is None, scales=scales)
        if Y is None:
            np.fill_diagonal(matrix, self.diagonal(X))
        return matrix

    def diagonal(self, X: Sequences) -> np.ndarray:
        own = self.self_similarities(X)
        return (own > 0).astype(float) if self.normalize else own.copy()

    def self_similarities(self, X: Sequences) -> np.ndarray:
        """Return the unnormalised K(x, x) of each sequence, which `X` remembers."""
        return X.derive(
            self._derived_name("self-similarity"),
            lambda: np.asarray(self._self_similarities(X.encode(self.alphabet_)), float),
        )

    def scales(self, X: Sequences) -> np.ndarray:
        """Return the factor that normalisation gives each sequence: 1 / sqrt(K(x, x)), or 0."""
        if not self.normalize:
            return np.ones(len(X))
        lengths = np.sqrt(self.self_similarities(X))
        return np.divide(1, lengths, out=np.zeros(len(X)), where=lengths > 0)
