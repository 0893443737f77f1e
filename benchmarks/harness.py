"""What all benchmarks share: arguments, pinning to cores, timing, and a Markdown table."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from Bio import SeqIO
from threadpoolctl import threadpool_limits
from xopen import xopen

Row = Sequence[str]
Section = Callable[[Path], Iterable[Row]]

COLUMNS = ("work", "seqsvm", "peer or baseline", "ratio")
_BLAS_OVERRIDES = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}  # they would handicap OpenBLAS's users


def main(*sections: Section) -> None:
    """Run the sections named on the command line, or all, and print their rows as they come."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    arguments = parser.parse_args()
    if _BLAS_OVERRIDES & set(os.environ):
        environment = {name: os.environ[name] for name in set(os.environ) - _BLAS_OVERRIDES}
        os.execve(sys.executable, sys.orig_argv, environment)
    _print_row(COLUMNS)
    _print_row(["---"] * len(COLUMNS))
    for name in arguments.only:
        for row in by_name[name](arguments.data):
            _print_row([*row, *[""] * (len(COLUMNS) - len(row))])


def _print_row(cells: Row) -> None:
    print("|", " | ".join(cells), "|", flush=True)


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Hold this process, its BLAS and its children to `count` cores."""
    allowed = os.sched_getaffinity(0)
    _pin_threads(sorted(allowed)[-count:])
    try:
        with threadpool_limits(count):
            yield
    finally:
        _pin_threads(allowed)


def _pin_threads(allowed: Iterable[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), allowed)


def timed(work: Callable[[], Any], repeats: int = 5, patience: float = 4) -> tuple[float, Any]:
    """Return the best seconds of up to `repeats` runs within `patience` seconds, and a result."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        result = None  # free the last result before the clock starts
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def race(
    work: str,
    ours: Callable[[], Any],
    peers: Mapping[str, Callable[[], Any]],
    check: Callable[[Any, Any], None],
) -> Row:
    """Time seqsvm, warm, and each peer; `check(ours, theirs)` raises if the results differ."""
    ours()
    seconds, result = timed(ours)
    peer_seconds = {}
    for name, peer in peers.items():
        peer_seconds[name], theirs = timed(peer)
        check(result, theirs)
    return (
        work,
        duration(seconds),
        ", ".join(f"{name} {duration(value)}" for name, value in peer_seconds.items()),
        ", ".join(f"{value / seconds:.1f}x" for value in peer_seconds.values()),
    )


def duration(seconds: float) -> str:
    """Write a time to three figures."""
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def read_sequences(path: Path) -> pd.Series:
    """Read FASTA with Biopython, in upper case and indexed by id."""
    with xopen(path) as lines:
        return pd.Series({r.id: str(r.seq).upper() for r in SeqIO.parse(lines, "fasta")})
