"""The gapped k-mer kernel."""

from math import comb

from seqsvm.core.checks import check_integer
from seqsvm.kernels.kmers.base import KmerKernel
from seqsvm.kernels.kmers.comparisons import LONGEST_WINDOW
from seqsvm.kernels.kmers.weights import Weights


class GappedKmer(KmerKernel):
    """The number of (window, window, k of their positions) that agree (Ghandi et al., 2014).

    Two windows that differ in d places add C(length - d, k). Every distance counts: the sum is
    neither cut short nor sampled.

    Parameters
    ----------
    length : int, default=10
        The length of a window, up to 255. One that holds an ambiguous letter anywhere is skipped.
    k : int, default=6
        The number of positions that must agree, from 1 to `length`.
    reverse_complement : bool, default=False
        For DNA and RNA, give K(x, y) + K(x, reverse complement of y).
    normalize : bool, default=True
        Divide by sqrt(K(x, x) K(y, y)).
    alphabet : {"auto", "protein", "dna", "text"}, default="auto"

    Examples
    --------
    >>> GappedKmer(length=4, k=2, normalize=False)(["ACGT"], ["ACGA"])  # AC--, A-G-, -CG-
    array([[3.]])
    """

    def __init__(
        self,
        length: int = 10,
        k: int = 6,
        *,
        reverse_complement: bool = False,
        normalize: bool = True,
        alphabet: str = "auto",
    ) -> None:
        self.length = length
        self.k = k
        self.reverse_complement = reverse_complement
        self.normalize = normalize
        self.alphabet = alphabet

    def _weights(self) -> Weights:
        check_integer("length", self.length, high=LONGEST_WINDOW)
        check_integer(f"With length={self.length}, k", self.k, high=self.length)
        length, k = int(self.length), int(self.k)
        return Weights(length, tuple(comb(length - d, k) for d in range(length - k + 1)))
