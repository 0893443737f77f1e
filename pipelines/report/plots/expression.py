"""What selecting probes does to the error, and which probes it keeps."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from seqsvm.core.checks import check_integer
from seqsvm.pipelines.microarray.tables import TOP
from seqsvm.pipelines.report.plots import style
from seqsvm.pipelines.report.plots.inputs import NotApplicable, table_of
from seqsvm.validation.result import Evaluation

_MODEL = "an ExpressionClassifier"
_METHODS = {"rfe": "recursive elimination", "filter": "filter"}
_COLOUR_LIMIT = 2.5  # standard deviations


def error_curve(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the held-out error against the number of features left, for each way to select them."""
    curves = table_of(result, "curve", f"{_MODEL} or an RFE")
    ax = style.prepare(ax, height=4)
    entries: list[tuple[Artist, str]] = []
    looks = zip(style.PALETTE, "os^v", strict=False)
    for (method, curve), (colour, marker) in zip(
        curves.groupby("method", sort=False), looks, strict=False
    ):
        x, y = curve["n_features"], curve["error"]
        (line,) = ax.plot(x, y, marker=marker, color=colour, markersize=4, clip_on=False)
        entries.append((line, _METHODS.get(method, method)))
    final = ax.axhline(result.error, color=style.BLACK, linewidth=0.9, linestyle="--", zorder=1)
    majority = ax.axhline(result.majority_error, **style.GUIDE)
    style.legend(ax, [*entries, (final, "final model"), (majority, "majority class")], columns=2)
    ax.set(xscale="log", xlabel="Features remaining")
    ax.xaxis.set_inverted(True)
    ax.set_ylim(0, 1.08 * max(curves["error"].max(), result.majority_error, result.error, 0.05))
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.xaxis.set_minor_formatter("")
    style.error_axis(ax.yaxis, result)
    return ax


def stability(result: Evaluation, ax: Axes | None = None, *, n_probes: int = 20) -> Axes:
    """Plot how often the folds selected each of the `n_probes` most stable probes."""
    check_integer("n_probes", n_probes)
    probes = table_of(result, "selection", _MODEL).head(n_probes)
    if result.settings["n_folds"] == 1:
        raise NotApplicable("Stability needs several folds. Pass `cv=` to `evaluate`.")
    ax = style.prepare(ax, height=0.8 + 0.16 * len(probes))
    rows = np.arange(len(probes))
    selected = ax.barh(rows, probes["frequency"], 0.72, color="#bcdcf0")
    heaviest = ax.barh(rows, probes["top_frequency"], 0.72, color=style.BLUE)
    style.legend(ax, [(heaviest[0], f"among the {TOP} heaviest"), (selected[0], "selected")])
    style.name_rows(ax, _probe_names(probes))
    ax.tick_params(axis="y", labelsize="small")
    ax.set(xlim=(0, 1), xlabel="Share of folds")
    style.percent(ax.xaxis)
    return ax


def heat_map(result: Evaluation, ax: Axes | None = None, *, n_probes: int = 40) -> Axes:
    """Plot the standardised expression of the most stable probes in the training samples."""
    check_integer("n_probes", n_probes)
    values = table_of(result, "expression", _MODEL).iloc[:, :n_probes]
    codes, classes = pd.factorize(result.tables["classes"]["truth"], sort=True)
    means = values.groupby(codes).mean().to_numpy()
    # Probes go by the class they are highest in, and samples by how typical of their class.
    probes = np.lexsort([-np.ptp(means, axis=0), means.argmax(axis=0)])
    samples = np.lexsort([-np.vecdot(values.to_numpy(), means[codes]), codes])
    foot = 0.9 if len(classes) == 2 else 1.8  # more classes may have their names turned
    ax = style.prepare(ax, style.WIDE, foot + 0.125 * max(12, len(probes)))
    image = ax.imshow(values.to_numpy()[samples].T[probes], cmap=style.DIVERGING, aspect="auto")
    image.set_clim(-_COLOUR_LIMIT, _COLOUR_LIMIT)
    selection = result.tables["selection"].set_index("probe", drop=False)
    names = _probe_names(selection.loc[values.columns[probes]])
    style.name_ticks(ax.yaxis, range(len(names)), names, fontsize="small")
    _mark_classes(ax, classes, np.bincount(codes))
    ax.spines[:].set_visible(False)
    key = ax.figure.colorbar(image, ax=ax, shrink=0.5, aspect=18, pad=0.02, ticks=range(-2, 3))
    key.set_label("Standard deviations")
    key.ax.spines[:].set_visible(False)
    return ax


def _mark_classes(ax: Axes, classes: pd.Index, sizes: np.ndarray) -> None:
    ends = sizes.cumsum() - 0.5
    for end in ends[:-1]:
        ax.axvline(end, color=style.BLACK, linewidth=1.2)
    names = [f"{style.shorten(c)} ({size:,})" for c, size in zip(classes, sizes, strict=True)]
    centres = ends - sizes / 2
    style.name_columns(ax, centres, names, room=int(85 * np.diff(centres).min() / sizes.sum()))
    ax.set_xlabel("Training samples, by class")


def _probe_names(probes: pd.DataFrame) -> list[str]:
    """Name each probe by its gene, adding its own id where two probes share one."""
    probe, gene = probes["probe"].astype(str), probes["gene"]
    names = gene.mask(gene.duplicated(keep=False), gene + " " + probe).mask(gene == "", probe)
    return [style.shorten(name) for name in names]
