"""The choice of a kernel and of C, from the scores of inner folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from seqsvm.pipelines.sequences.candidates import POSITIONAL, Candidate
from seqsvm.validation.calibration import Calibration

INNER_FOLDS = 5
_C_VALUES = (3.0, 1.0, 10.0, 0.3)  # of near equals, the first is chosen
_NEAR, _HOPELESS = 1.005, 1.5  # times the lowest loss
_LEAST_VARIANCE = 1e-3  # a larger C would magnify the rounding of the kernel
_CLEAR = 2  # standard errors


class Trial(NamedTuple):
    """How a kernel did with one C on held-out samples.

    Attributes
    ----------
    loss
        The log loss of the calibrated scores, which is steadier than the share of wrong labels. In
        regression, the mean squared error. NaN if no sample could be held out.
    errors
        1 for each wrong label, or each squared error.
    offset
        What was added to the scores, and so belongs in the machine's intercept.
    """

    candidate: Candidate
    C: float
    loss: float
    errors: np.ndarray
    calibration: Calibration | None
    offset: float = 0.0


def c_values(variance: float) -> list[float]:
    """Return the values of C to try on a kernel in which the samples have this `variance`.

    Scaling a kernel is the same as scaling C. Variants of one protein have a tiny variance, and an
    unnormalised kernel has a huge one.
    """
    power = round(np.log10(max(variance, _LEAST_VARIANCE)))
    return [float(f"{C}e{-power}") for C in _C_VALUES]


def judge(candidate: Candidate, C: float, scores: np.ndarray, y: np.ndarray) -> Trial:
    """Weigh out-of-fold `scores` against class numbers, or against targets that are floats."""
    own = scores if scores.ndim == 1 else scores[np.arange(len(y)), y]
    scores, y = scores[np.isfinite(own)], y[np.isfinite(own)]
    if y.dtype.kind == "f":
        calibration, losses = None, (scores - y) ** 2
        errors = losses
    else:
        calibration = Calibration().fit(scores, y)
        probabilities = calibration.probabilities(scores)
        losses = -np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-15))
        errors = (probabilities.argmax(axis=1) != y).astype(float)
    return Trial(candidate, C, float(losses.mean()) if len(y) else np.nan, errors, calibration)


def recentred(trial: Trial, scores: np.ndarray, y: np.ndarray) -> Trial:
    """Move the boundary of two classes to even odds, if that makes clearly fewer errors.

    New members of a rare and diverse class can outrank all others and still score below zero.
    """
    assert trial.calibration is not None
    slope, log_odds = trial.calibration.weights_
    offset = float(log_odds / slope * trial.calibration.spread_)
    if not 0 < abs(offset) < 1:  # beyond the margin, a training sample would change sides
        return trial
    moved = judge(trial.candidate, trial.C, scores + offset, y)._replace(offset=offset)
    return moved if _is_clearly_better(moved, trial) else trial


def best_of(trials: Sequence[Trial]) -> Trial:
    """Return the first trial whose loss is near the lowest."""
    lowest = min(trial.loss for trial in trials)
    return next((trial for trial in trials if trial.loss <= _NEAR * lowest), trials[0])


def is_hopeless(trial: Trial, rivals: Sequence[Trial]) -> bool:
    """Tell whether a classifier is further behind the best rival than another C could make up."""
    behind = trial.loss > _HOPELESS * min(rival.loss for rival in rivals)
    return behind and trial.calibration is not None


def choose(trials: Sequence[Trial]) -> Trial:
    """Return the best of the kernels' trials.

    The positional kernel refuses sequences of any other length, so it must be clearly better.
    """
    best = best_of(trials)
    if best.candidate.name != POSITIONAL or len(trials) == 1:
        return best
    general = best_of([trial for trial in trials if trial is not best])
    return best if _is_clearly_better(best, general) else general


def _is_clearly_better(trial: Trial, other: Trial) -> bool:
    gains = other.errors - trial.errors
    return bool(gains.sum() > _CLEAR * np.sqrt(len(gains)) * gains.std())


def comparison(
    candidates: Sequence[Candidate], trials: Sequence[Trial], chosen: Trial, unit: float | None
) -> pd.DataFrame:
    """Tabulate the kernels. `unit` is what a regression's standardised targets are measured in."""
    table = pd.DataFrame({"kernel": [one.name for one in candidates]})
    figures = {
        trial.candidate.name: (
            trial.C,
            trial.loss,
            trial.errors.mean() if len(trial.errors) else np.nan,
        )
        for trial in trials
    }
    table[["C", "loss", "error"]] = [figures.get(name, (np.nan,) * 3) for name in table["kernel"]]
    if unit is not None:
        table["loss"] *= unit**2
        table["error"] = np.sqrt(table["loss"])
    table["seconds"] = [one.seconds for one in candidates]
    return table.assign(chosen=table["kernel"] == chosen.candidate.name)


def chosen_name(comparison: pd.DataFrame) -> str:
    """Return the kernel that a `comparison` chose."""
    return comparison["kernel"][comparison["chosen"]].item()
