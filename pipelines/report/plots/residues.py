"""What each residue of one sequence adds to its score."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.report.plots import style

if TYPE_CHECKING:
    from seqsvm.pipelines.sequences.explanation import Explanation

_LETTERS = 110  # the most residues that can each show their letter


def contributions(
    explanation: "Explanation", ax: Axes | None = None, *, span: tuple[int, int] | None = None
) -> Axes:
    """Plot what each residue adds to a sequence's score, with its letter where there is room.

    Only k-mer kernels split a score among residues. For any other, each influential training
    sequence is drawn as a bar along the stretch that it aligns with, at the height of what it adds.

    Parameters
    ----------
    explanation
        One of those that `explain` yields.
    span : (int, int), optional
        The first and last position to show, counted from 1.
    """
    if not hasattr(explanation, "contributions"):
        raise SeqsvmError(
            "Expected one explanation, such as `next(model.explain([sequence]))`, "
            f"not a {type(explanation).__name__}."
        )
    length = len(explanation.sequence)
    first, last = span or (1, length)
    check_integer("The span's start", first, high=length)
    check_integer("The span's end", last, low=first, high=length)

    ax = style.prepare(ax, style.WIDE, 2.6)
    if explanation.contributions is None:
        _draw_alignments(ax, explanation.supports)
    else:
        _draw_residues(ax, explanation.contributions[first - 1 : last], first)
    style.legend(ax, _key(explanation), columns=3)
    ax.axhline(0, color=style.GREY, linewidth=0.6)
    ax.use_sticky_edges = False
    ax.set_xlim(first - 0.5, last + 0.5)
    name = style.shorten(explanation.id or "the sequence", 60)
    ax.set_xlabel(f"Position in {name}", **style.LITERAL)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if len(letters := explanation.sequence[first - 1 : last]) <= _LETTERS:
        row, size = ax.secondary_xaxis("bottom").xaxis, min(10, 8 * _LETTERS / len(letters))
        style.name_ticks(row, range(first, last + 1), letters, family="monospace", size=size)
        ax.tick_params(axis="x", length=0, pad=size + 8)
    return ax


def _draw_residues(ax: Axes, values: np.ndarray, first: int) -> None:
    edges = first - 0.5 + np.arange(len(values) + 1)
    ax.stairs(values.clip(min=0), edges, fill=True, color=style.VERMILION)
    ax.stairs(values.clip(max=0), edges, fill=True, color=style.BLUE)
    ax.set_ylabel("Contribution")


def _draw_alignments(ax: Axes, supports: pd.DataFrame) -> None:
    aligned = supports.dropna(subset="start")[["contribution", "start", "end"]]
    heights, starts, ends = aligned.to_numpy(float).T
    colours = np.where(heights > 0, style.VERMILION, style.BLUE).tolist()
    ax.hlines(heights, starts + 0.5, ends + 0.5, colors=colours, linewidth=3, alpha=0.8)
    ax.set_ylabel("Contribution of\neach alignment")


def _key(explanation: "Explanation") -> list[tuple[Artist, str]]:
    up, down = "raises the prediction", "lowers it"
    if explanation.target is not None:
        up, down = f"for {style.shorten(explanation.target, 40)}", "against it"
    entries: list[tuple[Artist, str]] = [
        (Patch(color=style.VERMILION), up),
        (Patch(color=style.BLUE), down),
    ]
    if explanation.contributions is not None and round(explanation.rest, 3):
        entries.append((Patch(visible=False), f"other kernels add {explanation.rest:+.3f} in all"))
    return entries
