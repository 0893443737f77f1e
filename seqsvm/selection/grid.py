"""The candidates of a search, grouped by the Gram matrix that they share, and the best of them."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import LeaveOneOut, ParameterGrid

from seqsvm.core.config import config
from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import run, spread
from seqsvm.kernels.base import Samples, SharedGram
from seqsvm.kernels.precomputed import samples_of, shared_gram
from seqsvm.machines.base import KernelMachine
from seqsvm.selection.trials import FAILED, Refit, Scores, Trials
from seqsvm.solver.computed import fits_in_memory, threads_for_folds
from seqsvm.validation.runner import Fold
from seqsvm.validation.splitters import make_folds

logger = logging.getLogger("seqsvm")

_KERNEL_PARAMETERS = ("kernel", "degree", "gamma", "coef0")
_NO_SCORE = (
    "No fold of the search could be scored: each has one class to train on, or too few held-out "
    "samples for this score. Use fewer folds or another scoring."
)


class Choice(NamedTuple):
    """The best candidate for one training set, and the `scores` of all on each inner fold."""

    candidate: int
    scores: np.ndarray
    refit: Refit
    samples: Samples


@dataclass
class _Contest:
    """The search within one training set, as far as it has come."""

    fold: Fold
    inner: list[Fold]
    scores: np.ndarray
    best: Choice | None = None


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
        if not self.candidates:
            raise SeqsvmError('param_grid is empty. Give values to try, as in {"C": [1, 10]}.')
        self._machines = [
            clone(estimator).set_params(**clone(one, safe=False)) for one in self.candidates
        ]
        self._settings = self._alike(range(len(self.candidates)), _shapes_kernel)
        self._scorer = None if scoring is None else check_scoring(estimator, scoring)
        self._cv = list(cv) if isinstance(cv, Iterator) else cv
        self._groups, self._random_state = groups, random_state
        self._kernels = [self._machines[setting[0]].make_kernel() for setting in self._settings]
        X = list(X) if isinstance(X, Iterator) else X
        self._samples = [samples_of(kernel, X) for kernel in self._kernels]
        self.n_samples = self._samples[0].shape[0]
        self._kept: dict[int, SharedGram] = {}

    def choose(
        self, y: np.ndarray, folds: Sequence[Fold], weights: np.ndarray | None = None
    ) -> list[Choice]:
        """Search within each fold's training rows, holding one kernel setting at a time."""
        contests = [self._contest(y, fold) for fold in folds]
        failures: list[str] = []
        for number, setting in enumerate(self._settings):
            paths = self._alike(setting, lambda name: name != "C")
            trials = Trials(self._machines, paths, self._share(number), y, weights, self._scorer)
            label = f"Searching kernel {number + 1} of {len(self._settings)}"
            with config(n_jobs=threads_for_folds(trials.gram, self.n_samples, self._dtype(number))):
                scored = self._score(trials, contests, label)
                for contest, found in zip(contests, scored, strict=True):
                    contest.scores[setting] = found.values[setting]
                    failures += found.failures
                self._refit_leaders(trials, number, contests)
            del trials  # and its matrix, before the next is computed
        choices = [contest.best for contest in contests if contest.best]
        if len(choices) < len(contests):
            raise SeqsvmError(failures[0] if failures else _NO_SCORE)
        if failures:
            logger.warning(f"The search passed over candidates that have no fit. {failures[0]}")
        return choices

    def _contest(self, y: np.ndarray, fold: Fold) -> _Contest:
        rows = fold[0]
        groups = None if self._groups is None else self._groups[rows]
        regression = not is_classifier(self._machines[0])
        folds = make_folds(self._cv, y[rows], groups, self._random_state, regression=regression)
        inner = [(rows[train], rows[test]) for train, test in folds]
        return _Contest(fold, inner, np.full((len(self.candidates), len(inner)), np.nan))

    def _score(self, trials: Trials, contests: Sequence[_Contest], label: str) -> list[Scores]:
        training_sets = [contest.fold[0] for contest in contests]
        one_out = self._groups is None and (isinstance(self._cv, LeaveOneOut) or self._cv == "loo")
        if one_out and all(map(trials.can_leave_each_out, training_sets)):
            return spread(trials.leave_each_out, training_sets, label=label)
        folds = [fold for contest in contests for fold in contest.inner]
        by_fold = iter(spread(trials.lightened().score, folds, label=label))
        return [_joined(list(islice(by_fold, len(contest.inner)))) for contest in contests]

    def _refit_leaders(self, trials: Trials, number: int, contests: Sequence[_Contest]) -> None:
        """Train each candidate that now leads a contest, while its matrix is at hand."""
        leaders = [(_leader(contest.scores), contest) for contest in contests]
        new = [(index, contest) for index, contest in leaders if index in self._settings[number]]
        jobs = [(index, contest.fold) for index, contest in new]
        refits = (spread if len(jobs) > 1 else run)(trials.refit, jobs)
        for (index, contest), refit in zip(new, refits, strict=True):
            contest.best = Choice(index, contest.scores, refit, self._samples[number])

    def _alike(self, indices: Iterable[int], matters: Callable[[str], bool]) -> list[list[int]]:
        """Group candidates that agree on the parameters that matter. A grid reuses its values."""
        groups = defaultdict(list)
        for index in indices:
            items = self.candidates[index].items()
            groups[tuple((name, id(value)) for name, value in items if matters(name))].append(index)
        return list(groups.values())

    def _share(self, number: int) -> SharedGram:
        """Return a setting's matrix, which is kept for permutations if memory holds them all."""
        kernel, samples, n = self._kernels[number], self._samples[number], self.n_samples
        dtype = self._dtype(number)
        if kernel is not None and not fits_in_memory(n, dtype):
            raise SeqsvmError(
                f"A search on {n:,} samples needs {n * n * dtype.itemsize / 1e6:,.0f} MB, which is "
                "over the memory budget. Raise it, search on a subset, or use GridSearchCV."
            )
        shared = self._kept.get(number) or shared_gram(kernel, samples, dtype)
        if fits_in_memory(n, dtype, copies=4 * len(self._settings)):
            self._kept[number] = shared
        return shared

    def _dtype(self, number: int) -> np.dtype:
        machines = (self._machines[index] for index in self._settings[number])
        return np.result_type(*(machine.gram_dtype(self.n_samples) for machine in machines))


def mean_scores(scores: np.ndarray) -> np.ndarray:
    """Return each candidate's mean over the folds that scored it, or else `FAILED`."""
    counts = np.count_nonzero(~np.isnan(scores), axis=1)
    return np.where(counts, np.nansum(scores, axis=1) / np.maximum(counts, 1), FAILED)


def _leader(scores: np.ndarray) -> int:
    """Return the first of the best candidates, or -1 if none has a score."""
    means = mean_scores(scores)
    return int(means.argmax()) if means.max() > FAILED else -1


def _joined(parts: Sequence[Scores]) -> Scores:
    failures = [failure for part in parts for failure in part.failures]
    return Scores(np.hstack([part.values for part in parts]), failures)


def _shapes_kernel(name: str) -> bool:
    return name.partition("__")[0] in _KERNEL_PARAMETERS
