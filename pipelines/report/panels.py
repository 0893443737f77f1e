"""Which plots a report holds, what it says under each, and their SVG."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG

from seqsvm.pipelines.report import plots
from seqsvm.pipelines.report.plots.errors import FEW_CLASSES
from seqsvm.pipelines.report.plots.inputs import NotApplicable
from seqsvm.pipelines.report.plots.style import NARROW, PALETTE, FittedFigure
from seqsvm.validation.result import Evaluation

Plot = Callable[[Evaluation, Axes], Axes]

_INK = "#1f2933"
_SETTINGS = {
    "svg.fonttype": "none",  # text stays text, so the browser's fonts cover every script
    "svg.hashsalt": "seqsvm",  # the same result gives the same bytes
    "font.size": 9,
    "figure.dpi": 200,
    "figure.facecolor": "none",
    "figure.edgecolor": "none",
    "axes.facecolor": "none",
} | dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], _INK)


class Panel(NamedTuple):
    """A plot with its words, ready for the page."""

    title: str
    caption: str
    svg: Markup
    wide: bool


def draw_panels(result: Evaluation) -> dict[str, list[Panel]]:
    """Return the panels of each section, leaving out those that do not apply to the result."""
    sections = {
        "verdict": _verdict(result),
        "performance": _performance(result),
        "probes": _probes(result),
        "sequences": _sequences(result),
    }
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        return {
            name: [panel for entry in entries if (panel := _draw(*entry))]
            for name, entries in sections.items()
        }


_Entry = tuple[Plot, Evaluation, str, str]


def _verdict(result: Evaluation) -> Iterator[_Entry]:
    yield plots.baselines, result, "Error beside the baselines", "Bars are 95% intervals."


def _performance(result: Evaluation) -> Iterator[_Entry]:
    if result.positive is not None:
        roc = (
            f"How well the scores rank “{result.positive}” above the other class. The dot marks "
            "the calls that the model makes, and the diagonal is chance."
        )
        precision = "The dotted line is chance."
    else:
        roc = "Each class against all the others. The diagonal is chance."
        precision = "Each class against all the others."
    precision = f"The share of calls that are right, as more of a class is found. {precision}"
    many = " The weakest are in colour." * (len(result.confusion) > len(PALETTE))
    yield plots.roc, result, "ROC curve", f"{roc}{many} In brackets: the AUC."
    caption = f"{precision}{many} In brackets: the average precision."
    yield plots.precision_recall, result, "Precision and recall", caption
    caption = "Right answers are blue and mistakes orange, darker for more of the true class."
    repeats = " A sample counts once per repeat." * (
        len(result.held_out.samples) > result.n_samples
    )
    yield plots.confusion, result, "Confusion matrix", caption + repeats
    caption = "Probabilities can be taken at face value where the points lie on the diagonal."
    yield plots.calibration, result, "Calibration", caption
    if len(result.confusion) > FEW_CLASSES:
        caption = "The largest counts off the diagonal of the confusion matrix."
        yield plots.mistakes, result, "Commonest mistakes", caption + repeats
    caption = "One point per held-out sample. A perfect model would lie on the diagonal."
    yield plots.predicted, result, "Predicted and true values", caption
    caption = "A curve or a funnel shows where the model is biased, or less precise."
    yield plots.residuals, result, "Residuals", caption
    caption = (
        "What chance alone achieves, with the labels shuffled. The further the line is to the left "
        "of the bars, the less likely it is that the result is luck."
    )
    yield plots.permutations, result, "Permutation test", caption


def _probes(result: Evaluation) -> Iterator[_Entry]:
    caption = (
        "Features were selected without the samples that score them. The lowest point is luck as "
        "much as merit, so it is no estimate of the error: the dashed line is."
    )
    yield plots.error_curve, result, "Errors against features remaining", caption
    caption = (
        "Each fold selected its own probes. A short bar marks one that hangs on a few samples. A "
        "long one proves less, since the folds share most of their samples."
    )
    yield plots.stability, result.cross_validation or result, "Stability of the selection", caption
    caption = (
        "The heaviest probes, with each class's most typical samples first. They were chosen with "
        "these samples' labels, which makes even noise look split. Only the verdict is evidence."
    )
    yield plots.heat_map, result, "The signature", caption


def _sequences(result: Evaluation) -> Iterator[_Entry]:
    caption = (
        "Sequences in groups of about equal size, from remote to close. The left end shows what to "
        "expect for a sequence that is unlike the training set."
    )
    yield plots.similarity, result, "Reach beyond the training set", caption
    caption = (
        "Kernel principal components of the training sequences, found without their labels. "
        "What overlaps in two dimensions may still be apart in the rest."
    )
    yield plots.kernel_map, result, "Kernel PCA map", caption
    caption = (
        "Kernels were compared within each training set, and are listed by their loss there, best "
        "first. Picking a winner flatters its error here a little, but not the verdict's."
    )
    yield plots.kernel_comparison, result, "Kernel comparison", caption


def _draw(plot: Plot, result: Evaluation, title: str, caption: str) -> Panel | None:
    figure = FittedFigure(layout="constrained")
    try:
        plot(result, figure.subplots())
    except NotApplicable:
        return None
    document = io.StringIO()
    FigureCanvasSVG(figure).print_svg(document)  # `savefig` would draw everything twice
    # Within a page, the file's header is of no use and its numbered group ids would repeat.
    body = re.sub(r'<g id="[^"]*"', "<g", document.getvalue().split("</metadata>", 1)[1])
    width, height = 72 * figure.get_size_inches()
    opening = Markup('<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">')
    svg = opening.format(width, height, title) + Markup(body)
    return Panel(title, caption, svg, wide=figure.get_figwidth() > NARROW)
