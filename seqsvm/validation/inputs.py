"""Users' samples, labels and groups, put in one order and a form that folds can index."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from seqsvm.core.errors import SeqsvmError, preview
from seqsvm.kernels.sequences import Sequences, keyed_items

_NO_ID = (None, "", "<unknown id>")


def collect(X: Any) -> tuple[Any, pd.Index | None]:
    """Return `X` in a form that can be indexed many times, and its samples' ids if it has any."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X, X.index
    if sparse.issparse(X):
        return X.tocsr(), None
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
        values = pd.Series(values)
    if isinstance(values, pd.Series | pd.DataFrame) and ids is not None:
        values = _join(name, values, ids)
    array = np.asarray(values if hasattr(values, "__len__") or values is None else list(values))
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
    if array.dtype == object:  # scikit-learn refuses numbers that are held as objects
        return pd.Series(array).infer_objects().to_numpy()
    return array


def _join(name: str, values: Any, ids: pd.Index) -> Any:
    counted = _counts_rows(ids) or _counts_rows(values.index)
    if ids.dtype != values.index.dtype:  # a table reads the id "101" as a number
        ids, values = ids.map(str), values.set_axis(values.index.map(str))
    index = values.index
    if index.equals(ids) or not ids.isin(index).any():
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
