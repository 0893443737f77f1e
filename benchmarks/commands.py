"""Whole commands: start-up, compiling on first use, and prediction."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from Bio import SeqIO

from benchmarks.harness import Row, cores, duration, main, read_sequences, timed

ROOT = Path(__file__).resolve().parent.parent
FAMILIES, RELAPSE = ROOT / "data/pfam-families", ROOT / "data/breast-relapse"
PROTEINS = [FAMILIES / "sequences.fasta", "--labels", FAMILIES / "labels.tsv"]
PATIENTS = [RELAPSE / "expression.tsv.gz", "--labels", RELAPSE / "samples.tsv"]

# A child inherits its parent's peak memory, so a small process starts it.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.check_call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def python(*arguments: object, **variables: str) -> Cost:
    """Run an interpreter that keeps its bytecode, as an installed package does."""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": ""} | variables
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    seconds, kilobytes = subprocess.check_output(command, env=environment).split()
    return Cost(float(seconds), 1024 * int(kilobytes))


def seqsvm(*arguments: object, **variables: str) -> Cost:
    return python("-m", "seqsvm", "--quiet", *arguments, **variables)


def best(run: Callable[..., Cost], *arguments: object, repeats: int = 5) -> Cost:
    return min(run(*arguments) for _ in range(repeats))


@contextmanager
def scratch() -> Iterator[None]:
    with TemporaryDirectory() as folder, chdir(folder):
        yield


def write_fasta(path: str, sequences: pd.Series, count: int) -> None:
    with Path(path).open("w") as file:
        for number, text in enumerate(islice(cycle(sequences), count)):
            lines = (text[start : start + 60] for start in range(0, len(text), 60))
            print(f">protein{number}", *lines, sep="\n", file=file)


def start_up(data: Path) -> Iterator[Row]:
    bare = best(python, "-c", "pass").seconds
    for command in ("--help", "microarray evaluate --help"):
        seconds = best(seqsvm, *command.split()).seconds
        yield f"`seqsvm {command}`", duration(seconds), f"Python alone {duration(bare)}"


def first_use(data: Path) -> Iterator[Row]:
    """Each job starts from an empty cache, and its second run must add nothing to that."""
    jobs = {
        "sequences train": [*PROTEINS, "-o", "model"],
        "predict": ["model", PROTEINS[0]],
        "microarray evaluate": PATIENTS,
        "kernel": [PROTEINS[0], "-o", "gram.npy"],
    }
    with scratch():
        for number, (job, arguments) in enumerate(jobs.items()):
            cache, seconds, contents = Path(f"cache{number}").absolute(), [], []
            for _ in range(2):
                seconds.append(seqsvm(*job.split(), *arguments, NUMBA_CACHE_DIR=str(cache)).seconds)
                contents.append({path: path.stat().st_mtime_ns for path in cache.rglob("*.nbc")})
            assert contents[0] and contents[0] == contents[1], f"{job} compiled again"
            cold, warm = seconds
            yield f"compiling for `seqsvm {job}`", duration(cold - warm), f"job {duration(warm)}"


def ten_sequences(data: Path) -> Iterator[Row]:
    with scratch():
        write_fasta("ten.fasta", read_sequences(PROTEINS[0])[::47], 10)
        for kernel in ("auto", "spectrum"):
            seqsvm("sequences", "train", *PROTEINS, "--kernel", kernel, "-o", "model")
            seconds = best(seqsvm, "predict", "model", "ten.fasta").seconds
            floor = best(python, "-c", "import numba, pandas, sklearn.svm").seconds
            yield (
                f"`seqsvm predict`, ten sequences, kernel {kernel}",
                duration(seconds),
                f"importing numba, pandas and sklearn.svm {duration(floor)}",
                f"takes {seconds / floor:.2f}x as long",
            )


def many_proteins(data: Path) -> Iterator[Row]:
    """A spectrum model of the example families scores full-length proteins."""
    proteins = read_sequences(data / "sequences/scl2205-localisation/sequences.fasta.gz")
    with scratch(), cores(1):
        write_fasta("many.fasta", proteins, 100_000)
        write_fasta("ten.fasta", proteins, 10)
        seqsvm("sequences", "train", *PROTEINS, "--kernel", "spectrum", "-o", "model")
        start = best(seqsvm, "predict", "model", "ten.fasta", repeats=3).seconds
        cost = best(seqsvm, "predict", "model", "many.fasta", "-o", "many.tsv", repeats=3)
        reading, count = timed(lambda: sum(1 for _ in SeqIO.parse("many.fasta", "fasta")))
        assert len(pd.read_csv("many.tsv", sep="\t")) == count
    yield (
        "`seqsvm predict`, spectrum model, 100,000 proteins, one core, beyond start-up",
        f"{duration(cost.seconds - start)}, {cost.peak_bytes / 1e6:.0f} MB",
        f"SeqIO.parse alone {duration(reading)}",
        f"takes {(cost.seconds - start) / reading:.1f}x as long",
    )


if __name__ == "__main__":
    main(start_up, first_use, ten_sequences, many_proteins)
