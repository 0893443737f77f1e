"""Users' samples x probes tables, checked and split into measurements and covariates."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from seqsvm.core.errors import SeqsvmError, preview, unknown_name
from seqsvm.pipelines.microarray.covariates import covariate_names, typed

_FEWEST_FOR_COPIES = 100  # probes; on fewer, two samples may agree by chance


@dataclass(frozen=True)
class Cohort:
    """Some samples, ready to compute with.

    Attributes
    ----------
    values
        The samples x probes measurements, in float64, with NaN where one is missing.
    covariates
        The clinical columns by name. In a training set, each is of floats or of text.
    """

    values: np.ndarray
    covariates: dict[str, np.ndarray]

    def take(self, rows: np.ndarray) -> "Cohort":
        """Return a copy of some samples."""
        covariates = {name: column[rows] for name, column in self.covariates.items()}
        return Cohort(self.values.take(rows, axis=0), covariates)

    def gaps(self) -> np.ndarray:
        """Return the mask of the probes that some sample lacks."""
        return np.isnan(self.values).any(axis=0)

    def fingerprints(self) -> pd.Index:
        """Return a key for each sample, which it shares only with copies of the same array."""
        if self.values.shape[1] < _FEWEST_FOR_COPIES:
            return pd.Index([object() for _ in self.values])
        return pd.Index([hashlib.sha256(row).digest() for row in self.values])

    def copies(self) -> np.ndarray | None:
        """Return groups that keep the copies of an array together, if there are any."""
        keys = self.fingerprints()
        return None if keys.is_unique else keys.factorize()[0]


def as_frame(X: Any) -> pd.DataFrame:
    """Return `X` as a DataFrame. A Series is one sample."""
    if isinstance(X, pd.Series):
        X = X.to_frame().T
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(_as_array(X), copy=False)
    if 0 in X.shape:
        raise SeqsvmError(f"The table is empty: {len(X)} samples x {X.shape[1]} probes.")
    return X


def as_table(X: Any) -> pd.DataFrame:
    """Return `X` as a DataFrame with distinct text for column names."""
    X = as_frame(X)
    names = X.columns.astype(str)
    if not names.is_unique:
        repeated = preview(names[names.duplicated()].unique())
        raise SeqsvmError(f"Probes are matched by name, but {repeated} head several columns each.")
    return X if names.dtype == X.columns.dtype else X.set_axis(names, axis=1)


def _as_array(X: Any) -> np.ndarray:
    if not (np.iterable(X) or hasattr(X, "__array__")) or isinstance(X, str):
        raise SeqsvmError(
            f"Expected a samples x probes table, not a {type(X).__name__}. For a file, pass "
            "read_expression(path).values."
        )
    try:
        return check_array(X.toarray() if issparse(X) else X, dtype=float, ensure_all_finite=False)
    except ValueError as error:
        raise SeqsvmError(f"Expected a samples x probes table. {error}") from None


def read_training_set(table: pd.DataFrame, covariates: Any) -> tuple[pd.Index, Cohort]:
    """Return the probes of `table`, which are all columns but the `covariates`, and its samples."""
    names = covariate_names(covariates)
    for name in names:
        if name not in table.columns:
            raise unknown_name("covariate column", name, table.columns[::-1])
    if len(names) == table.shape[1]:
        raise SeqsvmError("Every column is a covariate, which leaves no probes.")
    probes = table.columns.drop(names) if names else table.columns
    return probes, Cohort(
        _measurements(table, probes), {name: typed(table[name]) for name in names}
    )


def read_cohort(table: pd.DataFrame, probes: pd.Index, covariates: Sequence[str]) -> Cohort:
    """Copy the named columns out of `table`. A probe that it lacks is missing in every sample."""
    if absent := [name for name in covariates if name not in table.columns]:
        raise SeqsvmError(f"The model also needs the covariates {preview(absent)}.")
    columns = {name: table[name].to_numpy(object) for name in covariates}
    return Cohort(_measurements(table, probes), columns)


def _measurements(table: pd.DataFrame, probes: pd.Index) -> np.ndarray:
    measured = table.reindex(columns=probes)
    try:
        values = np.array(measured.to_numpy(float, na_value=np.nan), order="C")
    except (TypeError, ValueError):
        values = _convert_by_column(measured)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise SeqsvmError(
            f"Sample {str(table.index[row])!r} has an infinite value for probe "
            f"{probes[column]!r}. Make it NaN if it is missing."
        )
    return values


def _convert_by_column(measured: pd.DataFrame) -> np.ndarray:
    numbers = measured.apply(pd.to_numeric, errors="coerce")
    if len(text := np.argwhere(numbers.isna() & measured.notna())):
        row, column = text[0]
        raise SeqsvmError(
            f"Sample {str(measured.index[row])!r} has {measured.iat[row, column]!r} in the column "
            f"{measured.columns[column]!r}, which is not a number. If that column is not a probe, "
            "drop it or name it in `covariates`."
        )
    return np.array(numbers.to_numpy(float, na_value=np.nan), order="C")
