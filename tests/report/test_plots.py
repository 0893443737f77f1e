import io
from copy import copy
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score
from sklearn.naive_bayes import GaussianNB

from seqsvm import RFE, SVC, SeqsvmError, SequenceClassifier, evaluate, plots
from seqsvm.pipelines.report.plots import style

FIXTURES = {
    "binary": ["baselines", "roc", "precision_recall", "calibration", "confusion", "permutations"],
    "many": ["mistakes"],
    "regression": ["predicted", "residuals"],
    "microarray": ["error_curve", "stability", "heat_map"],
    "sequences": ["kernel_comparison", "kernel_map", "similarity"],
}


def key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def row_names(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


@pytest.mark.parametrize(
    ("fixture", "name"), [(fixture, name) for fixture in FIXTURES for name in FIXTURES[fixture]]
)
def test_a_plot_uses_the_given_axes_and_changes_nothing_else(fixture, name, request, ax):
    result = request.getfixturevalue(fixture)
    settings, size = matplotlib.rcParams.copy(), ax.figure.get_size_inches()
    assert getattr(plots, name)(result, ax=ax) is ax
    assert ax.has_data()
    assert_array_equal(ax.figure.get_size_inches(), size)
    assert matplotlib.rcParams.copy() == settings
    assert not pyplot.get_fignums()


def test_without_axes_a_plot_opens_a_figure_of_a_fitting_size(binary, many):
    small, large = plots.confusion(binary).figure, plots.confusion(many).figure
    assert pyplot.get_fignums() == [small.number, large.number]
    assert large.get_figheight() > 2 * small.get_figheight()
    pyplot.close("all")


@pytest.mark.parametrize(
    ("plot", "oracle"),
    [(plots.roc, roc_auc_score), (plots.precision_recall, average_precision_score)],
)
def test_a_curve_has_the_area_of_the_positive_class(plot, oracle, binary, ax):
    table = binary.predictions
    expected = oracle(table["truth"] == "ill", table["score"])
    x, y = plot(binary, ax).lines[0].get_data()
    assert abs(np.trapezoid(y, x)) == pytest.approx(expected, abs=2e-3)
    assert key(ax) == [f"model ({expected:.3f})"]


def test_of_many_classes_the_weakest_are_named(many, ax):
    weakest = many.per_class["auc"].nsmallest(3)
    expected = [f"{name} ({area:.3f})" for name, area in weakest.items()]
    assert key(plots.roc(many, ax)) == [*expected, "57 other classes"]


def test_calibration_points_average_to_the_stated_and_the_true_share(binary, ax):
    table = binary.predictions
    stated = table["probability"].where(table["prediction"] == "ill", 1 - table["probability"])
    x, y = plots.calibration(binary, ax).lines[-1].get_data()
    order, start = np.argsort(stated.to_numpy()), 0
    for mean, share in zip(x, y, strict=True):  # each point is a run of the sorted samples
        running = stated.iloc[order[start:]].expanding().mean().to_numpy()
        stop = start + 1 + np.flatnonzero(np.isclose(running, mean, rtol=1e-9))[-1]
        assert stop - start >= 8
        assert share == pytest.approx((table["truth"].iloc[order[start:stop]] == "ill").mean())
        start = stop
    assert start == len(table)


def test_confusion_has_true_classes_as_rows(binary, ax):
    expected = confusion_matrix(binary.predictions["truth"], binary.predictions["prediction"])
    assert expected[0, 1] != expected[1, 0]
    written = {text.get_position(): text.get_text() for text in plots.confusion(binary, ax).texts}
    assert written == {(column, row): str(n) for (row, column), n in np.ndenumerate(expected)}


def test_mistakes_lead_with_the_commonest(many, ax):
    wrong = many.predictions.query("truth != prediction").value_counts(["truth", "prediction"])
    plots.mistakes(many, ax)
    names = [tuple(text.get_text().split(" → ")) for text in ax.texts if "→" in text.get_text()]
    assert [bar.get_width() for bar in ax.patches] == wrong[names].tolist() == wrong[:10].tolist()


def test_an_elimination_by_itself_has_an_error_curve(blobs, ax):
    result = evaluate(RFE(SVC("linear"), 2), *blobs(["a", "b"], spread=0.5))
    counts, errors = plots.error_curve(result, ax).lines[0].get_data()
    assert sorted(counts) == [2, 3, 4, 5, 6]
    assert errors[np.argmin(counts)] == pytest.approx(result.error)


def test_heat_map_rows_hold_the_probes_that_they_name(microarray, ax):
    values = microarray.tables["expression"].rename(columns={"probe10": "<b>$BRCA$"})
    image = plots.heat_map(microarray, ax).images[0].get_array()
    by_class = values.groupby(microarray.tables["classes"]["truth"]).mean()
    names = {style.shorten(name): name for name in values}
    expected = by_class[[names[name] for name in row_names(ax)]].T
    assert_allclose(image.reshape(30, 6, 6).mean(axis=2), expected, atol=1e-6)


def test_similarity_shows_a_model_that_fails_only_on_remote_sequences(binary, ax):
    result = copy(binary)
    result.columns = pd.DataFrame({"similarity": 0.9 - 0.8 * binary.held_out.losses})
    assert 0.05 < binary.error < 0.25
    result.columns["similarity"] += np.linspace(0, 0.01, 120)
    _, accuracy = plots.similarity(result, ax).lines[0].get_data()
    assert_allclose(accuracy, [1 - 4 * binary.error, 1, 1, 1])


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", ["roc", "confusion", "stability", "heat_map"])
def test_labels_are_not_read_as_mathematics(name, microarray, ax):
    getattr(plots, name)(microarray, ax)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    assert "$x$" in svg.getvalue()
    assert "_рак" in svg.getvalue()


def test_two_labels_on_one_line_make_no_formula(blobs, ax):
    plots.mistakes(evaluate(GaussianNB(), *blobs(["a$^", "^$b"], spread=0.1)), ax)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    assert ">a$^ → ^$b<" in svg.getvalue()


@pytest.mark.parametrize(
    ("name", "fixture", "message"),
    [
        ("roc", "regression", "needs classes"),
        ("predicted", "binary", "for regression"),
        ("heat_map", "binary", "ExpressionClassifier"),
        ("similarity", "binary", "SequenceClassifier"),
        ("permutations", "many", "permutations="),
        ("confusion", "awkward", "not a list"),
        ("contributions", "binary", "explain"),
    ],
)
def test_a_plot_that_does_not_apply_says_why_and_opens_no_figure(name, fixture, message, request):
    with pytest.raises(SeqsvmError, match=message):
        getattr(plots, name)(request.getfixturevalue(fixture))
    assert not pyplot.get_fignums()


def test_calibration_needs_probabilities_and_roc_needs_two_classes(blobs):
    X, y = blobs(["a", "b"])
    with pytest.raises(SeqsvmError, match="no probabilities"):
        plots.calibration(evaluate(RidgeClassifier(), X, y))
    with pytest.raises(SeqsvmError, match="one class"):
        plots.roc(evaluate(GaussianNB(), X, y, test=(X[y == "a"], y[y == "a"])))


def test_contributions_peak_at_the_motif(peptides, ax):
    X, y = peptides
    explanation = next(SequenceClassifier("spectrum:k=3").fit(X, y).explain(X[:1]))
    plots.contributions(explanation, ax, span=(5, 30))
    (up, edges, _), (down, _, _) = (patch.get_data() for patch in ax.patches)
    assert_allclose(up + down, explanation.contributions[4:30])
    assert 11 <= edges[np.abs(up + down).argmax()] + 0.5 <= 16
    letters = ax.child_axes[0].get_xticklabels()
    assert "".join(t.get_text() for t in letters if 11 <= t.get_position()[0] <= 16) == "WWHHCC"
    with pytest.raises(SeqsvmError, match="from 5 to 40"):
        plots.contributions(explanation, span=(5, 41))


def test_an_alignment_model_shows_the_stretches_that_align(peptides, ax):
    X, y = peptides
    model = SequenceClassifier("smith-waterman").fit(X[1:], y[1:])
    bars = plots.contributions(next(model.explain(X[:1])), ax).collections[0].get_segments()
    assert key(ax) == ["for <script>", "against it"]
    assert len(bars) == 5
    assert all(start < 11 and end > 16 and height < 0 for (start, height), (end, _) in bars)


@pytest.mark.parametrize(
    "cones",  # projections of linear RGB onto what protanopes and deuteranopes see (Viénot)
    [
        [[0.112, 0.888, 0], [0.112, 0.888, 0], [0.004, -0.004, 1]],
        [[0.293, 0.707, 0], [0.293, 0.707, 0], [-0.022, 0.022, 1]],
    ],
)
def test_colours_stay_apart_for_colour_blind_readers(cones):
    def seen(colour):
        return (np.array(cones) @ np.array(to_rgb(colour)) ** 2.2).clip(0) ** (1 / 2.2)

    def closest(colours):
        return min(np.linalg.norm(seen(a) - seen(b)) for a, b in combinations(colours, 2))

    assert closest(style.PALETTE) > 0.1 > closest(matplotlib.color_sequences["tab10"][:7])
