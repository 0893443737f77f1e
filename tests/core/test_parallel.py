import os
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import seqsvm
from seqsvm.core.config import memory_budget, thread_count
from seqsvm.core.parallel import interruptible, run, spread


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_results_keep_their_order(n_jobs):
    with seqsvm.config(n_jobs=n_jobs):
        assert run(lambda i: time.sleep(0.002 * (i % 3)) or i, range(20)) == list(range(20))


def test_nested_work_shares_the_threads():
    with seqsvm.config(n_jobs=6):
        assert run(lambda _: thread_count(), range(2)) == [3, 3]
        assert run(lambda _: thread_count(), range(1)) == [6]


def test_a_failure_stops_the_work_nested_in_other_tasks():
    started, steps = threading.Event(), []

    def task(number):
        if number == 0:
            started.wait()
            raise KeyError("first")
        run(lambda step: (started.set(), steps.append(step), time.sleep(0.01)), range(3000))

    with seqsvm.config(n_jobs=2), pytest.raises(KeyError, match="first"):
        run(task, range(2))
    assert len(steps) < 3000


def test_an_interruptible_call_returns_and_raises_as_a_plain_one():
    assert interruptible(int, "11", base=2) == 3
    with pytest.raises(ZeroDivisionError):
        interruptible(divmod, 1, 0)


def test_threads_respect_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1


@pytest.mark.parametrize(("size", "expected"), [("500MB", 5e8), ("1.5 gib", 1.5 * 2**30), (99, 99)])
def test_memory_sizes(size, expected):
    with seqsvm.config(memory=size):
        assert memory_budget() == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_jobs": 0}, "n_jobs cannot be 0"),
        ({"memory": "lots"}, "not a size"),
        ({"backend": "cude"}, "Did you mean 'cuda'"),
        ({"executor": "tcp://somewhere"}, "get_executor"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(seqsvm.SeqsvmError, match=message), seqsvm.config(**settings):
        pass


class Measuring(ProcessPoolExecutor):
    bytes_sent = 0

    def submit(self, function, name, attached, item):
        self.bytes_sent += len(attached or b"")
        return super().submit(function, name, attached, item)


def test_an_executor_gets_the_data_far_less_often_than_a_task():
    data = np.arange(100_000)
    with Measuring(2, get_context("spawn")) as executor, seqsvm.config(executor=executor):
        found = spread(lambda i: (data[i], os.getpid(), thread_count()), range(300))
    values, processes, threads = zip(*found, strict=True)
    assert values == tuple(range(300))
    assert os.getpid() not in processes
    assert set(threads) == {1}
    assert executor.bytes_sent < 30 * data.nbytes


def test_an_error_on_a_worker_reaches_the_caller():
    with ThreadPoolExecutor(2) as executor, seqsvm.config(executor=executor):
        assert spread(abs, []) == []
        with pytest.raises(ZeroDivisionError):
            spread(lambda i: 1 / i, [2, 1, 0])
