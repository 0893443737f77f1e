"""Figures of merit as text, written alike in plots, tiles and prose."""

import numpy as np

from seqsvm.validation import wording
from seqsvm.validation.result import Evaluation

_SHARES = ("error", "balanced_error", "sensitivity", "specificity")


def figure_text(result: Evaluation, name: str, value: float) -> str:
    """Write a value of the figure `name`: a share of samples as a percentage, else a number."""
    is_share = name in _SHARES and result.classes is not None
    return f"{value:.1%}" if is_share else wording.number(value)


def estimate_text(result: Evaluation, name: str) -> tuple[str, str]:
    """Write the model's figure, and its interval. What the data cannot give is left empty."""
    estimate, low, high = (
        "" if np.isnan(value) else figure_text(result, name, value)
        for value in result.metrics.loc[name]
    )
    return estimate, low and f"{low} to {high}"
