"""The folds within a training set, on which kernels and values of C are tried."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import is_classifier

from seqsvm.machines.base import KernelMachine
from seqsvm.pipelines.sequences import choice
from seqsvm.pipelines.sequences.candidates import Candidate
from seqsvm.pipelines.sequences.grams import Matrix
from seqsvm.selection.path import out_of_fold_scores
from seqsvm.validation.splitters import codes_of, make_folds


class InnerFolds:
    """The first `count` folds of samples with these `targets`. One group alone has none."""

    def __init__(
        self,
        machine: KernelMachine,
        targets: np.ndarray,
        groups: np.ndarray,
        seed: int | None,
        count: int = choice.INNER_FOLDS,
    ) -> None:
        regression = not is_classifier(machine)
        self._machine, self._targets = machine, targets
        self._truth = targets if regression else codes_of(targets)
        self._unweighted = not regression and machine.get_params()["class_weight"] is None
        splitting = choice.INNER_FOLDS, targets, groups, seed
        self._folds = (
            make_folds(*splitting, regression=regression)[:count] if np.ptp(groups) else []
        )

    def tune(
        self,
        candidate: Candidate,
        matrix: Matrix,
        C: float | None,
        rivals: Sequence[choice.Trial] = (),
    ) -> choice.Trial:
        """Return a kernel's trial with `C`, or else with the best C.

        A kernel that starts far behind its `rivals` is given up after one.
        """
        Cs = choice.c_values(matrix.variance()) if C is None else [C]
        trials = self._try(candidate, matrix, Cs[:1] if rivals else Cs)
        if rivals and Cs[1:] and not choice.is_hopeless(trials[0], rivals):
            trials += self._try(candidate, matrix, Cs[1:])
        return choice.best_of(trials)

    def _try(self, candidate: Candidate, matrix: Matrix, Cs: list[float]) -> list[choice.Trial]:
        folds = [(matrix.places[train], matrix.places[test]) for train, test in self._folds]
        y = matrix.by_row(self._targets)
        scores = out_of_fold_scores(self._machine, matrix.gram, y, folds, Cs)[:, matrix.places]
        return [self._judge(candidate, *pair) for pair in zip(Cs, scores, strict=True)]

    def _judge(self, candidate: Candidate, C: float, scores: np.ndarray) -> choice.Trial:
        trial = choice.judge(candidate, C, scores, self._truth)
        movable = self._unweighted and scores.ndim == 1
        return choice.recentred(trial, scores, self._truth) if movable else trial
