"""The product among forks, threads, workers and folders that it cannot write."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import seqsvm
from seqsvm.core.config import thread_count
from seqsvm.kernels import LocalAlignment

rng = np.random.default_rng(0)
X = ["".join(rng.choice(list("ACDEFGHIKL"), 60)) for _ in range(300)]
y = np.arange(300) % 3

SMALL_JOB = """
from seqsvm.kernels import alphabets
print(alphabets._sum_runs(*map(alphabets.np.array, ([0, 1, 1], [0, 3], [2.0, 3.0])))[0])
print(len(alphabets._sum_runs.stats.cache_misses))
"""


def scores(_=None):
    with seqsvm.config(n_jobs=2):
        return seqsvm.SVC(kernel=LocalAlignment()).fit(X, y).decision_function(X[:50])


def start_python(code, folder, **variables):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
    environment |= {"PYTHONDONTWRITEBYTECODE": "1"} | {k: str(v) for k, v in variables.items()}
    command = [sys.executable, "-c", code]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


def output_of(process):
    lines = process.communicate()[0].split()
    assert process.returncode == 0
    return lines


@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_fork():
    expected = scores()
    with get_context("fork").Pool(2) as pool:
        for found in pool.map_async(scores, range(2)).get(timeout=200):
            assert_array_equal(found, expected)


def test_from_several_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(scores, range(4))
    assert_array_equal(others, [first] * 3)


def test_joblib_workers_share_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    counts = joblib.Parallel(n_jobs=2)(joblib.delayed(thread_count)() for _ in range(2))
    assert counts == [max(1, thread_count() // 2)] * 2


def test_an_install_that_cannot_be_written_and_no_home(tmp_path):
    package = tmp_path / "seqsvm"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(seqsvm.__file__).parent, package, ignore=ignored)
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()  # a file in the way stops even root
    assert output_of(start_python(SMALL_JOB, tmp_path, HOME=os.devnull)) == ["8.0", "1"]
    assert not list(tmp_path.rglob("*.nbc"))


def test_jobs_that_fill_the_cache_together(tmp_path):
    jobs = [start_python(SMALL_JOB, tmp_path, NUMBA_CACHE_DIR=tmp_path) for _ in range(4)]
    assert [output_of(job)[0] for job in jobs] == ["8.0"] * 4
    assert output_of(start_python(SMALL_JOB, tmp_path, NUMBA_CACHE_DIR=tmp_path)) == ["8.0", "0"]


def test_an_upgrade_of_a_callee_in_another_file_recompiles_its_caller(tmp_path):
    header = "from seqsvm.core.jit import inline, jit\n"
    caller = "from callee import value\n@jit\ndef call():\n    return value()\n"
    (tmp_path / "caller.py").write_text(header + caller)
    for version in "12":
        (tmp_path / "callee.py").write_text(
            f"{header}@inline\ndef value():\n    return {version}\n"
        )
        os.utime(tmp_path / "callee.py", (0, 0))
        assert output_of(start_python("import caller; print(caller.call())", tmp_path)) == [version]
    assert len(list(tmp_path.rglob("*.nbc"))) == 1
