"""Which kernel suits a set of sequences, how it sees them, and how far the model reaches."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from seqsvm.pipelines.report.numbers import figure_text
from seqsvm.pipelines.report.plots import style
from seqsvm.pipelines.report.plots.inputs import NotApplicable, checked, methods_of, table_of
from seqsvm.validation.result import Evaluation

_MODEL = "a SequenceClassifier or SequenceRegressor"
_MARKERS = "osD^vPX"
_MAX_BINS, _SAMPLES_PER_BIN = 8, 25


def kernel_comparison(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot each candidate kernel's error in the inner folds, and how often it was chosen."""
    kernels = table_of(result, "kernels", _MODEL).dropna(subset="error").sort_values("loss")
    if len(kernels) < 2:
        raise NotApplicable("No kernels were compared. That takes `kernel='auto'`.")
    ax = style.prepare(ax, height=0.7 + 0.42 * len(kernels))
    said = ", chosen in {:.0%} of folds" if result.settings["n_folds"] > 1 else ", chosen"
    values = [
        figure_text(result, "error", error) + (said.format(share) if share else "")
        for error, share in zip(kernels["error"], kernels["chosen"], strict=True)
    ]
    names = [style.shorten(name, 64) for name in kernels["kernel"]]
    colours = np.where(kernels["chosen"] > 0, style.BLUE, style.SILVER)
    style.named_bars(ax, names, kernels["error"], values, colours)
    chosen = kernels["error"][kernels["chosen"] > 0]
    ax.set_xlim(0, max(1.2 * kernels["error"].max(), 2.2 * chosen.max()) or 0.1)
    style.error_axis(ax.xaxis, result, "Inner-fold {}")
    return ax


def kernel_map(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the training sequences on the first two principal components of the kernel."""
    points = table_of(result, "map", _MODEL)
    ax = style.prepare(ax, height=4)
    if result.classes is None:
        dots = ax.scatter("pc1", "pc2", c="truth", data=points, **style.dots(len(points)))
        dots.set_cmap("cividis")
        ax.figure.colorbar(dots, ax=ax, label="True value", shrink=0.7, pad=0.02)
    else:
        _scatter_classes(ax, points, style.class_colours(result))
    ax.set(xlabel="First component", ylabel="Second component", xticks=[], yticks=[])
    return ax


def similarity(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the accuracy, or the RMSE, against each sequence's similarity to the training set."""
    if "similarity" not in checked(result).columns:
        raise NotApplicable(f"This plot needs similarities, from evaluating {_MODEL}.")
    values = result.columns["similarity"].fillna(0).to_numpy()
    n_bins = np.clip(result.n_samples // _SAMPLES_PER_BIN, 2, _MAX_BINS)
    bins = np.digitize(values, np.quantile(values, np.arange(1, n_bins) / n_bins))
    members = [bins == number for number in np.unique(bins)]
    x = [np.median(values[among]) for among in members]

    ax = style.prepare(ax, height=4)
    entries: list[tuple[Artist, str]] = []
    for (name, held), look in zip(methods_of(result).items(), style.METHOD_LOOKS, strict=False):
        if result.classes is None:
            y = [np.sqrt(held.losses[among].mean()) for among in members]
        else:
            y, low, high = np.array(
                [result.design.proportion(1 - held.losses, m) for m in members]
            ).T
            if held is result.held_out:
                ax.vlines(x, low, high, color=style.SKY, linewidth=1.2)
        entries.append((ax.plot(x, y, marker="o", markersize=4, clip_on=False, **look)[0], name))
    style.legend(ax, entries, columns=2)
    ax.set(xlabel="Similarity to the nearest training sequence", ylabel="Held-out RMSE")
    ax.set_ylim(bottom=0)
    ax.locator_params("x", nbins=6, steps=[1, 2, 5, 10])
    if result.classes is not None:
        ax.set(ylabel="Held-out accuracy", ylim=(0, 1.015))
        style.percent(ax.yaxis)
    return ax


def _scatter_classes(ax: Axes, points: pd.DataFrame, colours: dict[object, str]) -> None:
    look = style.dots(len(points))
    entries: list[tuple[Artist, str]] = []
    for (label, colour), marker in zip(colours.items(), _MARKERS, strict=False):
        own = points[points["truth"] == label]
        dots = ax.scatter("pc1", "pc2", data=own, color=colour, marker=marker, zorder=2, **look)
        entries.append((dots, style.shorten(label)))
    if len(rest := points[~points["truth"].isin(colours)]):
        dots = ax.scatter("pc1", "pc2", data=rest, color=style.PALE, **look)
        entries.append((dots, f"{rest['truth'].nunique()} other classes"))
    style.legend(ax, entries, columns=2, markerscale=(30 / look["s"]) ** 0.5)
