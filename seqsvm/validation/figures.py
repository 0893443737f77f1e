"""The figures of merit of pooled predictions, each with its interval."""

import numpy as np

from seqsvm.validation.held_out import HeldOut
from seqsvm.validation.intervals import Design, Estimate
from seqsvm.validation.metrics import placements, roc_n


def overall_figures(held: HeldOut, design: Design, positive: int | None) -> dict[str, Estimate]:
    """Return the figures of a model. With no `positive` class, ROC areas are means over classes."""
    if held.scores is None:
        return _regression_figures(held, design)
    ranked = np.unique(held.truth).tolist() if positive is None else [positive]
    figures = {
        "error": design.proportion(held.losses),
        "balanced_error": _balanced_error(held, design),
        "auc": _auc(held.truth, held.scores, ranked, design),
        "roc50": Estimate(float(np.mean([_roc50(held, held.scores, label) for label in ranked]))),
    }
    return figures if positive is None else figures | _rates(held, design, positive)


def class_figures(held: HeldOut, design: Design, label: int) -> dict[str, float]:
    """Return the figures of one class against the rest."""
    assert held.scores is not None
    rates = _rates(held, design, label)
    return {
        "n_samples": len(np.unique(held.samples[held.truth == label])),
        **{name: rate.estimate for name, rate in rates.items()},
        "auc": roc_n(held.truth == label, held.scores[:, label], np.inf),
        "roc50": _roc50(held, held.scores, label),
        "sensitivity_low": rates["sensitivity"].low,
        "sensitivity_high": rates["sensitivity"].high,
    }


def _rates(held: HeldOut, design: Design, label: int) -> dict[str, Estimate]:
    member, called = held.truth == label, held.predictions == label
    return {
        "sensitivity": design.proportion(called, among=member),
        "specificity": design.proportion(~called, among=~member),
        "precision": design.proportion(member, among=called),
    }


def _balanced_error(held: HeldOut, design: Design) -> Estimate:
    losses, weights = held.losses, held.class_weights
    class_errors = np.bincount(held.truth, losses)[held.truth] / np.bincount(held.truth)[held.truth]
    return design.bounded(held.balanced_error, weights * (losses - class_errors), weights)


def _auc(truth: np.ndarray, scores: np.ndarray, labels: list[int], design: Design) -> Estimate:
    if truth.min() == truth.max():
        return Estimate()
    areas, terms, weights = [], np.zeros(len(truth)), np.zeros(len(truth))
    for label in labels:
        member = truth == label
        placed = placements(member, scores[:, label])
        shares = 1 / (len(labels) * np.where(member, member.sum(), (~member).sum()))
        areas.append(placed[member].mean())
        terms += shares * (placed - areas[-1])
        weights += shares / 2
    return design.bounded(float(np.mean(areas)), terms, weights)


def _roc50(held: HeldOut, scores: np.ndarray, label: int) -> float:
    repeats = len(held.samples) / np.count_nonzero(np.bincount(held.samples))
    return roc_n(held.truth == label, scores[:, label], 50 * repeats)


def _regression_figures(held: HeldOut, design: Design) -> dict[str, Estimate]:
    from scipy.stats import rankdata

    squared, variance = design.positive_mean(held.losses), held.truth.var()
    pair = np.array([held.truth, held.predictions])
    return {
        "error": Estimate(*np.sqrt(squared).tolist()),
        "mae": design.positive_mean(np.sqrt(held.losses)),
        "r2": Estimate(1 - squared.estimate / variance if variance else np.nan),
        "pearson": _correlation(pair),
        "spearman": _correlation(rankdata(pair, axis=1)),
    }


def _correlation(pair: np.ndarray) -> Estimate:
    return Estimate(float(np.corrcoef(pair)[0, 1])) if np.ptp(pair, axis=1).all() else Estimate()
