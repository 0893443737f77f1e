"""The spectrum kernel."""

from seqsvm.core.checks import check_integer
from seqsvm.kernels.kmers.base import KmerKernel
from seqsvm.kernels.kmers.weights import Weights


class Spectrum(KmerKernel):
    """The number of pairs of equal k-mers in two sequences (Leslie, Eskin and Noble, 2002).

    Parameters
    ----------
    k : int, default=3
        The length of a word. A word that holds an ambiguous letter is skipped, and a sequence
        with no word scores 0 against all.
    reverse_complement : bool, default=False
        For DNA and RNA, give K(x, y) + K(x, reverse complement of y).
    normalize : bool, default=True
        Divide by sqrt(K(x, x) K(y, y)).
    alphabet : {"auto", "protein", "dna", "text"}, default="auto"

    Examples
    --------
    >>> Spectrum(k=2, normalize=False)(["ACAC"], ["CAC"])  # AC: 2 * 1, CA: 1 * 1
    array([[3.]])
    """

    def __init__(
        self,
        k: int = 3,
        *,
        reverse_complement: bool = False,
        normalize: bool = True,
        alphabet: str = "auto",
    ) -> None:
        self.k = k
        self.reverse_complement = reverse_complement
        self.normalize = normalize
        self.alphabet = alphabet

    def _weights(self) -> Weights:
        check_integer("k", self.k, high=10_000)
        return Weights(int(self.k), (1,))
