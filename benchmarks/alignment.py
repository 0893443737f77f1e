"""Alignment kernels against their peers. `waterman_eggert` needs lalign36 (Debian's fasta3)."""

import re
import subprocess
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyopal
import stringzilla
import stringzillas
from Bio.Align import substitution_matrices
from numpy.testing import assert_array_equal, assert_array_less
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from benchmarks.harness import Row, cores, duration, main, race, read_sequences, timed
from seqsvm.kernels import EditDistance, LocalAlignment, SmithWaterman, Spectrum, WatermanEggert

BLOSUM62 = substitution_matrices.load("BLOSUM62")
FILES = {
    "SCOPe domains": "scope208-astral40/astral40.fasta.gz",
    "peptides": "amp-scanner-peptides/sequences.fasta",
    "full-length proteins": "scl2205-localisation/sequences.fasta.gz",
}


def sample(data: Path, name: str, count: int | None = None) -> list[str]:
    """Return sequences in a seeded order, without the letters on which the peers differ."""
    found = read_sequences(data / "sequences" / FILES[name])
    return list(found.str.replace("[UOJ]", "X", regex=True).sample(frac=1, random_state=0))[:count]


def cases(data: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    sizes = [
        ("SCOPe domains", 500, 1000),
        ("peptides", 1500, 2000),
        ("full-length proteins", 100, 400),
        ("SCOPe domains", 1, 15_000),
        ("SCOPe domains", 20, 20),
    ]
    for name, n_rows, n_columns in sizes:
        X = sample(data, name, n_rows + n_columns)
        yield f"{name}, {n_rows:,} x {n_columns:,}", X[:n_rows], X[n_rows:]
    X = sample(data, "SCOPe domains", 1000)
    long = ["".join(X[start : start + 100]) for start in range(400, 1000, 100)]
    yield "200 domains against 200 and one long sequence", X[:200], [*X[200:400], long[0]]
    yield "3 x 3 sequences of 100 domains", long[:3], long[3:]
    longest = ["".join(X[:300])[:35_000]]
    yield "35,000 residues against themselves", longest, longest


def with_pyopal(X: list[str], Y: list[str]) -> np.ndarray:
    aligner, database = pyopal.Aligner("BLOSUM62", gap_open=11, gap_extend=1), pyopal.Database(Y)
    hits = (aligner.align(x, database, mode="score", algorithm="sw") for x in X)
    return np.array([[hit.score for hit in row] for row in hits])


def with_stringzilla(X: list[str], Y: list[str]) -> np.ndarray:
    classes, costs = np.zeros(256, np.uint8), np.zeros((32, 32), np.int8)
    classes[list(BLOSUM62.alphabet.encode())] = range(len(BLOSUM62))
    costs[: len(BLOSUM62), : len(BLOSUM62)] = BLOSUM62
    engine = stringzillas.SmithWatermanScores(classes, costs, open=-11, extend=-1)
    device = stringzillas.DeviceScope(cpu_cores=1)
    return engine(stringzilla.Strs(X), stringzilla.Strs(Y), device=device)


def smith_waterman_and_local_alignment(data: Path) -> Iterator[Row]:
    """No peer sums over alignments, so the sum races their best score, which it must exceed."""
    with cores(1):
        for name, X, Y in cases(data):
            peers = {"pyopal": with_pyopal, "StringZilla": with_stringzilla}
            times = {peer: timed(partial(work, X, Y), patience=2) for peer, work in peers.items()}
            fastest = min(seconds for seconds, _ in times.values())
            for title, kernel, check in [
                ("Smith-Waterman", SmithWaterman(normalize=False), assert_array_equal),
                ("local alignment", LocalAlignment(normalize=False), assert_array_less),
            ]:
                kernel(X, Y)
                seconds, ours = timed(partial(kernel, X, Y), patience=2)
                for _, theirs in times.values():
                    check(theirs, ours)
                yield (
                    f"{title}, {name}",
                    f"{duration(seconds)} ({gcups(X, Y, seconds)})",
                    ", ".join(f"{peer} {duration(time)}" for peer, (time, _) in times.items()),
                    f"{fastest / seconds:.1f}x",
                )


def edit_distance(data: Path) -> Iterator[Row]:
    with cores(1):
        for name, X, Y in cases(data):
            peer = {"RapidFuzz": partial(cdist, X, Y, scorer=Levenshtein.distance)}
            ours = partial(EditDistance().distances, X, Y)
            yield race(f"edit distance, {name}", ours, peer, assert_array_equal)


def with_lalign(X: list[str], Y: list[str]) -> np.ndarray:
    sums = np.zeros((len(X), len(Y)))
    with tempfile.TemporaryDirectory() as folder:
        for side, sequences in (("x.fa", X), ("y.fa", Y)):
            Path(folder, side).write_text("".join(f">{i}\n{s}\n" for i, s in enumerate(sequences)))
        options = "-q -p -T 1 -z 3 -s BP62 -f -10 -g -1 -K 3 -E 1e9"
        command = ["lalign36", *options.split(), "x.fa", "y.fa"]
        output = subprocess.check_output(command, cwd=folder, text=True)
    for i, query in enumerate(output.split(">>>")[1:]):
        for hit in query.split("\n>>")[1:]:
            scores = re.findall(r"Waterman-Eggert score: (\d+)", hit)
            sums[i, int(hit.split()[0])] = sum(map(int, scores[:3]))
    return sums


def waterman_eggert(data: Path) -> Iterator[Row]:
    def agree_but_for_ties(ours: np.ndarray, theirs: np.ndarray) -> None:
        assert np.mean(ours == theirs) > 0.95, np.mean(ours == theirs)

    X = [x for x in sample(data, "SCOPe domains", 200) if "X" not in x]
    X, Y = X[:20], X[20:120]
    ours = partial(WatermanEggert(normalize=False), X, Y)
    with cores(1):
        peer = {"lalign36": partial(with_lalign, X, Y)}
        yield race("Waterman-Eggert, SCOPe domains, 20 x 100", ours, peer, agree_but_for_ties)


def two_cores(data: Path) -> Iterator[Row]:
    X = sample(data, "SCOPe domains", 2000)
    for kernel in (SmithWaterman(), LocalAlignment(), EditDistance()):
        kernel(X[:300])
        (one, alone), (two, together) = (on_cores(count, partial(kernel, X)) for count in (1, 2))
        assert_array_equal(alone, together)
        yield (
            f"{kernel}, 2,000 domains, two cores",
            duration(two),
            f"one core {duration(one)}",
            (f"{one / two:.2f}x"),
        )


def memory(data: Path) -> Iterator[Row]:
    X = sample(data, "SCOPe domains", 4000)
    for kernel in (SmithWaterman(), LocalAlignment(), EditDistance(), Spectrum()):
        kernel(X[:300])
        tracemalloc.start()  # which sees the arrays of NumPy and of Numba
        size = kernel(X).nbytes
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield (
            f"peak memory, {kernel}, 4,000 domains",
            f"{peak / 1e6:.0f} MB",
            (f"the result {size / 1e6:.0f} MB"),
            f"{peak / size:.2f}x",
        )


def on_cores(count: int, work: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    with cores(count):
        return timed(work)


def gcups(X: list[str], Y: list[str], seconds: float) -> str:
    return f"{sum(map(len, X)) * sum(map(len, Y)) / seconds / 1e9:.3g} GCUPS"


if __name__ == "__main__":
    main(
        smith_waterman_and_local_alignment,
        edit_distance,
        waterman_eggert,
        two_cores,
        memory,
    )
