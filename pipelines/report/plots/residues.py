"""What each residue of one sequence adds to its score."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.report.plots import style

_LETTERS = 110  # the most residues that can each show their letter


def contributions(
    values: ArrayLike,
    sequence: Any = None,
    ax: Axes | None = None,
    *,
    span: tuple[int, int] | None = None,
) -> Axes:
    """Plot one value per residue: upward for the class that is explained, downward against it.

    Parameters
    ----------
    values
        The contribution of each residue.
    sequence : str, Seq or SeqRecord, optional
        The residues, whose letters are shown where they fit.
    span : (int, int), optional
        The first and last position to show, counted from 1.
    """
    heights = np.asarray(values, float)
    if heights.ndim != 1 or not len(heights):
        raise SeqsvmError(f"Expected one value per residue, but their shape is {heights.shape}.")
    letters = "" if sequence is None else str(getattr(sequence, "seq", sequence))
    if sequence is not None and len(letters) != len(heights):
        raise SeqsvmError(f"There are {len(heights):,} values for {len(letters):,} residues.")
    first, last = span or (1, len(heights))
    check_integer("The span's start", first, high=len(heights))
    check_integer("The span's end", last, low=first, high=len(heights))
    heights, letters = heights[first - 1 : last], letters[first - 1 : last]

    ax = style.prepare(ax, style.WIDE, 2.4)
    edges = np.arange(first, last + 2) - 0.5
    ax.stairs(heights.clip(min=0), edges, fill=True, color=style.VERMILION)
    ax.stairs(heights.clip(max=0), edges, fill=True, color=style.BLUE)
    ax.axhline(0, color=style.GREY, linewidth=0.6)
    ax.use_sticky_edges = False
    ax.set(xlim=edges[[0, -1]], xlabel="Position", ylabel="Contribution to the score")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if 0 < len(letters) <= _LETTERS:
        top = ax.secondary_xaxis("top")
        top.spines["top"].set_visible(False)
        size = min(10, 8 * _LETTERS / len(letters))
        style.name_ticks(top.xaxis, edges[1:] - 0.5, letters, family="monospace", size=size)
    return ax
