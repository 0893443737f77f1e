"""The examples in the README, the docs and the docstrings, run as a reader would run them."""

import doctest
import os
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import seqsvm

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    """Yield the Python blocks, and the shell blocks that call seqsvm."""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python" or (language == "bash" and re.search("^seqsvm ", code, re.M)):
            yield language, code


@pytest.mark.parametrize("page", [p for p in PAGES if any(blocks(p))], ids=lambda page: page.name)
def test_examples_run(page, examples, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(examples)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {"__name__": "example"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            done = subprocess.run(["bash", "-eo", "pipefail", "-c", code], capture_output=True)
            assert done.returncode == 0, f"{code}\n{done.stderr.decode()}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_docstring_examples_print_what_they_say():
    attempted = 0
    for found in pkgutil.walk_packages(seqsvm.__path__, "seqsvm."):
        if ">>>" in Path(found.module_finder.find_spec(found.name).origin).read_text():
            result = doctest.testmod(import_module(found.name))
            assert not result.failed, found.name
            attempted += result.attempted
    assert attempted
