"""Ways to split samples into folds. None of them ever parts the members of a group."""

import re
import warnings
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import SeqsvmError
from seqsvm.validation.runner import Fold


def make_folds(
    cv: Any,
    y: Any,
    groups: Any = None,
    random_state: Any = 0,
    *,
    regression: bool = False,
    X: Any = None,
) -> list[Fold]:
    """Return the training and held-out rows of each fold.

    `cv` is a number of stratified folds, "5x10" for 5 folds repeated 10 times, "loo",
    "balanced-loo", a scikit-learn splitter, or a list of (train, test) pairs. There are never more
    folds than groups. A class that is one group is missing from the training rows of its own fold.
    `X` is only for splitters that look at the samples.
    """
    y = np.asarray(y)
    units = np.arange(len(y)) if groups is None else codes_of(groups)
    if not isinstance(cv, str | Integral):
        return [_checked(fold, units) for fold in _given_folds(cv, X, y, groups)]
    if len(y) < 2 or not units.any():
        unit = "sample" if groups is None else "group"
        raise SeqsvmError(f"Cross-validation needs two {unit}s, but there is only one {unit}.")
    if cv == "loo" or (cv == "balanced-loo" and regression):
        return _folds_of(units)
    labels = np.zeros(len(y), np.intp) if regression else codes_of(y)
    rng = np.random.default_rng(random_state)
    if cv == "balanced-loo":
        return _balanced_leave_one_out(labels, units, rng)
    n_folds, repeats = _parse_folds(cv)
    n_folds = min(n_folds, units.max() + 1)
    assignments = (_assign(labels, units, n_folds, rng) for _ in range(repeats))
    return [fold for assignment in assignments for fold in _folds_of(assignment)]


def describe_cv(cv: Any, n_folds: int, grouped: bool) -> str:
    """Name a scheme of validation in words."""
    if not isinstance(cv, str | Integral):
        return f"{n_folds} folds from {type(cv).__name__ if hasattr(cv, 'split') else 'a list'}"
    if cv in ("loo", "balanced-loo"):
        unit = "leave-one-group-out" if grouped else "leave-one-out"
        return unit if cv == "loo" else f"balanced {unit}"
    repeats = _parse_folds(cv)[1]
    scheme = f"{'grouped ' * grouped}{n_folds // repeats}-fold cross-validation"
    return f"{scheme}, repeated {repeats} times" if repeats > 1 else scheme


def codes_of(values: Any) -> np.ndarray:
    """Number the distinct `values` from 0, in sorted order."""
    values = np.asarray(values)
    mixed = values.dtype == object and len(set(map(type, values))) > 1  # these may not sort
    return np.unique(values.astype(str) if mixed else values, return_inverse=True)[1]


class BalancedLeaveOneOut(BaseCrossValidator):
    """Leave-one-out in which every fold trains on the same class counts.

    Holding a sample out makes its class rarer in training, which biases small studies towards the
    wrong answer. So each fold also drops a random training sample of every other class. With
    groups, one group is held out, and each class is cut to the least that any fold has of it.

    Parameters
    ----------
    random_state : int, default=0
        Seeds the choice of the samples that are dropped.
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """Yield the training and held-out rows of each fold."""
        if y is None:
            raise SeqsvmError("Balanced leave-one-out needs the labels y.")
        return iter(make_folds("balanced-loo", y, groups, self.random_state))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of samples, or of groups."""
        return len(np.unique(groups)) if groups is not None else len(X if y is None else y)


def _parse_folds(cv: Any) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)(?:x(\d+))?", str(cv))
    if not match:
        raise SeqsvmError(
            f"cv={cv!r} is no way to split. Give a number of folds, folds and repeats as in "
            "'5x10', 'loo', 'balanced-loo' or a scikit-learn splitter."
        )
    n_folds, repeats = int(match[1]), int(match[2] or 1)
    check_integer("The number of folds", n_folds, low=2)
    check_integer("The number of repeats", repeats)
    return n_folds, repeats


def _folds_of(assignment: np.ndarray) -> list[Fold]:
    masks = (assignment == fold for fold in range(assignment.max() + 1))
    return [((~held).nonzero()[0], held.nonzero()[0]) for held in masks]


def _class_counts(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    counts = np.zeros((units.max() + 1, labels.max() + 1), np.intp)
    np.add.at(counts, (units, labels), 1)
    return counts


def _assign(
    labels: np.ndarray, units: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each sample's fold, spreading every class as evenly as the groups allow."""
    if units.max() + 1 == len(units):
        dealt = np.lexsort((rng.random(len(labels)), labels))
        return np.argsort(dealt) % n_folds
    counts = _class_counts(labels, units)
    shares, sizes = counts / counts.sum(axis=0), counts.sum(axis=1)
    filled, fold_sizes = np.zeros((n_folds, counts.shape[1])), np.zeros(n_folds)
    fold_of = np.empty(len(counts), np.intp)
    for unit in np.lexsort((rng.random(len(sizes)), -sizes)):  # the largest are hardest to place
        fold = fold_of[unit] = np.lexsort((fold_sizes, filled @ shares[unit]))[0]
        filled[fold] += shares[unit]
        fold_sizes[fold] += sizes[unit]
    return fold_of[units]


def _balanced_leave_one_out(
    labels: np.ndarray, units: np.ndarray, rng: np.random.Generator
) -> list[Fold]:
    counts = _class_counts(labels, units)
    # A class that is one group is lost to its own fold anyway; the other folds keep it whole.
    absent = np.where(counts.max(axis=0) < counts.sum(axis=0), counts.max(axis=0), 0)
    members = [np.flatnonzero(labels == label) for label in range(len(absent))]
    folds = []
    for unit, surplus in enumerate(absent - counts):
        training = units != unit
        for label in np.flatnonzero(surplus > 0):
            candidates = members[label][training[members[label]]]
            training[rng.choice(candidates, surplus[label], replace=False)] = False
        folds.append((np.flatnonzero(training), np.flatnonzero(units == unit)))
    return folds


def _given_folds(cv: Any, X: Any, y: np.ndarray, groups: Any) -> list[Any]:
    if hasattr(cv, "split"):
        with warnings.catch_warnings():  # `_checked` honours the groups that a splitter ignores
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            return list(cv.split(np.zeros((len(y), 1)) if X is None else X, y, groups))
    folds = list(cv) if isinstance(cv, Iterable) else []
    if not folds:
        raise SeqsvmError(f"cv={cv!r} gives no folds. Give a whole number of folds or a splitter.")
    return folds


def _checked(fold: Any, units: np.ndarray) -> Fold:
    """Refuse a fold that tests on training samples, and drop the tested groups from training."""
    try:
        train, test = (np.arange(len(units))[np.asarray(rows)] for rows in fold)
    except (IndexError, TypeError, ValueError):
        raise SeqsvmError(
            f"Each fold of cv must be a pair (train, test) of rows among {len(units):,} samples."
        ) from None
    if np.bincount(test, minlength=len(units))[train].any():
        raise SeqsvmError("A fold of cv holds the same sample in its training and its test rows.")
    train = train[np.bincount(units[test], minlength=len(units))[units[train]] == 0]
    if not len(train):
        raise SeqsvmError(
            "A fold of cv leaves nothing to train on outside the groups that it tests. "
            "Give a number of folds, or a splitter that knows groups, such as GroupKFold."
        )
    return train, test
