import os
import signal
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import seqsvm
from seqsvm.core.cluster import dask_executor
from seqsvm.core.progress import showing_progress
from seqsvm.kernels import SmithWaterman, parse_kernel

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        yield cluster


@pytest.fixture
def on_cluster(cluster):
    @contextmanager
    def working():
        with dask_executor(cluster.scheduler_address) as executor, seqsvm.config(executor=executor):
            before = cluster.scheduler.n_tasks
            yield
            assert cluster.scheduler.n_tasks > before

    return working


def random_sequences(count, length):
    rng = np.random.default_rng(0)
    return ["".join(rng.choice(list("ACDEFGHIKLMNPQRSTVWY"), length)) for _ in range(count)]


@pytest.mark.parametrize(
    "spec",
    ["local-alignment+0.3*composition", "edit-distance", "subsequence"],
)
def test_tiles_give_the_same_matrix(on_cluster, spec):
    X, kernel = random_sequences(300, 40), parse_kernel(spec)
    expected = kernel(X)
    with on_cluster():
        assert_array_equal(kernel(X), expected)


def test_folds_and_permutations_give_the_same_result(on_cluster):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 5)), np.arange(40) % 2
    expected = seqsvm.evaluate(seqsvm.SVC(), X, y, cv=4, permutations=5)
    with on_cluster():
        found = seqsvm.evaluate(seqsvm.SVC(), X, y, cv=4, permutations=5)
    assert found.predictions.equals(expected.predictions)
    assert_array_equal(found.permuted_errors, expected.permuted_errors)


def test_a_matrix_file_is_the_same(on_cluster, tmp_path):
    X = random_sequences(1100, 10)
    with on_cluster():
        seqsvm.write_gram(SmithWaterman(), X, tmp_path / "gram.npy")
    assert_array_equal(np.load(tmp_path / "gram.npy"), SmithWaterman()(X))


def test_a_worker_killed_midway_changes_nothing(cluster, on_cluster):
    X, finished = random_sequences(900, 100), []

    def kill_after_three_tiles(cost):
        finished.append(cost)
        if len(finished) == 3:
            os.kill(cluster.workers[0].pid, signal.SIGKILL)

    @contextmanager
    def display(label, total):
        yield kill_after_three_tiles

    with on_cluster(), showing_progress(display):
        found = SmithWaterman()(X)
    assert len(finished) > 6
    assert_array_equal(found, SmithWaterman()(X))
