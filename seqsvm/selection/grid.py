"""The candidates of a search, grouped by the Gram matrix that they share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Tags, get_tags

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import run
from seqsvm.core.progress import track
from seqsvm.kernels.base import Kernel, Samples, SharedGram
from seqsvm.kernels.foreign import as_matrix, check_gram
from seqsvm.machines.base import KernelMachine
from seqsvm.selection.path import fit_path
from seqsvm.solver.computed import fits_in_memory
from seqsvm.validation.runner import Fold, Outcome, outcome_of
from seqsvm.validation.splitters import make_folds

_KERNEL_PARAMETERS = ("kernel", "degree", "gamma", "coef0")


@dataclass
class Choice:
    """The best candidate for one training set, and the `scores` of all on each inner fold."""

    index: int
    scores: np.ndarray
    machine: KernelMachine
    kernel: Kernel | None
    samples: Samples
    outcome: Outcome


class Grid:
    """All candidates on one data set."""

    def __init__(
        self,
        estimator: KernelMachine,
        param_grid: Any,
        X: Any,
        scoring: Any,
        cv: Any,
        groups: np.ndarray | None,
        random_state: int | None,
    ) -> None:
        if not isinstance(estimator, KernelMachine):
            raise SeqsvmError(
                f"KernelSearch tunes seqsvm's kernel machines, not {type(estimator).__name__}. "
                "Put it last in a Pipeline, or use GridSearchCV."
            )
        self.candidates = list(ParameterGrid(param_grid))
        self._machines = [
            clone(estimator).set_params(**clone(one, safe=False)) for one in self.candidates
        ]
        self._settings = self._alike(range(len(self.candidates)), _shapes_kernel)
        self._scorer = None if scoring is None else check_scoring(estimator, scoring)
        self._cv = list(cv) if isinstance(cv, Iterator) else cv
        self._groups, self._random_state = groups, random_state
        self._kernels = [self._machines[setting[0]].make_kernel() for setting in self._settings]
        X = list(X) if isinstance(X, Iterator) else X
        self._samples = [as_matrix(X) if one is None else one.prepare(X) for one in self._kernels]
        self.n_samples = self._samples[0].shape[0]
        self._kept: dict[int, SharedGram] = {}

    def choose(
        self, y: np.ndarray, folds: Sequence[Fold], weights: np.ndarray | None = None
    ) -> list[Choice]:
        """Search within each fold's training rows, one kernel setting at a time."""
        jobs = [(fold, self._inner_folds(y, fold[0])) for fold in folds]
        best: list[Choice] = []
        with track("Searching", len(self._settings)) as advance:
            for number in range(len(self._settings)):
                found = run(partial(self._search, number, self._share(number), y, weights), jobs)
                best = list(map(_better, best, found)) if best else found
                advance(1)
        return best

    def _alike(self, indices: Iterable[int], matters: Callable[[str], bool]) -> list[list[int]]:
        """Group candidates that agree on the parameters that matter. A grid reuses its values."""
        groups = defaultdict(list)
        for index in indices:
            items = self.candidates[index].items()
            groups[tuple((name, id(value)) for name, value in items if matters(name))].append(index)
        return list(groups.values())

    def _inner_folds(self, y: np.ndarray, rows: np.ndarray) -> list[Fold]:
        groups = None if self._groups is None else self._groups[rows]
        regression = not is_classifier(self._machines[0])
        folds = make_folds(self._cv, y[rows], groups, self._random_state, regression=regression)
        return [(rows[train], rows[test]) for train, test in folds]

    def _share(self, number: int) -> SharedGram | None:
        """Return a setting's matrix, which is kept for permutations if memory holds them all."""
        kernel, samples, n = self._kernels[number], self._samples[number], self.n_samples
        if kernel is None:
            return check_gram(samples)
        dtype = np.result_type(*(self._machines[i].gram_dtype(n) for i in self._settings[number]))
        if not fits_in_memory(n, dtype):
            raise SeqsvmError(
                f"A search on {n:,} samples needs {n * n * dtype.itemsize / 1e6:,.0f} MB, which is "
                "over the memory budget. Raise it, search on a subset, or use GridSearchCV."
            )
        shared = self._kept.get(number) or kernel.share(samples, dtype)
        if fits_in_memory(n, dtype, copies=4 * len(self._settings)):
            self._kept[number] = shared
        return shared

    def _search(
        self,
        number: int,
        shared: SharedGram | None,
        y: np.ndarray,
        weights: np.ndarray | None,
        job: tuple[Fold, list[Fold]],
    ) -> Choice:
        (train, test), inner = job
        scores = np.array(run(partial(self._score, number, shared, y, weights), inner)).T
        index = _best_of(scores)
        kernel, gram = self._matrix(number, shared, train)
        machine = copy(self._machines[index]).fit_rows(gram, y, train, sample_weight=weights)
        outcome = outcome_of(_OnRows(machine, gram), test)
        return Choice(index, scores, machine, kernel, self._samples[number], outcome)

    def _score(
        self,
        number: int,
        shared: SharedGram | None,
        y: np.ndarray,
        weights: np.ndarray | None,
        fold: Fold,
    ) -> np.ndarray:
        """Return one fold's score of each candidate, with NaN for those of other settings."""
        (train, test), scores = fold, np.full(len(self.candidates), np.nan)
        gram = self._matrix(number, shared, train)[1]
        scorer = self._scorer or _plain_score
        for path in self._alike(self._settings[number], lambda name: name != "C"):
            machines = [self._machines[index] for index in path]
            for place, fitted in fit_path(machines, gram, y, train, weights):
                held = {} if weights is None else {"sample_weight": weights[test]}
                scores[path[place]] = scorer(_OnRows(fitted, gram), test, y[test], **held)
        return scores

    def _matrix(
        self, number: int, shared: SharedGram | None, train: np.ndarray
    ) -> tuple[Kernel | None, np.ndarray]:
        return (None, self._samples[number]) if shared is None else shared.fold(train)


class _OnRows:
    """A machine as a scorer sees it, whose samples are rows of the Gram matrix."""

    def __init__(self, machine: KernelMachine, gram: np.ndarray) -> None:
        self._machine = machine
        self._gram = gram
        if is_classifier(machine):
            self.classes_ = machine.classes_

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self._machine.predict_rows(self._gram, rows)

    def decision_function(self, rows: np.ndarray) -> np.ndarray:
        return self._machine.decision_rows(self._gram, rows)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._machine)


def _plain_score(
    model: _OnRows, rows: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None
) -> float:
    """Return accuracy or R squared, without the checks that outlast a small fit."""
    if sample_weight is not None and not sample_weight.any():
        return np.nan
    mean = partial(np.average, weights=sample_weight)
    if hasattr(model, "classes_"):
        return mean(model.predict(rows) == y)
    variance = mean((y - mean(y)) ** 2)
    return 1 - mean((y - model.predict(rows)) ** 2) / variance if variance else np.nan


def _shapes_kernel(name: str) -> bool:
    return name.partition("__")[0] in _KERNEL_PARAMETERS


def _best_of(scores: np.ndarray) -> int:
    scored = np.flatnonzero(~np.isnan(scores).all(axis=1))
    if not len(scored):
        raise SeqsvmError(
            "No fold of the search could be scored: each has one class to train on, or too few "
            "held-out samples for this score. Use fewer folds or another scoring."
        )
    return int(scored[np.nanmean(scores[scored], axis=1).argmax()])


def _better(first: Choice, second: Choice) -> Choice:
    """Return the better of two settings' choices, with the scores of both."""
    first.scores = second.scores = np.fmax(first.scores, second.scores)
    return first if _best_of(first.scores) == first.index else second
