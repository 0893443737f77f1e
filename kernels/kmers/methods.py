"""The choice between the two exact algorithms, by their estimated times."""

import numpy as np

from seqsvm.kernels.kmers.comparisons import Comparisons
from seqsvm.kernels.kmers.spectra import Spectra
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.windows import Windows
from seqsvm.kernels.tiles import Tiling


def quickest_tiling(X: Windows, Y: Windows, weights: Weights) -> Tiling:
    """Return how to compute the matrix of `X` against `Y`."""
    tilings = (method.tiling() for method in _methods(X, Y, weights))
    return min(tilings, key=lambda tiling: tiling.seconds)


def paired_values(X: Windows, Y: Windows, weights: Weights) -> np.ndarray:
    """Return the kernel between each sequence of `X` and the one at the same index of `Y`."""
    return min(_methods(X, Y, weights), key=lambda method: method.paired_seconds()).paired()


def _methods(X: Windows, Y: Windows, weights: Weights) -> list[Spectra | Comparisons]:
    spectra, comparisons = Spectra(X, Y, weights), Comparisons(X, Y, weights)
    return (
        [spectra, comparisons] if weights.allows_mismatches and comparisons.possible else [spectra]
    )
