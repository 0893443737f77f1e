"""Checks of labels, targets and weights. Plain arrays skip scikit-learn's, which are slow."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from seqsvm.core.errors import SeqsvmError


def check_labels(y: Any) -> np.ndarray:
    """Return class labels of any one type as a vector."""
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU":
        return y
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind in "OU":
        # NumPy would turn a NaN in a list of strings into the class "nan".
        given = np.asarray(y, object).ravel()
        if kinds := set(map(type, given)) - {str, np.str_}:
            return _from_objects(given, kinds)
    elif labels.dtype.kind not in "biu":
        check_classification_targets(check_array(labels, ensure_2d=False, input_name="y"))
    return labels


def _from_objects(labels: np.ndarray, kinds: set[type]) -> np.ndarray:
    for place, label in enumerate(labels):
        if label is None or (str(label) in ("nan", "<NA>") and not isinstance(label, str)):
            raise SeqsvmError(f"y[{place}] is {label!r}. Leave out samples without a label.")
    if any(isinstance(label, str) for label in labels):
        names = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise SeqsvmError(f"y mixes strings with {names}. Give labels of one type.")
    typed = np.array(labels.tolist())
    return typed if typed.dtype == object else check_labels(typed)


def check_numbers(y: Any) -> np.ndarray:
    """Return regression targets as a finite float64 vector."""
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype == np.float64 and np.isfinite(y).all():
        return y
    return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=float, input_name="y")


def check_weights(sample_weight: Any, n: int) -> np.ndarray:
    """Return a weight for each of `n` samples."""
    if sample_weight is None:
        return np.ones(n)
    weights = np.asarray(sample_weight, float)
    if weights.shape not in ((), (n,)):
        raise SeqsvmError(f"sample_weight has shape {weights.shape}, but there are {n:,} samples.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise SeqsvmError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise SeqsvmError("Every sample weight is zero. At least one must be positive.")
    return np.full(n, weights)
