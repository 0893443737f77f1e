"""The candidates of a search that share one Gram matrix, and their scores on a fold."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags, get_tags

from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels.base import Kernel, SharedGram
from seqsvm.kernels.precomputed import GivenGram
from seqsvm.machines.base import KernelMachine
from seqsvm.machines.folds import outcome_of_scores
from seqsvm.selection.path import fit_path
from seqsvm.solver.computed import fits_in_memory
from seqsvm.validation.runner import Fold, Outcome
from seqsvm.validation.splitters import make_folds

_FLOAT32_REACH = 1000  # C x K(x, x), up to which float32's rounding stays far below tol
FAILED = -np.inf  # the score of a candidate that could not be fitted; NaN is no score at all


class Scores(NamedTuple):
    """A row for each of the grid's candidates, a column for each fold, and why any `FAILED`."""

    values: np.ndarray
    failures: list[str]


class Refit(NamedTuple):
    """A candidate trained on a fold, its fitted kernel, and what it made of the held-out rows."""

    machine: KernelMachine
    kernel: Kernel | None
    outcome: Outcome


@dataclass
class Trials:
    """All that a task needs to try one setting of the kernel, so that it can go to a cluster.

    Each of `paths` lists the positions of those `machines` that differ only in C.
    """

    machines: Sequence[KernelMachine]
    paths: Sequence[Sequence[int]]
    gram: SharedGram
    y: np.ndarray
    weights: np.ndarray | None
    scorer: Callable[..., float] | None

    def lightened(self) -> "Trials":
        """Return these trials on a float32 copy of a precomputed matrix, where that is harmless.

        Reading the matrix is most of a search's time.
        """
        if not isinstance(self.gram, GivenGram):  # the machines have chosen its precision
            return self
        matrix = self.gram.matrix
        n, machines = len(matrix), [self.machines[i] for path in self.paths for i in path]
        if any(machine.gram_dtype(n) != np.float32 for machine in machines):
            return self
        cost = max(getattr(machine, "C", 1) for machine in machines)
        moderate = cost * np.abs(matrix.diagonal()).max() <= _FLOAT32_REACH * (1 + 1e-6)
        if not (moderate and fits_in_memory(n, np.float64, copies=2)):
            return self
        return replace(self, gram=GivenGram(matrix.astype(np.float32, copy=False)))

    def score(self, fold: Fold) -> Scores:
        """Score this setting's candidates on one fold."""
        train, test = fold
        gram = self.gram.fold(train)[1]
        found = Scores(np.full((len(self.machines), 1), np.nan), [])
        for path in self.paths:
            machines, waiting = [self.machines[index] for index in path], set(path)
            try:
                for place, fitted in fit_path(machines, gram, self.y, train, self.weights):
                    outcome = outcome_of_scores(fitted, fitted.score_rows(gram, test))
                    found.values[path[place]] = self._rate(fitted, outcome, train, test)
                    waiting.remove(path[place])
            except SeqsvmError as error:  # a C with no solution is followed only by larger ones
                found.values[list(waiting)] = FAILED
                found.failures.append(str(error))
        return found

    def can_leave_each_out(self, rows: np.ndarray) -> bool:
        """Return whether every fold of leave-one-out has the same matrix and the same classes."""
        counts = np.unique(self.y[rows], return_counts=True)[1]
        whole = counts.min() > 1 or not is_classifier(self.machines[0])
        return self.gram.fixed and whole and self.weights is None

    def leave_each_out(self, rows: np.ndarray) -> Scores:
        """Score the candidates on each of `rows` in turn, by the machines' own fast ways."""
        gram, y = self.gram.fold(rows)[1][np.ix_(rows, rows)], self.y[rows]
        folds = make_folds("loo", y)
        found = Scores(np.full((len(self.machines), len(rows)), np.nan), [])
        for index in (index for path in self.paths for index in path):
            machine = copy(self.machines[index]).set_params(kernel="precomputed")
            try:
                outcomes = machine.fold_runner(gram, y, None).run_folds(y, folds)
            except SeqsvmError as error:
                found.values[index] = FAILED
                found.failures.append(str(error))
            else:
                found.values[index] = [
                    self._rate(machine, outcome, rows[train], rows[test])
                    for outcome, (train, test) in zip(outcomes, folds, strict=True)
                ]
        return found

    def refit(self, job: tuple[int, Fold]) -> Refit:
        """Train the candidate at a position on a fold, from a cold start as `fit` would."""
        index, (train, test) = job
        kernel, gram = self.gram.fold(train)
        machine = copy(self.machines[index])
        machine.fit_rows(gram, self.y, train, sample_weight=self.weights)
        return Refit(machine, kernel, outcome_of_scores(machine, machine.score_rows(gram, test)))

    def _rate(
        self, machine: KernelMachine, outcome: Outcome, train: np.ndarray, test: np.ndarray
    ) -> float:
        """Return the scorer's value, or else accuracy or R squared, without slow checks."""
        y, weights = self.y[test], None if self.weights is None else self.weights[test]
        if weights is not None and not weights.any():
            return np.nan
        if self.scorer is not None:
            weighted = {} if weights is None else {"sample_weight": weights}
            return self.scorer(_Answered(machine, outcome), test, y, **weighted)
        mean = partial(np.average, weights=weights)
        if outcome.classes is not None:
            return mean(outcome.predictions == y)
        variance = mean((y - mean(y)) ** 2) if len(y) > 1 else self.y[train].var()
        return 1 - mean((y - outcome.predictions) ** 2) / variance if variance else np.nan


class _Answered:
    """A machine as a scorer sees it, which has already made its `outcome` of the test samples."""

    def __init__(self, machine: KernelMachine, outcome: Outcome) -> None:
        self._machine, self._outcome = machine, outcome
        if outcome.classes is not None:
            self.classes_ = outcome.classes

    def predict(self, X: Any) -> np.ndarray:
        return self._outcome.predictions

    def decision_function(self, X: Any) -> np.ndarray | None:
        return self._outcome.scores

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._machine)
