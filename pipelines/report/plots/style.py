"""The colours, sizes and lettering that all plots share."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from seqsvm.validation.result import Evaluation

# Okabe and Ito's colours, which stay distinct in each kind of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK = PALETTE = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
    "#222222",
)
GREY, SILVER, PALE, WASH = "#6b7480", "#aab2bc", "#d3d8de", "#e6eaee"
DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", ["#004a75", BLUE, "#8cc3e3", "white", "#f2b184", VERMILION, "#8a3b00"]
)

NARROW, WIDE, HEIGHT = 4.2, 8.6, 3.5  # inches: a report fits two narrow plots beside a wide one
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (1, 2.5)), "zorder": 1}
# The model and then its baselines, which differ in their dashes too, for print in grey.
METHOD_LOOKS: Sequence[dict[str, Any]] = (
    {"color": BLUE, "linewidth": 2, "zorder": 3},
    {"color": ORANGE, "linewidth": 1.3, "linestyle": "--"},
    {"color": PURPLE, "linewidth": 1.3, "linestyle": "-."},
    {"color": GREEN, "linewidth": 1.3, "linestyle": ":"},
)

_MANY_POINTS = 1500


class FittedFigure(Figure):
    """A figure that takes the size which its plot asks for."""


def prepare(ax: Axes | None, width: float = NARROW, height: float = HEIGHT) -> Axes:
    """Return `ax`, or new axes, with a light frame. A user's own figure keeps its size."""
    if ax is None:
        from matplotlib import pyplot  # it picks a backend, which reports have no need of

        ax = pyplot.figure(FigureClass=FittedFigure, layout="constrained").subplots()
    if isinstance(ax.figure, FittedFigure):
        ax.figure.set_size_inches(width, height)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY)
    return ax


def shorten(label: object, width: int = 22) -> str:
    """Return a label on one line, without its middle if it is wider than `width` Latin letters."""
    text = " ".join(str(label).encode(errors="replace").decode().split())
    if cell_len(text) <= width:
        return text
    kept = (width - 1) * len(text) // cell_len(text)
    return f"{text[: kept - kept // 3]}…{text[-(kept // 3) :]}"


def name_ticks(axis: Axis, positions: Any, names: Iterable[str], **text: Any) -> None:
    """Put `names` along an axis, exactly as they are written and without tick marks."""
    axis.set_ticks(positions, list(names), **LITERAL, **text)
    axis.set_tick_params(length=0)


def name_columns(ax: Axes, positions: Any, names: Sequence[str], room: int, **text: Any) -> None:
    """Put `names` under the axes, turned if one is longer than `room` letters."""
    if max(map(cell_len, names)) > room:
        angle = 45 if len(names) <= 12 else 90
        text |= {"rotation": angle, "rotation_mode": "anchor", "ha": "right", "va": "center"}
        ax.tick_params(axis="x", pad=7)
    name_ticks(ax.xaxis, positions, names, **text)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Name the rows 0, 1, ... of a chart of horizontal bars, from the top down."""
    name_ticks(ax.yaxis, range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.spines["left"].set_visible(False)


def named_bars(
    ax: Axes, names: Sequence[str], lengths: Any, values: Sequence[str], colours: Any
) -> None:
    """Draw thin bars from the top down, each with its value, and under a name that may be long."""
    rows = [row + 0.18 for row in range(len(names))]
    # The edge keeps a bar of no length in sight.
    bars = ax.barh(
        rows, lengths, 0.32, color=colours, edgecolor=colours, linewidth=1.5, clip_on=False
    )
    ax.bar_label(bars, values, padding=3, fontsize="small")
    for row, name in enumerate(names):
        ax.text(0, row - 0.1, name, fontsize="small", **LITERAL)
    name_rows(ax, [""] * len(names))


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], columns: int = 1, **look: Any) -> None:
    """Add a key above the axes, where it hides no data."""
    key = ax.legend(
        [artist for artist, _ in entries],
        [" "] * len(entries),  # Matplotlib would drop a name that starts with an underscore
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderpad=0,
        borderaxespad=0.5,
        columnspacing=1.2,
        handletextpad=0.5,
        labelspacing=0.3,
        **look,
    )
    for text, (_, name) in zip(key.get_texts(), entries, strict=True):
        text.set(text=name, **LITERAL)


def percent(axis: Axis) -> None:
    """Write the shares on an axis as percentages."""
    axis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))


def error_axis(axis: Axis, result: Evaluation, label: str = "Held-out {}") -> None:
    """Label an axis of errors, which are shares except in regression."""
    axis.set_label_text(label.format("RMSE" if result.classes is None else "error"))
    if result.classes is not None:
        percent(axis)


def class_colours(result: Evaluation) -> dict[Any, str]:
    """Return a colour for each class, the same in every plot. Of many, only the largest get one."""
    if result.positive is not None:
        return {c: VERMILION if c == result.positive else BLUE for c in result.confusion.index}
    largest = result.confusion.sum(axis=1).nlargest(len(PALETTE)).sort_index()
    return dict(zip(largest.index, PALETTE, strict=False))


def dots(count: int) -> dict[str, Any]:
    """Return the look of a scatter of `count` points. Thousands are drawn as one image."""
    many = count > _MANY_POINTS
    size = min(22, max(4, 300 / count**0.5))
    return {"s": size, "alpha": 0.5 if many else 0.8, "linewidths": 0, "rasterized": many}
