"""Validating a sequence model: homologues in one fold, a whole training in each, and best hits."""

from collections.abc import Callable, Sequence
from statistics import mode
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from seqsvm.core.config import current_settings
from seqsvm.core.parallel import in_turn, spread
from seqsvm.kernels.base import Kernel
from seqsvm.kernels.sequences import Sequences
from seqsvm.pipelines.sequences import wording
from seqsvm.pipelines.sequences.best_hit import HitFinder, Hits
from seqsvm.pipelines.sequences.choice import chosen_name
from seqsvm.pipelines.sequences.grouping import outer_groups
from seqsvm.pipelines.sequences.held_out import held_out
from seqsvm.pipelines.sequences.homology import duplicate_groups
from seqsvm.pipelines.sequences.model import named_sequences
from seqsvm.pipelines.sequences.residues import check_kind, letter_counts, residues_of
from seqsvm.pipelines.sequences.training import Trainer
from seqsvm.validation.inputs import collect
from seqsvm.validation.runner import Fold, FoldRunner, Outcome

if TYPE_CHECKING:
    from seqsvm.pipelines.sequences.model import SequenceModel

_OVERLAP = 0.4  # the similarity at which a test set is checked, if the model groups nothing
_MAPPED = 1000  # sequences


class SequenceRunner(FoldRunner):
    """Gives each fold the model that `fit` would, the "best hit" baseline, and these findings:

    `similarity`, `best_hit`, `homologous` (columns)
        The best-aligning training sequence, and for a test set whether any is a close homologue.
    `kernels` (table)
        Each kernel's mean `error` and `loss` in the inner folds, its estimated `seconds`, and the
        share of outer folds in which it was `chosen`.
    `map` (table)
        Two principal components of the most chosen kernel, for a sample of the training set.
    """

    def __init__(
        self, model: "SequenceModel", X: Any, y: np.ndarray, groups: np.ndarray | None
    ) -> None:
        super().__init__(model, named_sequences(*collect(X)), groups)
        self._y = model.make_machine().check_targets(y, len(self.X))
        self._trainer = trainer = Trainer(model, self.X, self._y, groups, many=True)
        self._names = np.array([name or str(row) for row, name in enumerate(self.X.ids)], object)
        self._hits = HitFinder(self.X, trainer.alphabet, model.homology or _OVERLAP)
        self._grouping = [trainer.grouping]
        self._grouped_at = model.homology if groups is None else None
        if self._grouped_at is not None:
            labels = self._y if trainer.classifies else None
            self.groups, loosened = outer_groups(self.X, trainer.alphabet, trainer.groups, labels)
            self._grouping += loosened

    def run_folds(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        self._hits.prepare_folds()
        outcomes = _one_at_a_time(lambda fold: self.run_fold(y, *fold), folds)
        comparisons = [outcome.details["comparison"] for outcome in outcomes]
        self._describe(outcomes, [*self._grouping, wording.choices(comparisons)], self.X)
        return outcomes

    def run_permuted(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        return _one_at_a_time(lambda fold: held_out(self._trainer, y, *fold), folds)

    def run_fold(self, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Outcome:
        outcome = held_out(self._trainer, y, train, test)
        hits = self._hits.of_fold(self._numbers(y[train], outcome), train, test)
        return self._with_hits(outcome, hits, train)

    def run_test(self, y: np.ndarray, X_test: Any) -> Outcome:
        X, rows, alphabet = Sequences.of(X_test), np.arange(len(y)), self._trainer.alphabet
        if self._trainer.is_of_one_kind:
            check_kind(X, alphabet, letter_counts(residues_of(X, alphabet)))
        outcome = held_out(self._trainer, y, rows, X)
        hits = self._hits.of_test_set(self._numbers(y, outcome), X)
        self._with_hits(outcome, hits, rows).columns["homologous"] = hits.homologous
        overlap = wording.overlap(hits.homologous, self._count_copies(X), self._hits.threshold)
        self._describe([outcome], [self._trainer.grouping, outcome.details["reason"], overlap], X)
        return outcome

    def tables(
        self, truths: Sequence[np.ndarray], outcomes: Sequence[Outcome]
    ) -> dict[str, pd.DataFrame]:
        comparisons = [outcome.details["comparison"] for outcome in outcomes]
        by_kernel = pd.concat(comparisons).groupby("kernel", sort=False, as_index=False)
        kernels = by_kernel[["error", "loss", "seconds", "chosen"]].mean()
        chosen = list(map(chosen_name, comparisons))
        favourite = outcomes[chosen.index(mode(chosen))].details
        return {"kernels": kernels, "map": self._map(favourite["kernel"], favourite["usable rows"])}

    def _describe(self, outcomes: list[Outcome], notes: list[str], held: Sequences) -> None:
        refused = any(outcome.details["refused"] for outcome in outcomes)
        self.notes = notes + [wording.OTHER_LENGTHS] * refused
        self.notes += [wording.SEEDED] * (not self._hits.is_exhaustive(held))
        comparisons = [outcome.details["comparison"] for outcome in outcomes]
        self.method = wording.method(
            comparisons, self.model.C, self._trainer.alphabet, self._grouped_at
        )

    def _numbers(self, y: np.ndarray, outcome: Outcome) -> np.ndarray:
        return y.astype(float) if outcome.classes is None else np.unique(y, return_inverse=True)[1]

    def _with_hits(self, outcome: Outcome, hits: Hits, train: np.ndarray) -> Outcome:
        baseline = outcome.baselines["best hit"] = hits.baseline
        if outcome.classes is not None:
            baseline.classes = outcome.classes
            baseline.predictions = outcome.classes[baseline.predictions]
        names = np.where(hits.similarities > 0, self._names[train[hits.targets]], "")
        outcome.columns = {"similarity": hits.similarities, "best_hit": names}
        return outcome

    def _count_copies(self, X: Sequences) -> int:
        numbers = duplicate_groups(Sequences([*self.X, *X]), self._trainer.alphabet)
        return int(np.isin(numbers[len(self.X) :], numbers[: len(self.X)]).sum())

    def _map(self, kernel: Kernel, rows: np.ndarray) -> pd.DataFrame:
        """Describe the data set by kernel PCA (Schoelkopf et al. 1998). No fold learns from it."""
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MAPPED])
        gram = self._trainer.grams.block(kernel, rows).astype(float)
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
        values, vectors = eigh(gram, subset_by_index=(len(rows) - 2, len(rows) - 1))
        signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])
        second, first = (vectors * signs * np.sqrt(np.maximum(values, 0))).T
        index = pd.Index(self._names[rows], name="id")
        return pd.DataFrame({"truth": self._y[rows], "pc1": first, "pc2": second}, index)


def _one_at_a_time(function: Callable[[Fold], Outcome], folds: Sequence[Fold]) -> list[Outcome]:
    """Give each fold all the threads and memory. An executor gets the first's matrices too."""
    here = folds[:1] if "executor" in current_settings() else []
    return [
        *map(function, here),
        *spread(function, folds[len(here) :], label="Validating", locally=in_turn),
    ]
