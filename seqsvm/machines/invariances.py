"""Changes to a sample that keep its class, for `VirtualSVC`.

An invariance is any callable that takes n samples and returns one or more changed copies of all n,
one copy after another.
"""

import math
from itertools import product
from typing import Any

import numpy as np
from Bio.Seq import reverse_complement
from scipy import sparse
from sklearn.base import BaseEstimator

from seqsvm.core.checks import check_number
from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels.sequences import Sequences, guess_alphabet


class ImageShifts(BaseEstimator):
    """Moves images, given as rows of pixels, by every whole offset within a radius.

    Parameters
    ----------
    shape : (height, width), optional
        By default, the images are square.
    radius : float, default=1
        1 gives the four shifts by one pixel, 1.5 adds the diagonal ones, and 2 gives twelve.
    fill : float, optional
        The value of the pixels that come in. By default, the nearest pixel on the edge is repeated.
    """

    def __init__(
        self, shape: tuple[int, int] | None = None, radius: float = 1, fill: float | None = None
    ) -> None:
        self.shape = shape
        self.radius = radius
        self.fill = fill

    def __call__(self, X: Any) -> Any:
        check_number("radius", self.radius, "[1, inf)")
        if sparse.issparse(X):
            return sparse.csr_array(self(X.toarray()))
        X = np.asarray(X)
        height, width = self.shape or (math.isqrt(X.shape[-1]),) * 2
        if X.shape[1:] != (height * width,):
            raise SeqsvmError(
                f"Samples of shape {X.shape[1:]} are not rows of {height} x {width} pixels. "
                "Give ImageShifts their shape=(height, width)."
            )
        reach = int(self.radius)
        images, margins = X.reshape(-1, height, width), [(0, 0), (reach, reach), (reach, reach)]
        if self.fill is None:
            padded = np.pad(images, margins, mode="edge")
        else:
            padded = np.pad(images, margins, constant_values=self.fill)
        windows = [
            padded[:, top : top + height, left : left + width]
            for top, left in product(range(2 * reach + 1), repeat=2)
            if 0 < math.hypot(top - reach, left - reach) <= self.radius
        ]
        return np.concatenate(windows).reshape(-1, height * width)


class ReverseComplement(BaseEstimator):
    """Reads nucleotide sequences from the other strand."""

    def __call__(self, X: Any) -> list[str]:
        sequences = Sequences.of(X)
        if guess_alphabet(sequences) != "dna":
            raise SeqsvmError("Only DNA and RNA have a reverse complement, and these are proteins.")
        return [reverse_complement(text.replace("*", "")) for text in sequences]
