"""What a report adds to an evaluation: its time in a fresh process, and its size."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import Row, duration, main, read_sequences
from benchmarks.microarray_studies import read_study
from seqsvm import Evaluation, ExpressionClassifier, SequenceClassifier, evaluate

# The clock starts where a command's evaluation ends, so it counts the import of Matplotlib.
_WRITE = """
import pickle, time, seqsvm
result = pickle.load(open("result.pickle", "rb"))
start = time.perf_counter()
seqsvm.write_report(result, "page.html")
print(time.perf_counter() - start)
"""


def microarray(data: Path) -> Iterator[Row]:
    yield _row("van 't Veer", evaluate(ExpressionClassifier(), *read_study(data, "vantveer")))


def sequences(data: Path) -> Iterator[Row]:
    folder = data / "sequences/scope208-astral40"
    y = pd.read_csv(folder / "labels.tsv.gz", sep="\t", index_col=0)["superfamily"]
    y = y[y.map(y.value_counts()) >= 50]
    X = read_sequences(folder / "astral40.fasta.gz")[y.index]
    # A quick kernel makes more mistakes than the default, which only gives the page more to draw.
    yield _row("SCOPe superfamilies", evaluate(SequenceClassifier("spectrum", C=1), X, y))


def _row(name: str, result: Evaluation) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "result.pickle").write_bytes(pickle.dumps(result))
        runs = (
            subprocess.check_output([sys.executable, "-c", _WRITE], cwd=folder) for _ in range(2)
        )
        seconds, size = min(map(float, runs)), Path(folder, "page.html").stat().st_size
    work = f"HTML report, {name}: {result.n_samples:,} samples, {len(result.confusion)} classes"
    return work, f"{duration(seconds)}, {size / 1e6:.2f} MB"


if __name__ == "__main__":
    main(microarray, sequences)
