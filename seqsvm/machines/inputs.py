"""Checks of labels, targets, weights and features. Plain input skips scikit-learn's slow ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from seqsvm.core.errors import SeqsvmError


def check_labels(y: Any) -> np.ndarray:
    """Return class labels of any one type as a vector."""
    labels = _as_vector(y)
    if labels is y and labels.dtype.kind == "U":
        return labels
    if labels.dtype.kind in "OU":
        # NumPy would turn a NaN in a list of strings into the class "nan".
        given = np.asarray(y, object).ravel()
        if kinds := set(map(type, given)) - {str, np.str_}:
            return _from_objects(given, kinds)
    elif labels.dtype.kind not in "biu" and not _are_whole(labels):
        with _as_our_error():
            check_classification_targets(check_array(labels, ensure_2d=False, input_name="y"))
    return labels


def _as_vector(y: Any) -> np.ndarray:
    with _as_our_error():
        values = np.asarray(y)
        return (
            values if values.ndim == 1 and values.dtype.kind != "c" else column_or_1d(y, warn=True)
        )


def _are_whole(labels: np.ndarray) -> bool:
    return labels.dtype.kind == "f" and np.isfinite(labels).all() and not (labels % 1).any()


@contextmanager
def _as_our_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise SeqsvmError(str(error)) from None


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
    values = _as_vector(y)
    if values.dtype.kind in "fiub" and np.isfinite(values).all():
        return values.astype(float, copy=False)
    with _as_our_error():
        return check_array(values, ensure_2d=False, dtype=float, input_name="y")


def check_weights(sample_weight: Any, n: int) -> np.ndarray:
    """Return a weight for each of `n` samples."""
    if sample_weight is None:
        return np.ones(n)
    with _as_our_error():
        weights = np.asarray(sample_weight, float)
    if weights.shape not in ((), (n,)):
        raise SeqsvmError(f"sample_weight has shape {weights.shape}, but there are {n:,} samples.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise SeqsvmError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise SeqsvmError("Every sample weight is zero. At least one must be positive.")
    return np.full(n, weights)


def note_features(model: Any, X: Any) -> None:
    """Give `model` the column names of its training samples, if they have any."""
    vars(model).pop("feature_names_in_", None)
    if names := _names(X):
        model.feature_names_in_ = np.array(names, object)


def check_features(model: Any, X: Any, samples: Any) -> None:
    """Refuse users' `X`, prepared as `samples`, if its columns are not those that `model` knows."""
    if len(samples.shape) != 2:
        return
    known = getattr(model, "feature_names_in_", np.empty(0)).tolist()
    if samples.shape[1] != getattr(model, "n_features_in_", None) or _names(X) != known:
        with _as_our_error():
            named = X if hasattr(X, "columns") else samples
            validate_data(model, named, reset=False, skip_check_array=True)


def _names(X: Any) -> list[str]:
    names = np.asarray(X.columns, object).tolist() if hasattr(X, "columns") else []
    return names if all(isinstance(name, str) for name in names) else []
