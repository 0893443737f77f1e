"""How well scores rank samples, and how far probabilities can be believed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from seqsvm.pipelines.report.plots import style
from seqsvm.pipelines.report.plots.inputs import NotApplicable, classes_of, methods_of
from seqsvm.validation.held_out import HeldOut
from seqsvm.validation.result import Evaluation

_RESOLUTION = 500  # steps along each axis; finer detail would only add bytes
_RING: dict[str, Any] = {"markersize": 8, "markeredgecolor": "white", "zorder": 4, "clip_on": False}
_SAMPLES_PER_POINT = 8  # of the calibration curve, at least
_WEAKEST = 3  # of many classes, those that are named


class _Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    area: float


_Tracer = Callable[[np.ndarray, np.ndarray], _Curve]


def roc(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the ROC curve of the positive class, or else of each class. The key gives the areas."""
    ax = _plot_curves(result, ax, _trace_roc)
    ax.plot([0, 1], [0, 1], **style.GUIDE)
    if result.positive is not None:
        ax.plot(1 - result.specificity, result.sensitivity, "o", color=style.BLUE, **_RING)
    ax.set(xlabel="False positive rate", ylabel="True positive rate (sensitivity)")
    return ax


def precision_recall(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot precision against recall as `roc` does. The key gives each average precision."""
    ax = _plot_curves(result, ax, _trace_precision)
    if result.positive is not None:
        ax.axhline(np.mean(result.held_out.truth == _positive(result)), **style.GUIDE)
    ax.set(xlabel="Recall (sensitivity)", ylabel="Precision")
    return ax


def calibration(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot how often the positive class, or else the predicted one, was true, by probability."""
    classes_of(result)
    held = result.held_out
    if held.probabilities is None:
        raise NotApplicable("The model gives no probabilities, so it has no calibration to plot.")
    named = held.predictions if result.positive is None else _positive(result)
    stated, happened = held.probabilities[np.arange(len(held.truth)), named], held.truth == named
    tenths = np.minimum(stated * 10, 9).astype(int)
    shares = np.bincount(tenths, minlength=10) / len(tenths)
    bins = _merge_sparse(shares, _SAMPLES_PER_POINT / result.n_samples)[tenths]
    members = [bins == number for number in np.unique(bins)]
    share, low, high = np.array([result.design.proportion(happened, m) for m in members]).T
    means = [stated[among].mean() for among in members]

    ax = _unit_square(ax)
    bars = ax.bar(np.arange(0.05, 1, 0.1), shares, 0.092, color=style.WASH)
    ax.plot([0, 1], [0, 1], **style.GUIDE)
    ax.vlines(means, low, high, color=style.SKY, linewidth=1.2)
    (points,) = ax.plot(means, share, "o-", color=style.BLUE, markersize=5, clip_on=False)
    style.legend(ax, [(points, "observed, with 95% interval"), (bars[0], "share of samples")])
    subject = "the predicted class" if result.positive is None else style.shorten(result.positive)
    ax.set_xlabel(f"Stated probability of {subject}", **style.LITERAL)
    ax.set_ylabel("How often it was true")
    return ax


def _merge_sparse(shares: np.ndarray, least: float) -> np.ndarray:
    """Number runs of neighbouring bins, each of which holds a share of `least` or more."""
    runs, held = np.zeros(len(shares), int), 0.0
    for index, share in enumerate(shares):
        held += share
        if min(held, shares[index + 1 :].sum()) >= least:
            runs[index + 1 :] += 1
            held = 0
    return runs


def _plot_curves(result: Evaluation, ax: Axes | None, trace: _Tracer) -> Axes:
    classes, present = classes_of(result), np.unique(result.held_out.truth)
    if len(present) < 2:
        raise NotApplicable("The held-out samples are all of one class, so they cannot be ranked.")

    def curve_of(held: HeldOut, label: int) -> _Curve:
        assert held.scores is not None
        return trace(held.truth == label, held.scores[:, label])

    if result.positive is None:
        curves = {classes[label]: curve_of(result.held_out, label) for label in present}
        looks = _class_looks(result, curves)
    else:
        curves = {
            name: curve_of(held, _positive(result)) for name, held in methods_of(result).items()
        }
        looks = dict(zip(curves, style.METHOD_LOOKS, strict=False))

    ax = _unit_square(ax)
    entries: list[tuple[Artist, str]] = []
    for name, look in looks.items():
        label = f"{style.shorten(name, 18)} ({curves[name].area:.3f})"
        entries.append((_draw(ax, curves[name], look), label))
    faint = {"color": style.GREY, "linewidth": 0.5, "alpha": 0.4, "zorder": 1}
    if others := [_draw(ax, curve, faint) for name, curve in curves.items() if name not in looks]:
        entries.append((others[0], f"{len(others)} other classes"))
    style.legend(ax, entries, columns=2)
    return ax


def _class_looks(result: Evaluation, curves: dict[str, _Curve]) -> dict[str, dict]:
    """Colour every class, or of many only the weakest."""
    colours = style.class_colours(result)
    if not set(curves) <= set(colours):
        weakest = sorted(curves, key=lambda name: curves[name].area)[:_WEAKEST]
        colours = dict(zip(weakest, style.PALETTE, strict=False))
    return {name: {"color": colour} for name, colour in colours.items() if name in curves}


def _trace_roc(member: np.ndarray, scores: np.ndarray) -> _Curve:
    false, true, _ = roc_curve(member, scores)
    return _Curve(false, true, auc(false, true))


def _trace_precision(member: np.ndarray, scores: np.ndarray) -> _Curve:
    precision, recall, _ = precision_recall_curve(member, scores)
    # One step per gain in recall: a sloping line would overstate the precision along it.
    gains = np.flatnonzero(np.diff(recall))
    x, y = np.column_stack([recall[gains], recall[gains + 1]]).ravel(), precision[gains].repeat(2)
    return _Curve(x, y, auc(x, y))


def _draw(ax: Axes, curve: _Curve, look: dict) -> Artist:
    cells = np.round(np.array([curve.x, curve.y]) * _RESOLUTION)
    moved = np.diff(cells, prepend=-1).any(axis=0)
    return ax.plot(curve.x[moved], curve.y[moved], **look)[0]


def _unit_square(ax: Axes | None) -> Axes:
    ax = style.prepare(ax, height=style.HEIGHT + 0.4)
    ax.set(xlim=(-0.015, 1.015), ylim=(-0.015, 1.015))
    style.percent(ax.xaxis)
    style.percent(ax.yaxis)
    return ax


def _positive(result: Evaluation) -> int:
    return classes_of(result).tolist().index(result.positive)
