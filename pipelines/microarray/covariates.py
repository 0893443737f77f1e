"""Clinical columns as model terms: numbers are standardised, and categories become indicators."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from seqsvm.core.errors import SeqsvmError

# By column: the `levels` of a categorical one or else None, and each term's `mean` and `scale`.
Coding = dict[str, dict[str, Any]]


def covariate_names(given: Any) -> list[str]:
    """Return the distinct names in the parameter `covariates`: none, one or several."""
    return [] if given is None else list(dict.fromkeys(map(str, np.atleast_1d(given))))


def typed(column: pd.Series) -> np.ndarray:
    """Return a column as floats if it spells only numbers, and otherwise as text; NaN is missing.

    A pandas categorical is text, whatever it holds.
    """
    numbers = _numbers(column.to_numpy(object))
    if column.dtype != "category" and np.count_nonzero(numbers == numbers) == column.count():
        return numbers
    return np.array([np.nan if pd.isna(value) else _label(value) for value in column], object)


def learn_coding(covariates: Mapping[str, np.ndarray]) -> Coding:
    """Decide from training values how to encode each column, so that each has unit variance."""
    coding = {}
    for name, column in covariates.items():
        known = column[pd.notna(column)]
        if not len(known):
            raise SeqsvmError(f"The covariate {name!r} is missing in every training sample.")
        levels = sorted(set(known)) if known.dtype == object else None
        terms = _terms(name, known, levels)
        scale = np.sqrt(terms.var(axis=0).sum()) if np.ptp(terms, axis=0).any() else np.inf
        coding[name] = {"levels": levels, "mean": terms.mean(axis=0), "scale": float(scale)}
    return coding


def encode(coding: Coding, covariates: Mapping[str, np.ndarray], n_samples: int) -> np.ndarray:
    """Return the samples x terms matrix. Missing values and new categories get the mean."""
    blocks = [
        (_terms(name, covariates[name], code["levels"]) - code["mean"]) / code["scale"]
        for name, code in coding.items()
    ]
    return np.nan_to_num(np.hstack([np.empty((n_samples, 0)), *blocks]))


def term_names(coding: Coding) -> list[str]:
    """Name the columns that `encode` returns, as in `age` and `sex=F`."""
    return [
        name if level is None else f"{name}={level}"
        for name, code in coding.items()
        for level in code["levels"] or [None]
    ]


def new_categories(coding: Coding, covariates: Mapping[str, np.ndarray]) -> list[str]:
    """Name the categories in `covariates` that no training sample had."""
    return [
        f"{name}={level}"
        for name, code in coding.items()
        if code["levels"]
        for level in pd.Series(covariates[name]).dropna().unique()
        if _label(level) not in code["levels"]
    ]


def _terms(name: str, column: np.ndarray, levels: list[str] | None) -> np.ndarray:
    if levels is not None:
        indicators = np.array([_label(value) for value in column])[:, None] == np.array(levels)
        known = pd.notna(column) & indicators.any(axis=1)
        return np.where(known[:, None], indicators, np.nan)
    numbers = _numbers(column)
    if len(wrong := column[pd.notna(column) & ~np.isfinite(numbers)]):
        raise SeqsvmError(f"The covariate {name!r} must be a finite number, not {str(wrong[0])!r}.")
    return numbers[:, None]


def _numbers(column: np.ndarray) -> np.ndarray:
    return pd.to_numeric(pd.Series(column), errors="coerce").to_numpy(float, na_value=np.nan)


def _label(value: object) -> str:
    return str(value).removesuffix(".0")  # a missing cell turns a column of codes into floats
