"""Spectrum, mismatch and gapped k-mer kernels against their peers, on one core.

The `gapped` section needs `fastsk` beside the `bench` extra. Install `pybind11 setuptools wheel`,
then it with `--no-deps --no-build-isolation`.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from benchmarks.harness import Row, cores, duration, main, race, read_sequences, timed
from seqsvm.kernels import GappedKmer, Mismatch, Spectrum

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"

agree = partial(assert_allclose, atol=1e-9)


def proteins(data: Path) -> list[str]:
    """SCOP 1.53, without the ambiguous letters that peers would count as residues."""
    found = read_sequences(data / "sequences/scop153-remote-homology/scop.1.53.1e-25.fasta.gz")
    return list(found.str.replace(f"[^{AMINO_ACIDS}]", "", regex=True))


def binding_sites(data: Path) -> list[str]:
    return list(read_sequences(data / "sequences/fastsk-tf-binding/CTCF.fasta.gz"))[:2000]


def vectorizer(k: int) -> CountVectorizer:
    return CountVectorizer(analyzer="char", ngram_range=(k, k), lowercase=False, dtype=float)


def counted_spectrum(k: int, X: list[str], Y: list[str] | None) -> np.ndarray:
    features = normalize(vectorizer(k).fit_transform(X + (Y or [])))
    return (features[: len(X)] @ (features[len(X) :] if Y else features).T).toarray()


def spectrum(data: Path) -> Iterator[Row]:
    X = proteins(data)
    long = ["".join(X[start : start + 200]) for start in range(0, len(X), 200)]
    cases = [
        ("SCOP 1.53", 3, X, None),
        ("SCOP 1.53", 5, X, None),
        ("20 domains", 3, X[:20], None),
        ("one domain against SCOP 1.53", 3, X[:1], X),
        (f"{len(long)} sequences of 200 domains", 3, long, None),
        ("2,000 CTCF sites", 6, binding_sites(data), None),
    ]
    with cores(1):
        for name, k, *inputs in cases:
            peers = {"CountVectorizer and product": partial(counted_spectrum, k, *inputs)}
            yield race(f"spectrum k={k}, {name}", partial(Spectrum(k), *inputs), peers, agree)


def explicit_mismatch(k: int, X: list[str]) -> np.ndarray:
    """The (k, 1) kernel from a sparse matrix that lists each k-mer's neighbours."""
    places, rows = 20 ** np.arange(k), []
    for text in X:
        letters = sliding_window_view([AMINO_ACIDS.index(letter) for letter in text], k)
        words = letters @ places
        others = (letters[..., None] + np.arange(1, 20)) % 20
        changes = (others - letters[..., None]) * places[:, None]
        neighbours = np.append(words, words[:, None, None] + changes)
        rows.append(np.unique(neighbours, return_counts=True))
    columns, counts = map(np.concatenate, zip(*rows, strict=True))
    starts = np.cumsum([0, *(len(row) for row, _ in rows)])
    features = normalize(sparse.csr_matrix((counts, columns, starts), (len(X), 20**k), float))
    return (features @ features.T).toarray()


def mismatch(data: Path) -> Iterator[Row]:
    X = proteins(data)
    with cores(1):
        for name, part in ("SCOP 1.53", X), ("100 domains", X[:100]):
            peers = {"sparse features and product": partial(explicit_mismatch, 5, part)}
            yield race(f"mismatch (5,1), {name}", partial(Mismatch(5, 1), part), peers, agree)


def gkmsvm_lite(length: int, k: int, X: list[str]) -> tuple[float, np.ndarray]:
    from gkmsvm import encode_batch
    from gkmsvm.gram import compute_gram
    from gkmsvm.kernels.direct import DirectGkmKernel

    def gram(X: list[str]) -> np.ndarray:
        return compute_gram(DirectGkmKernel(length, k, include_rc=False), encode_batch(X)[0])

    gram(X[:20])  # compiles
    return timed(partial(gram, X))


def fastsk(length: int, k: int, X: list[str]) -> tuple[float, np.ndarray]:
    from fastsk import FastSK

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # it prints its progress from C++
    model = FastSK(g=length, m=length - k, t=1)
    codes = [["ACGT".index(base) + 1 for base in text] for text in X]
    seconds, _ = timed(partial(model.compute_train, codes), repeats=1)
    return seconds, np.array(model.get_train_kernel())


def gapped(data: Path) -> Iterator[Row]:
    X = binding_sites(data)
    cases = [(10, 6, [gkmsvm_lite, fastsk]), (11, 7, [gkmsvm_lite])]
    # Importing gkmsvm changes Numba's threading, so the peers get a process of their own.
    with cores(1), ProcessPoolExecutor(1, get_context("spawn")) as process:
        for length, k, peers in cases:
            seconds, ours = timed(partial(GappedKmer(length, k), X))
            times = {}
            for peer in peers:
                times[peer.__name__], theirs = process.submit(peer, length, k, X).result()
                assert_allclose(ours, theirs, atol=1e-6)
            yield (
                f"gapped ({length},{k}), 2,000 CTCF sites",
                duration(seconds),
                ", ".join(f"{name} {duration(value)}" for name, value in times.items()),
                ", ".join(f"{value / seconds:.1f}x" for value in times.values()),
            )


def scoring(data: Path) -> Iterator[Row]:
    X = proteins(data)
    kernel, queries = Spectrum(3).fit(X), X * 3
    counter = vectorizer(3).fit(X)

    def ours(support: list[str], coefficients: np.ndarray) -> np.ndarray:
        return kernel.scorer(kernel.prepare(support), coefficients)(kernel.prepare(queries))

    def linear(support: list[str], coefficients: np.ndarray) -> np.ndarray:
        weights = normalize(counter.transform(support)).T @ coefficients.T
        return normalize(counter.transform(queries)) @ weights

    with cores(1):
        for n_support, n_machines in (100, 1), (4000, 1), (4000, 60):
            model = X[:n_support], np.random.default_rng(0).normal(size=(n_machines, n_support))
            yield race(
                f"spectrum scores of {len(queries):,} domains, "
                f"{n_machines} x {n_support:,} support vectors",
                partial(ours, *model),
                {"CountVectorizer and weights": partial(linear, *model)},
                agree,
            )


if __name__ == "__main__":
    main(spectrum, mismatch, gapped, scoring)
