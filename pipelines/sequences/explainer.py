"""A fitted machine, read as weights of k-mers and of training sequences."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels.alignment.base import AlignmentKernel
from seqsvm.kernels.base import Kernel
from seqsvm.kernels.combination import Scaled, Sum
from seqsvm.kernels.kmers.base import KmerKernel
from seqsvm.kernels.sequences import Sequences
from seqsvm.kernels.spec import describe_kernel
from seqsvm.pipelines.sequences.candidates import parts_of
from seqsvm.pipelines.sequences.explanation import Explanation, Region, strong_regions
from seqsvm.pipelines.sequences.similarity import Aligner

_SUPPORT_COLUMNS = ["id", "class", "contribution", "similarity", "start", "end", "alignment"]


class Explainer:
    """Explains an `SVC` that has one machine per class or one in all, or an `SVR`."""

    def __init__(self, machine: Any, alphabet: str) -> None:
        self._machine, self._alphabet = machine, alphabet
        self._support: Sequences = machine.support_vectors_
        self._classes: Any = getattr(machine, "classes_", None)
        terms = _terms(machine.kernel_, 1.0)
        self.kmer_terms = [(weight, one) for weight, one in terms if isinstance(one, KmerKernel)]
        aligning = [one for one in parts_of(machine.kernel_) if isinstance(one, AlignmentKernel)]
        stand_in = None if self.kmer_terms else Aligner(alphabet).kernel
        self._aligner = aligning[0] if aligning else stand_in
        places = zip(self._support.ids, machine.support_.tolist(), strict=True)
        self._ids = [name or f"training sequence {place + 1}" for name, place in places]
        self._labels = (
            [None] * len(self._ids)
            if self._classes is None
            else self._classes.repeat(machine.n_support_).tolist()
        )

    def top_kmers(self, count: int) -> pd.DataFrame:
        """Return the heaviest words for each class."""
        if not self.kmer_terms:
            raise SeqsvmError(
                f"The kernel {describe_kernel(self._machine.kernel_)} has no weights of k-mers. "
                "Explain the model by its support sequences, or train with a k-mer kernel."
            )
        names, coefficients = self._sides()
        found = [
            one.top_words(self._support, weight * coefficients, count)
            for weight, one in self.kmer_terms
        ]
        rows = [
            (name, *word)
            for name, *lists in zip(names, *found, strict=True)
            for word in sorted(chain(*lists), key=lambda word: -word[1])[:count]
        ]
        return pd.DataFrame(rows, columns=["class", "kmer", "weight"])

    def top_supports(self, count: int) -> pd.DataFrame:
        """Return the support sequences with the largest coefficients for each class."""
        check_integer("count", count)
        rows = [
            (name, self._ids[place], weights[place])
            for name, weights in zip(*self._sides(), strict=True)
            for place in np.argsort(-weights, kind="stable")[:count]
            if weights[place] > 0
        ]
        return pd.DataFrame(rows, columns=["class", "id", "weight"])

    def explain(
        self, X: Sequences, table: pd.DataFrame, count: int, *, supports: bool = True
    ) -> Iterator[Explanation]:
        """Explain the rows of `predict_table`. A k-mer model has regions without its `supports`."""
        predictions = table["prediction"].to_numpy()
        scores = table["prediction" if self._classes is None else "score"].to_numpy()
        many = len(self._machine.intercept_) > 1
        machines = self._classes.searchsorted(predictions) if many else np.zeros(len(X), np.intp)
        shares = self._contributions(X, machines)
        wanted = supports or not self.kmer_terms
        gram = self._machine.kernel_.gram(X, self._support) if wanted else np.empty((len(X), 0))
        encoded = X.encode(self._alphabet)
        for i, machine in enumerate(machines.tolist()):
            text, intercept = encoded.text(i), float(self._machine.intercept_[machine])
            target = None if self._classes is None else self._classes[machine if many else 1]
            side = 1 if many or scores[i] > (intercept if target is None else 0) else -1
            rows = self._influential(text, gram[i], machine, count)
            share = shares.get(i)
            regions = _aligned(rows, side) if share is None else strong_regions(side * share, count)
            rest = scores[i] - intercept - (0 if share is None else share.sum())
            named = pd.DataFrame(rows, columns=_SUPPORT_COLUMNS) if supports else _NO_SUPPORTS
            figures = float(scores[i]), intercept, share, float(rest)
            yield Explanation(X.ids[i], text, predictions[i], target, *figures, named, regions)

    def _sides(self) -> tuple[list[Any], np.ndarray]:
        """Return the classes, and coefficients that favour each."""
        coefficients = self._machine.dual_coef_
        names = ["lower", "higher"] if self._classes is None else self._classes.tolist()
        return names, coefficients if len(coefficients) > 1 else coefficients * [[-1], [1]]

    def _contributions(self, X: Sequences, machines: np.ndarray) -> dict[int, np.ndarray]:
        shares: dict[int, np.ndarray] = {}
        for machine in np.unique(machines):
            rows, own = np.flatnonzero(machines == machine), self._machine.dual_coef_[[machine]]
            used = np.flatnonzero(own)
            for weight, kernel in self.kmer_terms:
                parts = kernel.contributions(self._support[used], weight * own[:, used], X[rows])
                for row, part in zip(rows.tolist(), parts, strict=True):
                    shares[row] = shares.get(row, 0) + part[:, 0]
        return shares

    def _influential(
        self, text: str, similarities: np.ndarray, machine: int, count: int
    ) -> list[tuple[Any, ...]]:
        if not len(similarities):
            return []
        # The coefficients sum to zero, so taking a constant from every similarity changes no score.
        coefficients = self._machine.dual_coef_[machine]
        parts = coefficients * (similarities - np.median(similarities))
        rows = []
        for j in np.argsort(-np.abs(parts), kind="stable")[: min(count, np.count_nonzero(parts))]:
            found = self._aligner and self._aligner.align(self._support.texts[j], text)
            span = (None, None) if found is None else found.coordinates[1, [0, -1]].tolist()
            rows.append((self._ids[j], self._labels[j], parts[j], similarities[j], *span, found))
        return rows


_NO_SUPPORTS = pd.DataFrame(columns=_SUPPORT_COLUMNS)


def _terms(kernel: Kernel, weight: float) -> list[tuple[float, Kernel]]:
    """Return `kernel` as a weighted sum."""
    if isinstance(kernel, Sum):
        return [*_terms(kernel.left, weight), *_terms(kernel.right, weight)]
    if isinstance(kernel, Scaled):
        return _terms(kernel.kernel, weight * kernel.weight)
    return [(weight, kernel)]


def _aligned(supports: list[tuple[Any, ...]], side: int) -> list[Region]:
    """Return the stretches that align with those `supports` which speak for the prediction."""
    return [
        Region(start, end, float(side * part), f"aligns with {name}")
        for name, _, part, _, start, end, alignment in supports
        if alignment is not None and side * part > 0
    ]
