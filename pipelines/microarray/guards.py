"""Refusing new samples that a model cannot score: another platform, another scale, or gaps."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from seqsvm.core.errors import SeqsvmError, preview
from seqsvm.pipelines.microarray.steps import Steps

logger = logging.getLogger("seqsvm")

LANDMARKS = 256  # probes on which to judge the scale, however small the signature

_MOST_ABSENT = 0.2  # of the signature's weight
_MOST_MISSING = 0.5  # of the signature's probes, in one sample
_MARGIN = 1.75  # how much more extreme than any training sample a new one may be
_FEWEST_FOR_SHAPE = 30  # values, below which a sample's distribution says nothing
_FEWEST_FOR_CONSENSUS = 3  # samples
_CLEAR_PROFILE = 0.75  # the correlation with the probes' means from which it tells platforms apart


class _Symptom(NamedTuple):
    """A sign of another scale or platform, with the levels that are always allowed."""

    in_one: float
    in_most: float
    wording: str


# One noisy array can be as wide as log2 is against log10 (3.3 times), but most of a batch cannot.
_SYMPTOMS = {
    "shift": _Symptom(2, np.inf, "are shifted by {:,.1f} log units"),
    "distance": _Symptom(3, np.inf, "typically lie {:,.1f} standard deviations from the means"),
    "negative": _Symptom(0.25, np.inf, "are {:.0%} negative"),
    "positive": _Symptom(15, np.inf, "are negative {:,.0f} times less often than usual"),
    "profile": _Symptom(0.6, np.inf, "correlate with the probes' means {:.1f} less than usual"),
    "widening": _Symptom(4.5, 2.2, "spread {:.1f} times as widely as usual"),
    "narrowing": _Symptom(4.5, 2.2, "spread {:.1f} times less widely than usual"),
}


def check_probes(table: pd.DataFrame, probes: pd.Index, importance: np.ndarray) -> None:
    """Refuse a `table` whose columns lack much of the total `importance` of the `probes`."""
    absent = table.columns.get_indexer(probes) < 0
    if not absent.any():
        return
    names = preview(probes[absent][np.argsort(-importance[absent], kind="stable")], 3)
    if absent.all():
        transposed = table.index.astype(str).isin(probes).any()
        cause = "Its probes are rows; transpose it" if transposed else "It is from another platform"
        raise SeqsvmError(
            f"None of the model's {len(probes):,} probes ({names}) is in the input, whose columns "
            f"are {preview(table.columns, 3)}. {cause}, or its probes are named another way."
        )
    share = importance[absent].sum() / importance.sum()
    found = f"{absent.sum():,} of the model's {len(probes):,} probes ({names}) are missing"
    if share > _MOST_ABSENT:
        raise SeqsvmError(
            f"{found} from the input. They are {share:.0%} of the signature, and at most "
            f"{_MOST_ABSENT:.0%} can be imputed. If the input is from another platform, train a "
            "model on the probes that both have."
        )
    logger.warning(f"{found} from the input, and were imputed.")


def learn_limits(values: np.ndarray, steps: Steps, signature: np.ndarray) -> dict[str, float]:
    """Return how unusual a new sample may be, given the training samples' `values`."""
    spreads = _symptoms(values, steps, 1)["widening"]
    usual = np.median(spreads[spreads > 0]) if (spreads > 0).any() else 1.0
    limits = {
        name: np.fmax.reduce(_MARGIN * found, initial=_SYMPTOMS[name].in_one)
        for name, found in _symptoms(values, steps, usual).items()
    }
    by_chance = min(_MOST_MISSING + signature.sum() ** -0.5, 0.9)  # two standard errors
    measured = ~np.isnan(values).all(axis=1)
    missing = _missing_share(values[measured], signature).max(initial=by_chance)
    return limits | {"usual_spread": usual, "missing": missing}


def check_gaps(
    limits: dict[str, float], values: np.ndarray, signature: np.ndarray, ids: pd.Index
) -> None:
    """Refuse the samples that have too few values for the probes in the mask `signature`."""
    share = _missing_share(values, signature)
    if (sparse := share > limits["missing"]).any():
        raise SeqsvmError(
            f"Too many of the signature's probes are missing in {_samples(ids[sparse])}: up to "
            f"{share.max():.0%}, where {limits['missing']:.0%} can be imputed. Leave such "
            "samples out."
        )


def check_scale(limits: dict[str, float], values: np.ndarray, steps: Steps, ids: pd.Index) -> None:
    """Refuse the samples whose `values` are unlike those in training, and warn of doubts."""
    for name, found in _symptoms(values, steps, limits["usual_spread"]).items():
        symptom, foreign = _SYMPTOMS[name], found > limits[name]
        doubtful = (found > symptom.in_most) & np.isfinite(limits[name])
        if len(values) >= _FEWEST_FOR_CONSENSUS and doubtful.mean() > 0.5:
            foreign |= doubtful
        flagged = foreign if foreign.any() else doubtful
        if not flagged.any():
            continue
        first = flagged.argmax()
        as_given = "logarithms, to the same base" if steps.log.log == "auto" else "the same units"
        expected = "unlogged values" if steps.log.floor_ else as_given
        finding = (
            f"on another scale or platform than the training data, in {_samples(ids[flagged])}: "
            f"the values of {str(ids[first])!r} {symptom.wording.format(found[first])}. The model "
            f"expects {expected}, from the same platform and normalised in the same way."
        )
        if foreign.any():
            raise SeqsvmError(f"The input is {finding}")
        logger.warning(f"The input may be {finding}")


def _samples(ids: pd.Index) -> str:
    return f"sample{'s' * (len(ids) > 1)} {preview(ids, 3)}"


def _missing_share(values: np.ndarray, signature: np.ndarray) -> np.ndarray:
    return np.isnan(values[:, signature]).mean(axis=1)


def _symptoms(measured: np.ndarray, steps: Steps, usual_spread: float) -> dict[str, np.ndarray]:
    """Measure each symptom in each sample, over the probes that it has. NaN is no evidence."""
    values, mean, scale = steps.normalize(measured.copy()), steps.scaler.mean_, steps.scaler.scale_
    cells = _Cells(values)
    low, high = cells.quantiles(values, 0.16, 0.84)  # a standard deviation on each side
    between = cells.covariance(mean, mean)
    variance = between + cells.mean(scale**2)
    usually_negative = cells.mean(ndtr(-mean / scale))
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = (high - low) / 2 / np.sqrt(variance) / usual_spread
        usual = np.sqrt(between / variance)
        found = cells.covariance(values, mean) / np.sqrt(between * cells.covariance(values, values))
        return {
            "shift": np.abs(cells.quantiles(values - mean, 0.5)[0]),
            "distance": cells.quantiles(np.abs(values - mean) / scale, 0.5)[0],
            "negative": cells.mean(measured < 0) * (steps.log.floor_ is not None),
            "positive": usually_negative / (cells.mean(values < 0) + 1 / cells.count),
            "profile": np.where(usual > _CLEAR_PROFILE, usual - found, np.nan),
            "widening": spread,
            "narrowing": 1 / spread,
        }


class _Cells:
    """Summaries of each sample over the probes that it has. Those of few probes are NaN."""

    def __init__(self, values: np.ndarray) -> None:
        self._observed = values == values
        self.count = self._observed.sum(axis=1)

    def quantiles(self, cells: np.ndarray, *shares: float) -> np.ndarray:
        ranks = np.outer(self.count - 1, shares).round().astype(int)
        return np.take_along_axis(np.sort(cells), ranks, axis=1).T  # NaN sorts last

    def mean(self, cells: np.ndarray) -> np.ndarray:
        total = np.where(self._observed, cells, 0).sum(axis=1)
        return total / np.where(self.count < _FEWEST_FOR_SHAPE, np.nan, self.count)

    def covariance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.mean(a * b) - self.mean(a) * self.mean(b)
