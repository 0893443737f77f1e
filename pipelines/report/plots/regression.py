"""Predicted numbers against the true ones."""

import numpy as np
from matplotlib.axes import Axes

from seqsvm.pipelines.report.plots import style
from seqsvm.pipelines.report.plots.inputs import NotApplicable, checked
from seqsvm.validation.result import Evaluation


def predicted(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot each held-out sample's predicted value against its true one."""
    truth, prediction = _values(result)
    ax = style.prepare(ax)
    ax.scatter(truth, prediction, color=style.BLUE, **style.dots(len(truth)))
    ends = [min(truth.min(), prediction.min()), max(truth.max(), prediction.max())]
    ax.plot(ends, ends, **style.GUIDE)
    ax.set(xlabel="True value", ylabel="Predicted value")
    return ax


def residuals(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot each held-out sample's true value less its predicted one, against the latter."""
    truth, prediction = _values(result)
    ax = style.prepare(ax)
    ax.scatter(prediction, truth - prediction, color=style.BLUE, **style.dots(len(truth)))
    ax.axhline(0, **style.GUIDE)
    ax.set(xlabel="Predicted value", ylabel="True value less predicted")
    return ax


def _values(result: Evaluation) -> np.ndarray:
    if checked(result).classes is not None:
        raise NotApplicable("This plot is for regression. For classes, try `confusion`.")
    return result.predictions[["truth", "prediction"]].to_numpy().T
