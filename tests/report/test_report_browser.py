"""Reports in a real browser. These tests skip where there is no Chromium or Chrome."""

import shutil

import pandas as pd
import pytest

from seqsvm import write_report

playwright = pytest.importorskip("playwright.sync_api")

BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

CUT_OFF_TEXT = """[...document.querySelectorAll("svg text")].filter(text => {
    const own = text.getBoundingClientRect(), plot = text.closest("svg").getBoundingClientRect();
    return own.width && (own.left < plot.left - 2 || own.right > plot.right + 2);
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


@pytest.mark.parametrize("fixture", ["microarray", "sequences", "many"])
def test_a_report_loads_cleanly_and_fits_the_screen(fixture, request, page, tmp_path):
    write_report(request.getfixturevalue(fixture), path := tmp_path / "page.html")
    complaints, requests = [], []
    for event in ["console", "pageerror", "dialog"]:
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda made: requests.append(made.url))
    page.goto(path.as_uri())
    for width in [1280, 340]:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(CUT_OFF_TEXT) == []
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def test_labels_are_shown_as_written_and_the_table_can_be_saved(
    microarray, awkward, page, tmp_path
):
    write_report(microarray, path := tmp_path / "page.html")
    page.goto(path.as_uri())
    assert set(awkward) <= set(page.locator(".samples td").all_inner_texts())
    assert set(awkward[1:]) <= set(page.locator("svg text").all_text_contents())
    with page.expect_download() as saving:
        page.get_by_role("link", name="TSV").click()
    assert len(pd.read_csv(saving.value.path(), sep="\t")) == microarray.n_samples
