"""Validating an `ExpressionClassifier`: a whole training per fold, with curves and baselines."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from seqsvm.core import parallel
from seqsvm.core.config import config, memory_budget, thread_count
from seqsvm.core.errors import SeqsvmError, preview
from seqsvm.pipelines.microarray.cohort import Cohort, as_table, read_cohort, read_training_set
from seqsvm.pipelines.microarray.linear import Design, LinearModel, flattened, winners
from seqsvm.pipelines.microarray.steps import learn_steps
from seqsvm.pipelines.microarray.tables import gene_symbols, selection_table
from seqsvm.pipelines.microarray.training import (
    SELECTIONS,
    Training,
    check_parameters,
    curve_counts,
)
from seqsvm.pipelines.microarray.wording import describe_method
from seqsvm.selection.curves import error_curve
from seqsvm.validation.runner import Fold, FoldRunner, Outcome

if TYPE_CHECKING:
    from seqsvm.pipelines.microarray.classifier import ExpressionClassifier

_SMALL_COHORT = 100  # samples; above it, leave-one-out costs more than it tells
_LARGE_COHORT_CV = "10x3"
_HEAT_MAP_PROBES = 50
_TABLES_PER_FOLD = 3  # a fold's peak memory, in copies of the table


class ExpressionRunner(FoldRunner):
    """Gives each fold the very model that `fit` would, and these tables:

    `curve`
        Held-out errors against the number of probes, for `"rfe"` and for `"filter"`.
    `selection`
        The share of folds in which each probe was in the signature, and among its 20 heaviest.
    `expression`
        The standardised values of the 50 most stable probes, in each training sample.
    `classes`
        The class of each of those samples.
    """

    def __init__(
        self, model: "ExpressionClassifier", X: Any, y: np.ndarray, groups: np.ndarray | None
    ) -> None:
        super().__init__(model, X, groups)
        check_parameters(model)
        table = as_table(X)
        self._classes = pd.DataFrame({"truth": y}, table.index.to_flat_index().rename("id"))
        self._probes, self._cohort = read_training_set(table, model.covariates)
        self._gaps = self._cohort.gaps()
        self.default_cv = "balanced-loo" if len(table) <= _SMALL_COHORT else _LARGE_COHORT_CV
        # The whole table, preprocessed, is only ever described: no fold learns from it.
        self._overview = self._cohort.values.copy()
        steps, usable = learn_steps(model, self._overview, self._gaps)
        self._sizes = curve_counts(model.n_probes, int(usable.sum()))
        self.method = describe_method(model, steps, usable, self._gaps[usable].any())
        self.notes = steps.describe(usable)
        if groups is None and (copies := self._cohort.copies()) is not None:
            self.groups = copies
            names = preview(table.index[np.bincount(copies)[copies] > 1])
            self.notes = [*self.notes, f"Identical arrays were held out together: {names}."]

    def run_folds(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        with self._within_memory():
            return super().run_folds(y, folds)

    def run_fold(self, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Outcome:
        training = Training(self.model, self._cohort, train, y, self.groups, self._gaps)
        return self._full_outcome(training, training.prepare(self._cohort.take(test)))

    def run_permuted(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        with self._within_memory():
            return parallel.run(partial(self._plain_outcome, y), folds)

    def run_test(self, y: np.ndarray, X_test: Any) -> Outcome:
        fitted = clone(self.model).fit(self.X, y, self.groups)
        fitted.predict(X_test)  # refuses another scale or platform
        cohort = self._aligned(X_test, fitted.by_name_)
        if (known := cohort.fingerprints().isin(self._cohort.fingerprints())).any():
            raise SeqsvmError(
                f"The test samples {preview(as_table(X_test).index[known])} have the same values "
                "as training samples, so the test is not independent. Remove them from one side."
            )
        gaps = self._gaps | cohort.gaps()
        training = Training(self.model, self._cohort, np.arange(len(y)), y, self.groups, gaps)
        return self._full_outcome(training, training.prepare(cohort))

    def tables(
        self, truths: Sequence[np.ndarray], outcomes: Sequence[Outcome]
    ) -> dict[str, pd.DataFrame]:
        details, truth = [outcome.details for outcome in outcomes], np.concatenate(truths)
        curves = [
            error_curve(name, self._sizes, truth, np.hstack([d[name] for d in details]))
            for name in SELECTIONS
        ]
        genes = gene_symbols(self.model.genes, self._probes)
        selection = selection_table([fold["model"] for fold in details], genes)
        stable = pd.Index(selection["probe"][:_HEAT_MAP_PROBES])
        values = self._overview[:, self._probes.get_indexer(stable)]
        return {
            "curve": pd.concat(curves, ignore_index=True),
            "selection": selection,
            "expression": pd.DataFrame(values, self._classes.index, stable),
            "classes": self._classes,
        }

    def _aligned(self, X_test: Any, by_name: bool) -> Cohort:
        table = as_table(X_test)
        if not (by_name and isinstance(X_test, pd.DataFrame)):
            table = table.set_axis(as_table(self.X).columns, axis=1)
        return read_cohort(table, self._probes, list(self._cohort.covariates))

    def _plain_outcome(self, y: np.ndarray, fold: Fold) -> Outcome:
        training = Training(self.model, self._cohort, fold[0], y, self.groups, self._gaps)
        held_out = training.prepare(self._cohort.take(fold[1]))
        return _outcome(training, training.uncalibrated(), held_out)

    def _full_outcome(self, training: Training, held_out: Design) -> Outcome:
        paths = {selection: training.path(selection) for selection in SELECTIONS}
        model, _, calibration = training.finish(paths[self.model.selection])
        outcome = _outcome(training, model, held_out)
        outcome.probabilities = calibration.probabilities(flattened(model.scores(held_out)))
        baselines = {"nearest centroid": training.nearest_centroid()}
        if training.coding:
            baselines["covariates only"] = training.covariates_only()
        outcome.baselines = {name: _outcome(training, b, held_out) for name, b in baselines.items()}
        outcome.details = {"model": model}
        everything = training.stops[0]  # the filters may leave each fold another number of probes
        sizes = [everything, *(min(size, everything) for size in self._sizes[1:])]
        for selection, path in paths.items():
            favoured = np.array([winners(path[size].scores(held_out)) for size in sizes])
            outcome.details[selection] = training.classes[favoured]
        return outcome

    def _within_memory(self) -> AbstractContextManager[None]:
        """Run no more folds at once than the memory budget holds."""
        affordable = memory_budget() // (_TABLES_PER_FOLD * self._cohort.values.nbytes)
        return config(n_jobs=max(1, min(thread_count(), affordable)))


def _outcome(training: Training, model: LinearModel, held_out: Design) -> Outcome:
    scores = model.scores(held_out)
    return Outcome(training.classes[winners(scores)], training.classes, flattened(scores))
