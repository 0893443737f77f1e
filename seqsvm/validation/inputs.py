"""Users' samples, labels and groups, put in one order and a form that folds can index."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from seqsvm.core.errors import SeqsvmError, preview, unknown_name
from seqsvm.kernels.sequences import Sequences, keyed_items

_NO_ID = (None, "", "<unknown id>")
_ABSENCE = re.compile(
    r"(no|non|not)( .*)?|.* free|neg(ative)?|normal|control|ctrl|healthy|benign|remission|decoy"
    r"|background|wt|wild ?type"
)


def collect(X: Any) -> tuple[Any, pd.Index | None]:
    """Return `X` in a form that can be indexed many times, and its samples' ids if it has any."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X, X.index
    if sparse.issparse(X):
        return X.tocsr(), None
    if not isinstance(X, np.ndarray) and (hasattr(X, "columns") or getattr(X, "ndim", 0) == 2):
        return np.asarray(X), None  # another library's table
    if isinstance(X, Sequences):
        ids = X.ids
    elif isinstance(X, np.ndarray):
        ids = [getattr(item, "id", None) for item in X] if X.dtype == object else [None]
    else:
        items = list(keyed_items(X))
        ids = [getattr(item, "id", None) if key is None else key for key, item in items]
        X = [item for _, item in items]
    return X, None if any(name in _NO_ID for name in ids) else pd.Index(ids)


def per_sample(name: str, values: Any, X: Any, ids: pd.Index | None) -> np.ndarray:
    """Return one of `values` for each sample of `X`, joined by id where both have ids."""
    if isinstance(values, Mapping):
        if ids is None:
            raise SeqsvmError(f"{name} is keyed by id, but the samples have no ids. Give a list.")
        values = pd.Series(values)
    if isinstance(values, pd.Series | pd.DataFrame) and ids is not None:
        values = _join(name, values, ids)
    values = list(values) if isinstance(values, Iterator) else values
    # NumPy would turn a NaN in a list of strings into the class "nan".
    array = np.asarray(values, None if hasattr(values, "dtype") else object)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    n_samples = X.shape[0] if hasattr(X, "shape") else len(X)
    if array.shape != (n_samples,) or not n_samples:
        raise SeqsvmError(
            f"{name} must have one value for each sample, but there are {n_samples:,} samples "
            f"and its shape is {array.shape}."
        )
    missing = np.flatnonzero(pd.isna(array))
    if len(missing):
        where = f"rows {preview(missing)}" if ids is None else preview(ids[missing])
        raise SeqsvmError(f"{name} has no value for {where}. Leave out those samples.")
    if array.dtype != object:
        return array
    if pd.api.types.infer_dtype(array) == "string":
        return array.astype(str)  # which sorts and compares without Python
    return pd.Series(array).infer_objects().to_numpy()  # scikit-learn refuses numbers as objects


def positive_class(positive: Any, classes: np.ndarray | None) -> Any:
    """Return the one of two `classes` that `positive` names, and `None` if there are not two.

    By default it is the later one, unless only that one names an absence, as "normal" does.
    """
    if classes is None or len(classes) != 2:
        if positive is not None:
            found = "this is regression" if classes is None else f"there are {len(classes)}"
            raise SeqsvmError(f"A positive class needs exactly two classes, but {found}.")
        return None
    first, last = classes.tolist()
    if positive is None:
        return first if _is_absence(last, first) and not _is_absence(first, last) else last
    for label in (first, last):
        if positive == label or str(positive) == str(label):
            return label
    raise unknown_name("class", positive, classes)


def _is_absence(label: Any, other: Any) -> bool:
    word, opposite = (re.sub(r"[\s_-]+", " ", str(one).lower()) for one in (label, other))
    return bool(_ABSENCE.fullmatch(word)) or word in (f"un{opposite}", f"non{opposite}")


def _join(name: str, values: Any, ids: pd.Index) -> Any:
    counted = _counts_rows(ids) or _counts_rows(values.index)
    named = ids.inferred_type == values.index.inferred_type == "string"
    if ids.dtype != values.index.dtype:  # a table reads the id "101" as a number
        ids, values = ids.map(str), values.set_axis(values.index.map(str))
    index = values.index
    if index.equals(ids) or not (named or ids.isin(index).any()):
        return values
    if not counted:
        if index.is_unique and ids.isin(index).all():
            return values.loc[ids]
    elif not (ids.isin(index).all() and index.isin(ids).all()):
        return values  # one side only counts its rows, so it names no sample
    absent = ids[~ids.isin(index)]
    found = f"lacks {preview(absent)}" if len(absent) else "is in another order than the samples"
    raise SeqsvmError(
        f"The index of {name} {found}, so it is unclear which value belongs to which sample. "
        f"Select with {name}.loc[ids] to match by id, or pass {name}.to_numpy() to match by row."
    )


def _counts_rows(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))
