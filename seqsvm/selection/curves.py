"""Held-out errors against the number of features that remain."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def error_curve(
    method: str, counts: Sequence[int], truth: np.ndarray, predictions: np.ndarray
) -> pd.DataFrame:
    """Tabulate the errors of `predictions`, which has a row for each of `counts`.

    The curve's minimum is no estimate of the error: it was picked with the held-out labels.
    """
    wrong = predictions != truth
    _, members, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    return pd.DataFrame(
        {
            "method": method,
            "n_features": counts,
            "errors": wrong.sum(axis=1),
            "error": wrong.mean(axis=1),
            "balanced_error": wrong @ (1 / sizes[members]) / len(sizes),
        }
    )
