"""What the sequence classifier and regressor share: training, checks, novelty and explanations."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from seqsvm.kernels.base import Kernel
from seqsvm.kernels.sequences import Sequences
from seqsvm.machines.base import KernelMachine
from seqsvm.pipelines.sequences.candidates import parts_of
from seqsvm.pipelines.sequences.choice import chosen_name
from seqsvm.pipelines.sequences.novelty import Novelty
from seqsvm.pipelines.sequences.residues import check_kind, letter_counts, residues_of
from seqsvm.validation.inputs import collect, per_sample

if TYPE_CHECKING:
    from Bio.SeqRecord import SeqRecord

    from seqsvm.pipelines.sequences.explainer import Explainer
    from seqsvm.pipelines.sequences.explanation import Explanation
    from seqsvm.pipelines.sequences.folds import SequenceRunner
    from seqsvm.pipelines.sequences.training import Trained

logger = logging.getLogger("seqsvm")

_ALIGNING = ("LocalAlignment", "SmithWaterman", "WatermanEggert", "Embedding", "Subsequence")


class SequenceModel(BaseEstimator, ABC):
    """A support vector machine on sequences that settles its own kernel and C.

    Parameters
    ----------
    kernel : "auto", kernel or str, default="auto"
        "auto" compares a short list that suits the alphabet, by cross-validation on the training
        set. A kernel may be given as text, as in `"local-alignment+0.3*composition"`.
    C : "auto" or float, default="auto"
        "auto" chooses among 0.3, 1, 3 and 10 in the same folds, times the power of ten that suits
        the spread of the kernel's values. For a normalised kernel on varied sequences, that is 1.
    homology : float or None, default=0.4
        The similarity from which two sequences share a fold, here and in `evaluate`. See
        `homology_groups`. `None` groups nothing.
    alphabet : {"auto", "protein", "dna", "text"}, default="auto"
    max_seconds : float, default=900
        "auto" leaves out a kernel whose matrix is estimated to take one core longer.
    random_state : int, default=0
        Seeds the inner folds.

    Attributes
    ----------
    alphabet_ : str
    machine_ : SVC or SVR
        The fitted machine, which holds the support sequences.
    comparison_ : DataFrame
        Each kernel's best `C`, its `loss` and `error` in the inner folds, its estimated `seconds`,
        and whether it was `chosen`. One that was too slow to try has NaN.
    notes_ : list of str
        What was grouped, and what was chosen and why.
    n_samples_ : int
    other_sequences_ : list of str
        The training sequences that are not support sequences. Only `is_novel` reads them.
    limits_ : dict
        What is usual in the training set.
    """

    kernel: Kernel | str
    C: float | str
    homology: float | None
    alphabet: str
    max_seconds: float
    random_state: int | None

    @abstractmethod
    def make_machine(self) -> KernelMachine:
        """Return the unfitted machine, without its kernel and C."""

    @abstractmethod
    def tabulate(self, scores: np.ndarray, all_classes: bool = False) -> dict[str, np.ndarray]:
        """Return the columns of `predict_table` that follow from decision values."""

    @abstractmethod
    def _decide(self, X: Sequences) -> np.ndarray:
        """Return the machine's decision values."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on sequences. `groups`, if given, take the place of homology in the inner folds."""
        from seqsvm.pipelines.sequences.training import Trainer  # prediction needs none of it

        X, ids = collect(X)
        sequences = named_sequences(X, ids)
        y = self.make_machine().check_targets(per_sample("y", y, X, ids), len(sequences))
        groups = None if groups is None else per_sample("groups", groups, X, ids)
        trainer = Trainer(self, sequences, y, groups)
        logger.info(trainer.grouping)
        trained = trainer.train(y, np.arange(len(y)))
        logger.info(trained.reason)
        self.alphabet_, self.n_samples_ = trainer.alphabet, len(y)
        self.notes_, of_one_kind = [trainer.grouping, trained.reason], trainer.is_of_one_kind
        self._keep(trained)
        del trainer, trained  # the matrices make room for the index of seeds
        support = set(self.machine_.support_vectors_)
        self.other_sequences_ = [text for text in dict.fromkeys(sequences) if text not in support]
        self.__dict__.pop("_novelty", None)
        self.limits_ = self._novelty.learn_limits() | {"of_one_kind": of_one_kind}
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the prediction for each sequence."""
        return self.tabulate(self._scores(X))["prediction"]

    def is_novel(self, X: Any) -> np.ndarray:
        """Mark the sequences that resemble nothing in the training set."""
        return self._novel(*self._checked(X))

    def predict_table(self, X: Any, all_classes: bool = False) -> pd.DataFrame:
        """Return each sequence's `id` and `prediction`, and whether it is `novel`.

        A classifier adds the prediction's `probability`, the decision value `score` (for two
        classes, in favour of the second), and with `all_classes` each `probability_<class>`.
        """
        X, counts = self._checked(X)
        columns = list(self.tabulate(self._decide(X), all_classes).items())
        columns.insert(3, ("novel", self._novel(X, counts)))
        return pd.DataFrame({"id": X.ids, **dict(columns)})

    def explain(self, X: Any, count: int = 5) -> Iterator["Explanation"]:
        """Yield why each sequence got its score, with at most `count` supports and regions."""
        from seqsvm.pipelines.sequences.annotation import explain_lazily

        return explain_lazily(self, self._explainer(), X, count)

    def annotate(self, records: Any, count: int = 3) -> Iterator["SeqRecord"]:
        """Yield a copy of each record, ready for `SeqIO.write`, reading only a little ahead.

        Its `annotations` gain the columns of `predict_table`, and its `features` up to `count`
        regions that speak for the prediction.
        """
        from seqsvm.pipelines.sequences.annotation import annotate_lazily

        return annotate_lazily(self, self._explainer(), records, count)

    def top_kmers(self, count: int = 10) -> pd.DataFrame:
        """Return the `kmer`s that speak most for each `class`, with their `weight`s."""
        return self._explainer().top_kmers(count)

    def top_supports(self, count: int = 10) -> pd.DataFrame:
        """Return the `id`s of the training sequences with the most `weight` for each `class`."""
        return self._explainer().top_supports(count)

    def describe(self) -> dict[str, Any]:
        """Return the main facts of a fitted model."""
        return {
            "kernel": chosen_name(self.comparison_),
            "C": self.C_,
            "alphabet": self.alphabet_,
            "training sequences": self.n_samples_,
            "support sequences": len(self.machine_.support_),
            "notes": self.notes_,
        }

    def fold_runner(self, X: Any, y: np.ndarray, groups: np.ndarray | None) -> "SequenceRunner":
        """Return the runner through which `evaluate` groups homologues and finds best hits."""
        from seqsvm.pipelines.sequences.folds import SequenceRunner

        return SequenceRunner(self, X, y, groups)

    @property
    def kernel_(self) -> Kernel:
        """The fitted kernel."""
        assert self.machine_.kernel_ is not None
        return self.machine_.kernel_

    @property
    def C_(self) -> float:
        """The value of C in use."""
        return self.machine_.C

    @property
    def has_kmers(self) -> bool:
        """Whether the kernel is, or adds, one that has weights of k-mers."""
        return bool(self._explainer().kmer_terms)

    def _keep(self, trained: "Trained") -> None:
        self.machine_, self.comparison_ = trained.bound(), trained.comparison

    def _checked(self, X: Any) -> tuple[Sequences, np.ndarray]:
        """Return new sequences of the right kind, and the counts of their letters."""
        check_is_fitted(self, "limits_")
        X = X if isinstance(X, Sequences) else named_sequences(*collect(X))
        counts = letter_counts(residues_of(X, self.alphabet_))
        if self.limits_["of_one_kind"]:
            check_kind(X, self.alphabet_, counts)
        return X, counts

    def _scores(self, X: Any) -> np.ndarray:
        return self._decide(self._checked(X)[0])

    def _novel(self, X: Sequences, counts: np.ndarray) -> np.ndarray:
        return self._novelty.marks(residues_of(X, self.alphabet_), counts, self.limits_)

    @cached_property
    def _novelty(self) -> Novelty:
        support = Sequences.of(self.machine_.support_vectors_)
        known = Sequences([*dict.fromkeys(support.texts), *self.other_sequences_])
        quick = not any(type(part).__name__ in _ALIGNING for part in parts_of(self.kernel_))
        return Novelty(residues_of(known, self.alphabet_), quick=quick)

    def _explainer(self) -> "Explainer":
        from seqsvm.pipelines.sequences.explainer import Explainer

        check_is_fitted(self, "limits_")
        return Explainer(self.machine_, self.alphabet_)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_novelty"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def named_sequences(X: Any, ids: pd.Index | None) -> Sequences:
    """Return what `collect` gave as sequences that carry their ids."""
    sequences = Sequences.of(X)
    if ids is None or sequences is X or (isinstance(ids, pd.RangeIndex) and any(sequences.ids)):
        return sequences
    return Sequences(sequences.texts, [str(name) for name in ids])
