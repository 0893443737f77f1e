"""How many mistakes a model makes, which ones, and what chance would make."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from seqsvm.pipelines.report.numbers import figure_text
from seqsvm.pipelines.report.plots import style
from seqsvm.pipelines.report.plots.inputs import NotApplicable, checked, classes_of
from seqsvm.validation.result import Evaluation

# The most classes for which a confusion matrix is narrow, holds its counts, and names its rows.
FEW_CLASSES, _COUNTS, _NAMES = 8, 25, 90
_MISTAKES = 10


def baselines(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the error of the model and of each baseline, with 95% intervals."""
    rivals = checked(result).baselines[["error", "error_low", "error_high"]]
    error, low, high = np.vstack([result.metrics.loc["error"], rivals]).T
    rows, colours = np.arange(len(error)), [style.BLUE, *[style.GREY] * len(rivals)]
    ax = style.prepare(ax, height=1 + 0.45 * len(rows))
    ax.hlines(rows, low, high, colors=colours, linewidth=5, alpha=0.3)
    ax.scatter(error, rows, s=42, c=colours, zorder=3, clip_on=False)
    for row, value in enumerate(error):
        text = figure_text(result, "error", value)
        ax.annotate(text, (value, row), (0, 6), textcoords="offset points", ha="center")
    style.name_rows(ax, ["model", *map(style.shorten, rivals.index)])
    ax.tick_params(axis="y", pad=8)
    style.error_axis(ax.xaxis, result)
    ax.set_xlim(left=0)
    return ax


def confusion(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot true against predicted classes, shaded by their share of the true class."""
    classes, counts = classes_of(result), result.confusion.to_numpy()
    size, narrow = len(classes), len(classes) <= FEW_CLASSES
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    # The root keeps a few mistakes in a large class visible. Right answers take the blue half.
    shades = np.where(np.eye(size, dtype=bool), -shares, np.sqrt(shares) if size > 2 else shares)
    wide_height = min(style.WIDE, 3.5 + size / 6)
    ax = style.prepare(ax, *((style.NARROW, 3.9) if narrow else (style.WIDE, wide_height)))
    ax.imshow(shades, cmap=style.DIVERGING, vmin=-1.2, vmax=1.2, aspect="auto")
    ax.spines[:].set(visible=True, color=style.PALE)
    ax.set(xlabel="Predicted class", ylabel="True class", xticks=[], yticks=[])
    if size <= _NAMES:
        names = [style.shorten(label, 16 if narrow else 26) for label in classes]
        lettering = {"fontsize": min(9, 400 / size)} if size > _COUNTS else {}
        style.name_ticks(ax.yaxis, range(size), names, **lettering)
        style.name_columns(ax, range(size), names, (32 if narrow else 80) // size, **lettering)
        for rule in (ax.hlines, ax.vlines):
            rule(np.arange(size - 1) + 0.5, -0.5, size - 0.5, color=style.WASH, linewidth=0.5)
    if size <= _COUNTS:
        _write_counts(ax, counts, shades)
    return ax


def mistakes(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the pairs of a true and a predicted class that are confused most often."""
    classes, counts = classes_of(result), result.confusion.to_numpy()
    wrong = np.where(np.eye(len(classes), dtype=bool), 0, counts).ravel()
    worst = np.argsort(-wrong, kind="stable")[: min(_MISTAKES, np.count_nonzero(wrong))]
    if not len(worst):
        raise NotApplicable("The model made no mistakes.")
    ax = style.prepare(ax, height=0.7 + 0.32 * len(worst))
    names = [
        f"{style.shorten(truth, 26)} → {style.shorten(call, 26)}"
        for truth, call in classes[np.column_stack(np.divmod(worst, len(classes)))]
    ]
    style.named_bars(ax, names, wrong[worst], [f"{n:,}" for n in wrong[worst]], style.VERMILION)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set(xlabel="Mistakes (true class → predicted class)", xlim=(0, 1.12 * wrong.max()))
    return ax


def permutations(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the errors under shuffled labels, beside the error under the true ones."""
    if not len(shuffled := checked(result).permuted_errors):
        raise NotApplicable("No labels were shuffled. Pass `permutations=` to `evaluate`.")
    ax = style.prepare(ax, height=2.6)
    observed = result.held_out.balanced_error
    edges = np.histogram_bin_edges([*shuffled, observed], 20)
    bars = ax.bar(
        edges[:-1],
        np.histogram(shuffled, edges)[0],
        0.9 * np.diff(edges),
        align="edge",
        color=style.SILVER,
    )
    line = ax.axvline(observed, color=style.BLUE, linewidth=2)
    entries = [(line, f"true labels, p = {result.p_value:.2g}"), (bars[0], "shuffled labels")]
    style.legend(ax, entries, columns=2)
    label = "Held-out {}" if result.classes is None else "Held-out balanced {}"
    style.error_axis(ax.xaxis, result, label)
    ax.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    ax.set_ylabel("Permutations")
    return ax


def _write_counts(ax: Axes, counts: np.ndarray, shades: np.ndarray) -> None:
    size = "xx-large" if len(counts) == 2 else "medium" if len(counts) <= 6 else "x-small"
    for row, column in np.argwhere((counts > 0) | (len(counts) == 2)):
        colour = "white" if abs(shades[row, column]) > 0.66 else style.BLACK
        text = f"{counts[row, column]:,}"
        ax.text(column, row, text, color=colour, size=size, ha="center", va="center_baseline")
