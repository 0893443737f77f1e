"""Machines that share a Gram matrix, fitted one after another from warm starts."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial

import numpy as np
from sklearn.base import clone, is_classifier

from seqsvm.core.parallel import spread
from seqsvm.kernels.base import SharedGram
from seqsvm.machines.base import KernelMachine
from seqsvm.validation.runner import Fold


def fit_path(
    machines: Sequence[KernelMachine],
    gram: np.ndarray,
    y: np.ndarray,
    train: np.ndarray,
    sample_weight: np.ndarray | None = None,
) -> Iterator[tuple[int, KernelMachine]]:
    """Yield the position and a fitted copy of each of `machines`, which differ only in C.

    They go from the smallest C up, each starting from the last (DeCoste and Wagstaff 2000). A
    classifier whose training rows are all of one class yields nothing.
    """
    if is_classifier(machines[0]) and (y[train] == y[train[0]]).all():
        return
    last = None
    for place in np.argsort([getattr(machine, "C", 0) for machine in machines]).tolist():
        last = copy(machines[place]).fit_rows(
            gram, y, train, sample_weight=sample_weight, start=last
        )
        yield place, last


def out_of_fold_scores(
    machine: KernelMachine,
    gram: np.ndarray | SharedGram,
    y: np.ndarray,
    folds: Sequence[Fold],
    Cs: Sequence[float],
    sample_weight: np.ndarray | None = None,
) -> np.ndarray:
    """Return each sample's decision values, for each C, from the fold that held it out.

    The shape is (Cs, samples), and (Cs, samples, classes) for more than two classes, where a class
    that the fold lacked scores -inf. A sample that no machine could score has NaN.
    """
    classes = np.unique(y) if is_classifier(machine) else np.empty(0)
    machines = [clone(machine).set_params(C=C) for C in Cs]
    task = partial(_fold_scores, machines, gram, y, classes, sample_weight)
    scores = np.full((len(Cs), len(y), *classes.shape * (len(classes) > 2)), np.nan)
    for (_, test), by_place in zip(folds, spread(task, folds, label="Choosing C"), strict=True):
        for place, values in by_place.items():
            scores[place, test] = values
    return scores


def _fold_scores(
    machines: Sequence[KernelMachine],
    gram: np.ndarray | SharedGram,
    y: np.ndarray,
    classes: np.ndarray,
    sample_weight: np.ndarray | None,
    fold: Fold,
) -> dict[int, np.ndarray]:
    train, test = fold
    matrix = gram.fold(train)[1] if isinstance(gram, SharedGram) else gram
    return {
        place: _among(classes, fitted, fitted.decision_rows(matrix, test))
        for place, fitted in fit_path(machines, matrix, y, train, sample_weight)
    }


def _among(classes: np.ndarray, fitted: KernelMachine, scores: np.ndarray) -> np.ndarray:
    if len(classes) <= 2:
        return scores
    table = np.full((len(scores), len(classes)), -np.inf)
    known = classes.searchsorted(fitted.classes_)
    table[:, known] = np.outer(scores, [-1, 1]) if scores.ndim == 1 else scores
    return table
