"""Refusing new samples that a model cannot score: another platform, another scale, or gaps."""

import logging

import numpy as np
import pandas as pd

from seqsvm.core.errors import SeqsvmError, preview
from seqsvm.pipelines.microarray.preprocessing import ProbeScaler
from seqsvm.pipelines.microarray.steps import Steps

logger = logging.getLogger("seqsvm")

LANDMARKS = 256  # probes on which to judge the scale, however small the signature

_MOST_ABSENT = 0.2  # of the signature's weight
_MOST_MISSING = 0.5  # of the signature's probes, in one sample
_FARTHEST = 3.0  # standard deviations, where an ordinary sample has 0.7
_SPREAD_RATIO = 2.5  # between log2 and log10 it is 3.3
_MARGIN = 1.75  # beyond the most extreme training sample
_FEWEST_FOR_SPREAD = 30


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


def learn_limits(
    values: np.ndarray, scaler: ProbeScaler, signature: np.ndarray
) -> dict[str, float]:
    """Return how unusual a new sample may be, given the training samples' log `values`."""
    distance, spread = _departures(values, scaler.mean_, scaler.scale_)
    return {
        "missing": max(_MOST_MISSING, _missing_share(values, signature).max()),
        "distance": np.fmax.reduce(_MARGIN * distance, initial=_FARTHEST),
        "least_spread": np.fmin.reduce(spread / _MARGIN, initial=1 / _SPREAD_RATIO),
        "most_spread": np.fmax.reduce(spread * _MARGIN, initial=_SPREAD_RATIO),
    }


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
    """Refuse the samples whose log `values` are unlike any in training. Each is judged alone."""
    distance, spread = _departures(values, steps.scaler.mean_, steps.scaler.scale_)
    far = distance > limits["distance"]
    foreign = far | (spread < limits["least_spread"]) | (spread > limits["most_spread"])
    if not foreign.any():
        return
    first = foreign.argmax()
    evidence = (
        f"typically lie {distance[first]:,.1f} standard deviations from the training means"
        if far[first]
        else f"spread {spread[first]:.2g} times as widely as a training sample's"
    )
    raise SeqsvmError(
        f"The input is on another scale than the model's training data, in "
        f"{_samples(ids[foreign])}: the values of {str(ids[first])!r} {evidence}. The model "
        f"expects {'unlogged values' if steps.log.floor_ else 'logarithms, to the same base'}, from the "
        "same platform and normalised in the same way."
    )


def _samples(ids: pd.Index) -> str:
    return f"sample{'s' * (len(ids) > 1)} {preview(ids, 3)}"


def _missing_share(values: np.ndarray, signature: np.ndarray) -> np.ndarray:
    return np.isnan(values[:, signature]).mean(axis=1)


def _departures(
    values: np.ndarray, mean: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's median |z|, and its standard deviation over the expected one.

    Both are taken over the probes that the sample has, and are NaN if those are too few.
    """
    observed = values == values
    count = observed.sum(axis=1)
    ordered = np.sort(np.abs(values - mean) / scale)  # NaN sorts last
    distance = ordered[np.arange(len(values)), (count - 1) // 2]
    weights = observed / np.where(count < _FEWEST_FOR_SPREAD, np.nan, count)[:, None]

    def variance(cells: np.ndarray) -> np.ndarray:
        return np.vecdot(weights, (cells - np.vecdot(weights, cells)[:, None]) ** 2)

    expected = variance(mean) + weights @ scale**2
    return distance, np.sqrt(variance(np.where(observed, values, 0)) / expected)
