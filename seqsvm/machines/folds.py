"""Validation of a kernel machine on one Gram matrix, with the answers that refitting gives."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack
from sklearn.base import clone

from seqsvm.core.config import config
from seqsvm.core.parallel import in_turn, spread
from seqsvm.kernels.base import SharedGram
from seqsvm.kernels.precomputed import samples_of, shared_gram
from seqsvm.machines.base import KernelMachine
from seqsvm.machines.quadratic import QuadraticMachine
from seqsvm.solver.computed import fits_in_memory, threads_for_folds, worth_storing
from seqsvm.solver.rows import StoredRows
from seqsvm.validation.runner import Fold, FoldRunner, Outcome, outcome_of

_SAMPLES_PER_FOLD = 400  # up to which a whole matrix costs less than the rows that the folds need
_WARM_SHARE = 0.9  # of the samples, from which a fold gains by starting at the machine of them all
_LEAST_SPREAD = 50  # x tol: the standard deviation of scores that drowns the trace of a start
_DOUBT = 5  # x tol: how far apart the scores of two converged machines may lie


class MachineRunner(FoldRunner):
    """Runs the folds of a `KernelMachine` on a shared Gram matrix, if memory allows one.

    Folds that leave out few samples start from the machine trained on all, where the optimum is
    unique. A prediction so close that the start could decide it is made again from a cold start.
    """

    def __init__(self, model: KernelMachine, X: Any, groups: np.ndarray | None) -> None:
        super().__init__(clone(model), X, groups)
        self.model.check_parameters()
        self._kernel = model.make_kernel()
        self._samples = samples_of(self._kernel, X)
        self._n = self._samples.shape[0]
        self._rows = np.arange(self._n)
        self._dtype = model.gram_dtype(self._n)
        self._iterative = isinstance(model, QuadraticMachine)

    def run_folds(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        y = self.model.check_targets(y, self._n)
        if not self._shares(len(folds)):
            return self._refit_each(y, folds)
        with config(n_jobs=threads_for_folds(self._shared, self._n, self._dtype)):
            return self._run_shared(y, folds)

    def run_fold(self, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Outcome:
        return outcome_of_scores(*self._fit_and_score(y, train, test, None))

    def _run_shared(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        nearly_all = all(len(train) >= _WARM_SHARE * self._n for train, _ in folds)
        full = self._starting_machine(y) if nearly_all and len(folds) >= 5 else None
        if full is None:
            return spread(lambda fold: self.run_fold(y, *fold), folds, label="Validating")
        held_out = None
        if self._shared.fixed and all(map(self._leaves_one_out, folds)):
            held_out = self._held_out_scores(full, y)

        def outcome(fold: Fold) -> Outcome:
            train, test = fold
            if held_out is None or np.isnan(held_out[test[0], 0]):
                machine, scores = self._fit_and_score(y, train, test, full)
            else:
                machine, scores = full, held_out[test]
            if self._iterative and machine.is_close_call(scores, _DOUBT * self.model.tol):
                machine, scores = self._fit_and_score(y, train, test, None)
            return outcome_of_scores(machine, scores)

        if held_out is not None:  # little but Python is left, which threads would slow down
            return list(map(outcome, folds))
        return spread(outcome, folds, label="Validating")

    @cached_property
    def _shared(self) -> SharedGram:
        return shared_gram(self._kernel, self._samples, self._dtype)

    @cached_property
    def _path_independent(self) -> bool:
        """Whether the solver reaches the same machine from any start."""
        if self.model.max_iter >= 0:
            return False
        if self._kernel is not None and self._kernel.semidefinite:
            return True
        small = fits_in_memory(self._n, np.float64, copies=2)
        return self._shared.fixed and small and _is_semidefinite(self._matrix(self._rows))

    def _starting_machine(self, y: np.ndarray) -> KernelMachine | None:
        """Return the machine of all samples, unless a fold that starts there would remember it.

        It has seen the held-out labels, of which a trace of about `tol` stays in the scores.
        """
        if self._iterative and not self._path_independent:
            return None
        matrix = self._matrix(self._rows)
        full = copy(self.model).fit_rows(matrix, y, self._rows)
        spreads = full.score_rows(matrix, self._rows).std(axis=0)
        return None if self._iterative and spreads.min() < _LEAST_SPREAD * self.model.tol else full

    def _shares(self, n_folds: int) -> bool:
        if self._kernel is None:
            return True
        many_folds = self._n <= _SAMPLES_PER_FOLD * n_folds
        useful = many_folds or worth_storing(self._kernel, self._samples, self._dtype)
        return useful and fits_in_memory(self._n, self._dtype, copies=2)

    def _matrix(self, train: np.ndarray) -> np.ndarray:
        return self._shared.fold(train)[1]

    def _refit_each(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        """Run one fold at a time, each with all the threads and the whole memory budget."""

        def refit(fold: Fold) -> Outcome:
            train, test = fold
            machine = copy(self.model).fit(self._samples[train], y[train])
            return outcome_of(machine, self._samples[test])

        return spread(refit, folds, label="Validating", locally=in_turn)

    def _fit_and_score(
        self, y: np.ndarray, train: np.ndarray, test: np.ndarray, start: KernelMachine | None
    ) -> tuple[KernelMachine, np.ndarray]:
        matrix = self._matrix(train)
        machine = copy(self.model).fit_rows(matrix, y, train, start=start)
        return machine, machine.score_rows(matrix, test)

    def _leaves_one_out(self, fold: Fold) -> bool:
        train, test = fold
        if len(test) != 1 or len(train) != self._n - 1:
            return False
        return bool((train == self._rows[:-1] + (self._rows[:-1] >= test[0])).all())

    def _held_out_scores(self, full: KernelMachine, y: np.ndarray) -> np.ndarray | None:
        """Return each machine's score of each sample left out, with NaN rows where unknown."""
        if getattr(full, "class_weight", None) == "balanced":  # the weights differ in each fold
            return None
        matrix = self._matrix(self._rows)
        scores = full.score_rows(matrix, self._rows)
        tasks = full.make_tasks(y, np.ones(self._n))
        found = full.leave_each_out(StoredRows(matrix), tasks)
        if found is None:
            return None
        for column, task, left_out in zip(scores.T, tasks, found, strict=True):
            column[task.places] = left_out
        scores[np.isnan(scores).any(axis=1)] = np.nan
        if hasattr(full, "classes_"):  # a class of one sample is missing from that sample's fold
            _, firsts, counts = np.unique(y, return_index=True, return_counts=True)
            scores[firsts[counts == 1]] = np.nan
        return scores


def outcome_of_scores(machine: KernelMachine, scores: np.ndarray) -> Outcome:
    """Return what `machine` makes of held-out samples, from a column for each of its machines."""
    decisions = machine.decide_scores(scores) if hasattr(machine, "decision_function") else None
    return Outcome(machine.predict_scores(scores), getattr(machine, "classes_", None), decisions)


def _is_semidefinite(matrix: np.ndarray) -> bool:
    """Return whether no eigenvalue is more negative than rounding to float32 explains."""
    shifted = np.array(matrix, np.float64, order="C")
    shifted.flat[:: len(matrix) + 1] += 1e-7 * len(matrix) ** 0.5 * np.abs(matrix.diagonal()).max()
    return not lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)[1]
