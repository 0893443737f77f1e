import io
import os
import shutil
import signal
from multiprocessing import get_context

import numpy as np
import pytest
from numpy.testing import assert_allclose

import seqsvm
from seqsvm.kernels import SmithWaterman, parse_kernel
from seqsvm.pipelines import gram_file

rng = np.random.default_rng(0)
X = ["".join(rng.choice(list("ACDEFGHIKLMNPQRSTVWY"), 5 + n)) for n in rng.permutation(35)]
N_BLOCKS = 10


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(gram_file, "_BLOCK", 10)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "gram.npy"


def before_each_block(monkeypatch, action):
    gram, calls = SmithWaterman.gram, []

    def counted(*arguments):
        calls.append(None)
        action(len(calls))
        return gram(*arguments)

    monkeypatch.setattr(SmithWaterman, "gram", counted)
    return calls


def write_until_killed(path):
    def work():
        before_each_block(
            pytest.MonkeyPatch(), lambda n: n == 5 and os.kill(os.getpid(), signal.SIGKILL)
        )
        with seqsvm.config(n_jobs=1):
            seqsvm.write_gram(SmithWaterman(), X, path)

    SmithWaterman()(X)  # compile here, once
    child = get_context("fork").Process(target=work)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL


@pytest.mark.parametrize("spec", ["local-alignment+0.3*composition", "edit-distance", "spectrum"])
def test_blocks_make_the_kernels_matrix(path, spec):
    seqsvm.write_gram(parse_kernel(spec), iter(X), path)
    found = np.load(path)
    assert_allclose(found, parse_kernel(spec)(X), rtol=1e-6)
    assert (found == found.T).all()
    assert list(path.parent.iterdir()) == [path]


def test_a_killed_run_resumes_to_the_same_bytes(path, monkeypatch):
    expected = io.BytesIO()
    np.save(expected, SmithWaterman()(X))
    path.write_text("earlier")
    write_until_killed(path)
    assert path.read_text() == "earlier"
    with pytest.raises(ValueError):
        np.load(f"{path}.partial")
    calls = before_each_block(monkeypatch, lambda n: None)
    seqsvm.write_gram(SmithWaterman(), X, path)
    assert len(calls) == N_BLOCKS - 4
    assert path.read_bytes() == expected.getvalue()


def test_a_block_that_never_reached_the_disk_is_computed_again(path):
    write_until_killed(path)
    [partial] = path.parent.iterdir()
    with partial.open("r+b") as file:
        file.write(bytes(400))
    seqsvm.write_gram(SmithWaterman(), X, path)
    assert (np.load(path) == SmithWaterman()(X)).all()


@pytest.mark.parametrize(
    ("kernel", "sequences"),
    [(SmithWaterman(gap_open=10), X), (SmithWaterman(), X[::-1]), (SmithWaterman(), X[:5])],
)
def test_other_inputs_do_not_resume_and_lose_nothing(path, kernel, sequences):
    write_until_killed(path)
    [partial] = path.parent.iterdir()
    before = partial.read_bytes()
    with pytest.raises(seqsvm.SeqsvmError, match="other sequences or another kernel"):
        seqsvm.write_gram(kernel, sequences, path)
    assert partial.read_bytes() == before


def test_bad_input_leaves_no_file(path):
    with pytest.raises(seqsvm.SeqsvmError, match="no residue"):
        seqsvm.write_gram(SmithWaterman(), [*X, "MK?"], path)
    assert not list(path.parent.iterdir())


def test_a_matrix_larger_than_the_disk_is_refused_at_once(path, monkeypatch):
    usage = shutil.disk_usage(path.parent)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(seqsvm.SeqsvmError, match="are free"):
        seqsvm.write_gram(SmithWaterman(), X, path)
    assert not list(path.parent.iterdir())
