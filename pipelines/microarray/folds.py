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
from seqsvm.pipelines.microarray.cohort import Cohort, as_table, read_cohort, read_training_set
from seqsvm.pipelines.microarray.linear import Design, flattened, winners
from seqsvm.pipelines.microarray.steps import learn_steps
from seqsvm.pipelines.microarray.tables import gene_symbols, selection_table
from seqsvm.pipelines.microarray.training import SELECTIONS, Training, check_parameters
from seqsvm.selection.curves import error_curve
from seqsvm.selection.scores import strongest
from seqsvm.validation.runner import Fold, FoldRunner, Outcome

if TYPE_CHECKING:
    from seqsvm.pipelines.microarray.classifier import ExpressionClassifier

_SMALL_COHORT = 100  # samples; above it, leave-one-out costs more than it tells
_LARGE_COHORT_CV = "10x3"
_CENTROID_PROBES = 50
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
        self.notes = steps.describe(usable)

    def run_folds(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        with self._within_memory():
            return super().run_folds(y, folds)

    def run_fold(self, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Outcome:
        training = Training(self.model, self._cohort, train, y, self.groups, self._gaps)
        return _full_outcome(training, training.prepare(self._cohort.take(test)))

    def run_permuted(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        with self._within_memory():
            return parallel.run(partial(self._plain_outcome, y), folds)

    def run_test(self, y: np.ndarray, X_test: Any) -> Outcome:
        fitted = clone(self.model).fit(self.X, y, self.groups)
        fitted.predict(X_test)  # refuses another scale or platform
        cohort = self._aligned(X_test, fitted.by_name_)
        gaps = self._gaps | cohort.gaps()
        training = Training(self.model, self._cohort, np.arange(len(y)), y, self.groups, gaps)
        return _full_outcome(training, training.prepare(cohort))

    def tables(
        self, truths: Sequence[np.ndarray], outcomes: Sequence[Outcome]
    ) -> dict[str, pd.DataFrame]:
        details, truth = [outcome.details for outcome in outcomes], np.concatenate(truths)
        curves = [
            error_curve(name, details[0]["stops"], truth, np.hstack([d[name] for d in details]))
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
        return _outcome(training, training.uncalibrated().scores(held_out))

    def _within_memory(self) -> AbstractContextManager[None]:
        """Run no more folds at once than the memory budget holds."""
        affordable = memory_budget() // (_TABLES_PER_FOLD * self._cohort.values.nbytes)
        return config(n_jobs=max(1, min(thread_count(), affordable)))


def _outcome(training: Training, scores: np.ndarray) -> Outcome:
    return Outcome(training.classes[winners(scores)], training.classes, flattened(scores))


def _full_outcome(training: Training, held_out: Design) -> Outcome:
    paths = {selection: training.path(selection) for selection in SELECTIONS}
    model, _, calibration = training.finish(paths[training.model.selection])
    outcome = _outcome(training, model.scores(held_out))
    outcome.probabilities = calibration.probabilities(outcome.scores)
    outcome.baselines["nearest centroid"] = _outcome(training, _centroid_scores(training, held_out))
    if training.coding:
        scores = training.covariates_only().scores(held_out)
        outcome.baselines["covariates only"] = _outcome(training, scores)
    outcome.details = {"model": model, "stops": training.stops}
    for selection, path in paths.items():
        favoured = np.array([winners(path[stop].scores(held_out)) for stop in training.stops])
        outcome.details[selection] = training.classes[favoured]
    return outcome


def _centroid_scores(training: Training, held_out: Design) -> np.ndarray:
    """Score classes by the nearness of their means, on the probes that the filter ranks first."""
    best = strongest(training.filter_scores(training.rows), _CENTROID_PROBES) & training.usable
    known, new = training.design.probes[:, best], held_out.probes[:, best]
    centroids = np.array([known[training.y == c].mean(axis=0) for c in np.unique(training.y)])
    nearness = -((new[:, None] - centroids) ** 2).mean(axis=2)
    return np.diff(nearness) if len(centroids) == 2 else nearness - nearness.mean(1, keepdims=True)
