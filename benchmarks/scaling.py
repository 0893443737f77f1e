"""Smith-Waterman on all of SCOPe 40%: on Dask workers, into a file that resumes, and on a GPU."""

import filecmp
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

from distributed import Client
from numpy.testing import assert_allclose

import seqsvm
from benchmarks.harness import Row, cores, duration, main, read_sequences, timed
from seqsvm.kernels import LocalAlignment, SmithWaterman

SCOPE = "sequences/scope208-astral40/astral40.fasta.gz"


def dask(data: Path) -> Iterator[Row]:
    X, kernel = list(read_sequences(data / SCOPE)), SmithWaterman()
    work = partial(timed, partial(kernel, X), repeats=1)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with cores(2):
        kernel(X[:1000])
        local, expected = work()
        with (
            patch.dict(os.environ),  # Dask leaves OMP_NUM_THREADS=1 behind
            Client(n_workers=2, **options) as client,
            seqsvm.config(executor=client.get_executor()),
        ):
            kernel(X[:1000])
            for title in ("two one-thread Dask workers", "the same, with one killed midway"):
                if "killed" in title:
                    victim = client.cluster.workers[0].pid
                    threading.Timer(local / 2, os.kill, (victim, signal.SIGKILL)).start()
                seconds, found = work()
                assert (found == expected).all()
                del found
                yield (
                    title,
                    duration(seconds),
                    f"two threads {duration(local)}",
                    (f"{local / seconds:.2f}x"),
                )


def resume(data: Path) -> Iterator[Row]:
    command = [sys.executable, "-m", "seqsvm", "kernel", data / SCOPE, "--kernel", "smith-waterman"]
    with cores(2), tempfile.TemporaryDirectory() as folder:
        whole, resumed = ([*command, "--quiet", "-o", Path(folder, f"{n}.npy")] for n in "ab")
        in_one_go, _ = timed(partial(subprocess.check_call, whole), repeats=1)
        with subprocess.Popen(resumed) as first:
            time.sleep(in_one_go / 2)
            first.kill()
        assert not resumed[-1].exists()
        rest, _ = timed(partial(subprocess.check_call, resumed), repeats=1)
        assert filecmp.cmp(whole[-1], resumed[-1], shallow=False)
    yield (
        "`seqsvm kernel`, run again after a kill at half time",
        duration(rest),
        (f"in one go {duration(in_one_go)}"),
    )


def cuda(data: Path) -> Iterator[Row]:
    """Transfers are timed too. Only half the matrix counts, since only that is computed."""
    X = list(read_sequences(data / SCOPE))
    cells = sum(map(len, X)) ** 2 / 2
    for kernel, tolerance in ((SmithWaterman(), 0), (LocalAlignment(), 1e-5)):
        with seqsvm.config(backend="cuda"):
            kernel(X[:300])
            seconds, found = timed(partial(kernel, X))
        on_cpu, expected = timed(partial(kernel, X), repeats=1)
        assert_allclose(found, expected, rtol=tolerance)
        speed = f"{duration(seconds)} ({cells / seconds / 1e9:,.0f} GCUPS)"
        yield (
            f"{kernel} on CUDA",
            speed,
            f"all cores {duration(on_cpu)}",
            f"{on_cpu / seconds:.1f}x",
        )


if __name__ == "__main__":
    main(dask, resume, cuda)
