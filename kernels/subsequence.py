"""The subsequence kernel."""

import math
from collections.abc import Callable

import numpy as np

from seqsvm.core.checks import check_integer, check_number
from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import run
from seqsvm.kernels.alphabets import BIOLOGICAL, Encoded
from seqsvm.kernels.base import Scorer
from seqsvm.kernels.lanes import BATCH, tiling_by_length
from seqsvm.kernels.sequence_kernel import StringKernel
from seqsvm.kernels.sequences import Sequences
from seqsvm.kernels.subsequence_walks import PAIRS_AT_ONCE, Walks
from seqsvm.kernels.tiles import Tiling

_MOST_FEATURES = 2**18
_ROW_VALUES, _COLUMN_VALUES = 3 * 2**19, 3 * 2**17  # the features that a thread holds at once
_LEAST_WEIGHT = 1e-100

# The rough work per second of one thread.
_CELL_LEVELS = 7e9
_PRODUCTS = 1.5e10
_LISTED = 2e9


class Subsequence(StringKernel):
    """Similarity by shared subsequences, whose letters need not be adjacent (Lodhi et al., 2002).

    Each pair of equal subsequences of `k` letters adds decay^(the sum of their two spans).
    With few possible subsequences the kernel lists them all, in time linear in the lengths.
    Otherwise a pair of sequences takes time in proportion to k and both lengths.

    Parameters
    ----------
    k : int, default=3
        The letters in a subsequence. None may be ambiguous, though one may be skipped over.
    decay : float, default=0.5
        In (0, 1]. Near 0 only contiguous k-mers count, and at 1 gaps are free.
    normalize : bool, default=True
        Divide by sqrt(K(x, x) K(y, y)).
    alphabet : {"auto", "protein", "dna", "text"}, default="auto"

    Examples
    --------
    >>> Subsequence(k=2, normalize=False)(["CAT"], ["CT"])  # C-T spans 3 and CT spans 2
    array([[0.03125]])
    """

    def __init__(
        self, k: int = 3, decay: float = 0.5, *, normalize: bool = True, alphabet: str = "auto"
    ) -> None:
        self.k = k
        self.decay = decay
        self.normalize = normalize
        self.alphabet = alphabet

    def scorer(self, support: Sequences, coefficients: np.ndarray) -> Scorer:
        """Return the function X -> K(X, support) @ coefficients.T, by feature weights if it can."""
        Y = support.encode(self.alphabet_)
        if self.alphabet_ not in BIOLOGICAL or self._n_features(Y) > _MOST_FEATURES:
            return super().scorer(support, coefficients)
        scaled = coefficients * self.scales(support) * self._unit
        weights = np.zeros((len(coefficients), self._n_features(Y)))
        for rows in self._blocks(Y):
            weights += scaled[:, rows] @ self._features(Y, rows)

        def score(X: Sequences) -> np.ndarray:
            sums = self._of_features(X.encode(self.alphabet_), lambda listed: listed @ weights.T)
            return sums * self.scales(X)[:, np.newaxis]

        return score

    def _check_parameters(self) -> None:
        check_integer("k", self.k, high=300)
        check_number("decay", self.decay, "(0, 1]")
        if self._unit < _LEAST_WEIGHT:
            raise SeqsvmError(f"{self!r} has values too small to compute. Raise decay or lower k.")

    @property
    def _walks(self) -> Walks:
        return Walks(int(self.k), float(self.decay))

    @property
    def _unit(self) -> float:
        """What two contiguous subsequences add, which is the unit of `Walks`."""
        return float(self.decay) ** (2 * int(self.k))

    def _finish(self, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            raise SeqsvmError(f"{self!r} has values too large to compute. Lower decay or k.")
        return np.multiply(values, self._unit, out=values)

    def _tiling(self, X: Encoded, Y: Encoded) -> Tiling:
        speed = _CELL_LEVELS / self.k
        busy_residues = max(len(Y.codes), PAIRS_AT_ONCE * Y.lengths.max(initial=0))
        n_features = self._n_features(Y)
        if n_features <= _MOST_FEATURES:
            height = min(_ROW_VALUES // n_features, 256)
            seconds = len(X) * len(Y) * (n_features + 50) / _PRODUCTS + self._listing_seconds(X)
            seconds += math.ceil(len(X) / height) * self._listing_seconds(Y)
            if 0 < seconds < len(X.codes) * float(busy_residues) / speed:
                return self._feature_tiling(X, Y, len(X) * len(Y) / seconds, height)
        return tiling_by_length(
            X, Y, lambda *pairs: self._finish(self._walks.between(*pairs)), speed
        )

    def _feature_tiling(self, X: Encoded, Y: Encoded, speed: float, height: int) -> Tiling:
        def compute(rows: slice, columns: slice) -> np.ndarray:
            listed, part = self._features(X, rows), Y.between(columns.start, columns.stop)
            tile = np.empty((len(listed), len(part)))
            for block in self._blocks(part):
                np.matmul(listed, self._features(part, block).T, out=tile[:, block])
            return self._finish(tile)

        return Tiling(compute, (np.zeros(len(X)), np.zeros(len(Y))), speed, height)

    def _self_similarities(self, X: Encoded) -> np.ndarray:
        walking = np.square(X.lengths, dtype=float).sum() * self.k / _CELL_LEVELS
        if self._n_features(X) <= _MOST_FEATURES and self._listing_seconds(X) < walking:
            return self._finish(self._of_features(X, lambda listed: np.vecdot(listed, listed)))
        order, own = np.argsort(-X.lengths), np.empty(len(X))
        batches = np.split(order, range(BATCH, len(X), BATCH))
        own[order] = np.concatenate(run(lambda rows: self._walks.own(X.take(rows)), batches))
        return self._finish(own)

    def _n_features(self, X: Encoded) -> int:
        return min(max(X.alphabet.n_standard, 1) ** int(self.k), 2 * _MOST_FEATURES)

    def _listing_seconds(self, X: Encoded) -> float:
        per_residue = self._n_features(X) / max(X.alphabet.n_standard, 1) + 16 * self.k
        return (len(X.codes) * per_residue + len(X) * self._n_features(X)) / _LISTED

    def _blocks(self, X: Encoded) -> list[slice]:
        """Cut `X` into runs whose features take little memory."""
        step = min(_COLUMN_VALUES // self._n_features(X), 1024)
        return [slice(start, min(start + step, len(X))) for start in range(0, len(X) or 1, step)]

    def _features(self, X: Encoded, rows: slice) -> np.ndarray:
        return self._walks.features(X.between(rows.start, rows.stop))

    def _of_features(self, X: Encoded, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return a `function` of the features of `X`, listed for a few sequences at a time."""
        blocks = self._blocks(X)
        return np.concatenate(run(lambda rows: function(self._features(X, rows)), blocks))
