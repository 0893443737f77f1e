"""Plain text, whose letters some kernels learn from their training set."""

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import clone

from seqsvm.kernels.alphabets import Alphabet, Encoded
from seqsvm.kernels.base import Kernel, SharedGram
from seqsvm.kernels.sequences import Sequences


def encode_over(alphabet: Alphabet, X: Sequences) -> Encoded:
    """Encode `X` with the codes of `alphabet`. In text, the next code is for every other letter."""
    encoded = X.encode(alphabet.name)
    if alphabet.name != "text":
        return encoded
    other = len(alphabet.letters)
    codes = [alphabet.letters.find(letter) % (other + 1) for letter in encoded.alphabet.letters]
    dtype = np.uint8 if other < 256 else np.uint32
    return Encoded(np.array(codes, dtype)[encoded.codes], encoded.offsets, alphabet)


class TextGram(SharedGram):
    """A `shared` matrix, computed again for a fold whose training texts lack one of the letters."""

    def __init__(self, shared: SharedGram, kernel: Kernel, X: Sequences, dtype: DTypeLike) -> None:
        self._shared, self._kernel, self._X, self._dtype = shared, clone(kernel), X, dtype
        self._letters = set("".join(X))

    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        training = self._X[train]
        if set("".join(training)) == self._letters:
            return self._shared.fold(train)
        kernel = clone(self._kernel).fit(training)
        return kernel, kernel.gram(self._X, dtype=self._dtype)
