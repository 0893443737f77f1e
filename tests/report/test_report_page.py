import hashlib
import io
import re
from base64 import b64decode
from copy import copy
from html import escape, unescape

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB

from seqsvm import ExpressionClassifier, SeqsvmError, evaluate, write_report
from seqsvm.pipelines.report import prose

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLASSIFIER = ["ROC curve", "Precision and recall", "Confusion matrix", "Calibration"]
PROBES = ["Errors against features remaining", "Stability of the selection", "The signature"]
KERNELS = ["Reach beyond the training set", "Kernel PCA map", "Kernel comparison"]


@pytest.fixture
def render(tmp_path):
    def page(result, **options):
        write_report(result, tmp_path / "page.html", **options)
        return (tmp_path / "page.html").read_text("utf-8")

    return page


def plot_titles(page):
    return set(re.findall(r'<svg [^>]*aria-label="([^"]*)"', page)) - {"Error beside the baselines"}


def sample_rows(page):
    table = page.split('<table class="samples">')[1].split("</table>")[0]
    rows = [row.rstrip().split("<td>") for row in table.split("<tr")[2:]]
    return [("wrong" in mark, *map(unescape, cells)) for mark, *cells in rows]


def download(page):
    content = b64decode(re.search(r"tab-separated-values;base64,([^\"]*)", page)[1])
    return pd.read_csv(io.BytesIO(content), sep="\t")


@pytest.mark.parametrize(
    ("fixture", "titles"),
    [
        ("binary", [*CLASSIFIER, "Permutation test"]),
        ("many", [*CLASSIFIER, "Commonest mistakes"]),
        ("regression", ["Predicted and true values", "Residuals"]),
        ("microarray", CLASSIFIER + PROBES),
        ("sequences", CLASSIFIER + KERNELS),
    ],
)
def test_each_kind_of_result_gets_its_plots_under_its_verdict(fixture, titles, request, render):
    result = request.getfixturevalue(fixture)
    page = render(result)
    assert plot_titles(page) == set(titles)
    assert unescape(page).index(result.verdict) < unescape(page).index("<svg")
    assert len(sample_rows(page)) == result.n_samples
    assert "://" not in page
    assert not re.search(r">[^<]*\bnan\b", page)


def test_an_independent_test_set_is_reported_with_the_folds_on_its_training_set(blobs, render):
    X, y = blobs(["a", "b"], n_features=30)
    model, test = ExpressionClassifier(log="no"), (X[20:], y[20:])
    alone = render(evaluate(model, X[:20], y[:20], test=test))
    assert plot_titles(alone) == {*CLASSIFIER, *PROBES} - {"Stability of the selection"}
    assert "These samples were an independent test set, after training on 20" in alone
    both = evaluate(model, X[:20], y[:20], cv=2, test=test)
    page = render(both)
    assert plot_titles(page) == {*CLASSIFIER, *PROBES}
    assert both.cross_validation.verdict in page


@pytest.mark.parametrize("labels", [[False, True], [0, 1], [0, 1, 2], ["a", "b", "c"]])
@pytest.mark.parametrize("n_tested", [1, 2])
def test_tiny_test_sets_and_models_without_probabilities(labels, n_tested, blobs, render):
    X, y = blobs(labels, spread=3)
    page = render(evaluate(RidgeClassifier(), X, y, test=(X[:n_tested], y[:n_tested])))
    assert plot_titles(page) == set(CLASSIFIER[:3] if n_tested == 2 else ["Confusion matrix"])
    assert {row[2] for row in sample_rows(page)} == set(map(str, labels[:n_tested]))
    assert not re.search(r">[^<]*\bnan\b", page)


def test_mistakes_are_marked_and_come_first_with_the_most_confident_on_top(binary, render):
    rows = sample_rows(render(binary))
    wrong = binary.predictions.query("truth != prediction").sort_values("probability")
    assert [row[1] for row in rows[: len(wrong)]] == wrong.index[::-1].tolist()
    assert [row[0] for row in rows] == [row[2] != row[3] for row in rows]


def test_users_text_stays_text_in_the_page_and_in_the_spreadsheet(microarray, awkward, render):
    result = copy(microarray)
    result.notes = ["<u>note"]
    page = render(result, title="<u>title", command="<u>command", inputs=["<u>file"])
    assert not re.search("<(script|u|b)>", page)
    for text in ["<u>title", "<u>note", "<u>command", "<u>file", "<b>$BRCA$"]:
        assert escape(text) in page
    assert set(awkward) <= {row[1] for row in sample_rows(page)}
    assert download(page)["id"][:6].tolist() == [x.replace("=", "'=") for x in awkward]


def test_20000_samples_fit_in_3_mb_and_all_can_be_saved(blobs, render):
    X, y = blobs(["a", "b"], per_class=10_000)
    page = render(evaluate(GaussianNB(), X, y))
    assert len(page.encode()) < 3e6
    assert download(page)["id"].tolist() == X.index.tolist()
    assert f"The first {len(sample_rows(page)):,} are listed" in page


def test_the_page_holds_what_is_needed_to_repeat_the_run(blobs, render, tmp_path):
    (source := tmp_path / "samples.tsv").write_bytes(b"id\tlabel\n")
    result = evaluate(GaussianNB(), *blobs(["a", "b"]), random_state=731)
    page = render(result, inputs=[source, None, "-"], command="seqsvm evaluate")
    assert f"9 bytes, SHA-256 {hashlib.sha256(source.read_bytes()).hexdigest()}" in page
    for text in ["seed 731", "var_smoothing", np.__version__, "<pre>seqsvm evaluate</pre>"]:
        assert text in page


def test_the_page_does_not_depend_on_matplotlibs_settings_nor_change_them(regression, render):
    plain = render(regression)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "svg.image_inline": False}):
        assert render(regression) == plain
        assert matplotlib.rcParams["font.size"] == 30


def test_a_report_never_replaces_its_input(binary, tmp_path):
    (source := tmp_path / "samples.tsv").write_text("kept")
    with pytest.raises(SeqsvmError, match="also an input"):
        write_report(binary, source, inputs=[source])
    assert source.read_text() == "kept"


@pytest.mark.parametrize(
    ("standing", "words", "tone"),
    [
        (["better"], "beats the A baseline", "good"),
        (["better", "better"], "beats every baseline", "good"),
        (["better", "level"], "beats the A baseline, but not clearly the B baseline", "unsure"),
        (["level", "better"], "is not clearly better than the A baseline", "unsure"),
        (["better", "worse"], "does worse than the B baseline", "bad"),
    ],
)
def test_the_headline_claims_no_more_than_the_comparisons(standing, words, tone, binary):
    result = copy(binary)
    result.baselines = pd.DataFrame({"model_is": standing}, ["A", "B"][: len(standing)])
    assert prose.headline(result) == (f"The model {words}.", tone)


def test_methods_state_the_samples_the_scheme_and_the_error(blobs):
    X, y = blobs(["a", "b"], spread=0.3)
    result = evaluate(GaussianNB(), X, y, cv=3, groups=np.arange(30) // 3)
    error = (result.predictions["prediction"] != y).mean()
    for words in ["“a” (n = 15)", "“b” as positive", "3-fold", "10 groups", f"was {error:.1%} ("]:
        assert words in prose.methods(result)
