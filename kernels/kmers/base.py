"""What the k-mer kernels share: each sums, over pairs of windows, a weight of their distance."""

from abc import abstractmethod
from typing import Any

import numpy as np

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels.alphabets import Encoded
from seqsvm.kernels.base import Scorer
from seqsvm.kernels.kmers.folded import FoldedMachines
from seqsvm.kernels.kmers.methods import paired_values, quickest_tiling
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.windows import Windows, in_batches
from seqsvm.kernels.sequence_kernel import StringKernel
from seqsvm.kernels.sequences import Sequences
from seqsvm.kernels.tiles import Tiling


class KmerKernel(StringKernel):
    """A kernel on the windows of sequences. A subclass says what two windows are worth."""

    reverse_complement: bool

    @property
    def explicit(self) -> bool:
        return True

    @abstractmethod
    def _weights(self) -> Weights:
        """Check the subclass's parameters, and return the weight of each Hamming distance."""

    def _check_parameters(self) -> None:
        self._weights()
        if self.reverse_complement and self.alphabet_ != "dna":
            raise SeqsvmError(
                f"reverse_complement=True needs DNA or RNA, but the alphabet is {self.alphabet_}. "
                'Leave it out, or pass alphabet="dna" if these are nucleotides.'
            )

    def _tiling(self, X: Encoded, Y: Encoded) -> Tiling:
        return quickest_tiling(*self._problem(X, Y))

    def _self_similarities(self, X: Encoded) -> np.ndarray:
        return in_batches(lambda part: paired_values(*self._problem(part, part)), X)

    def _problem(self, X: Encoded, Y: Encoded) -> tuple[Windows, Windows, Weights]:
        """Return what the algorithms take. Giving `X` both strands adds the reverse term."""
        weights = self._weights()
        x = Windows.of(X, weights.length, both_strands=self.reverse_complement)
        y = x if Y is X and not self.reverse_complement else Windows.of(Y, weights.length)
        return x, y, weights

    def scorer(self, support: Sequences, coefficients: np.ndarray) -> Scorer:
        """Return the function X -> K(X, support) @ coefficients.T, which looks up word weights."""
        machines = self._fold(support, coefficients)
        return lambda X: machines.scores(X) * self.scales(X)[:, np.newaxis]

    def contributions(self, support: Any, coefficients: np.ndarray, X: Any) -> list[np.ndarray]:
        """Return, for each sequence of `X`, what each residue adds to each machine's score.

        Each array is residues x machines, without the gaps and the final `*` that encoding drops.
        A window's weight is shared equally among its residues, so columns sum to `scorer`'s values.
        """
        X = self.prepare(X)
        shares = self._fold(support, coefficients).contributions(X)
        return [share * scale for share, scale in zip(shares, self.scales(X), strict=True)]

    def top_words(
        self, support: Any, coefficients: np.ndarray, count: int
    ) -> list[list[tuple[str, float]]]:
        """Return each machine's `count` heaviest words and their weights, heaviest first.

        A word is a window that occurs in `support`. Its weight is what each occurrence adds to a
        sequence's score, before that is divided by the sequence's norm. With
        `reverse_complement`, the two strands of a word weigh the same and only one is listed.
        """
        check_integer("count", count)
        return self._fold(support, coefficients).top_words(count)

    def _fold(self, support: Any, coefficients: np.ndarray) -> FoldedMachines:
        support = self.prepare(support)
        encoded, scaled = support.encode(self.alphabet_), coefficients * self.scales(support)
        return FoldedMachines(encoded, scaled, self._weights(), self.reverse_complement)
