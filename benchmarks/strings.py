"""The kernels that neither count k-mers nor align, beside their peers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import expm_multiply
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import rbf_kernel
from strkernels import SubsequenceStringKernel, WeightedDegreeStringKernel

from benchmarks.harness import Row, cores, duration, main, race, read_sequences, timed
from seqsvm import SVC, evaluate
from seqsvm.kernels import Composition, Diffusion, Embedding, Subsequence, WeightedDegree

SPLICE = Path("sequences/uci-splice")


def subsequence(data: Path) -> Iterator[Row]:
    """strkernels adds in the orders below k, which its recurrence passes through anyway."""
    domains = _domains(data).sample(100, random_state=0).tolist()
    for name, X, k in [
        ("100 SCOPe domains", domains, 3),
        ("100 SCOPe domains", domains, 5),
        ("300 splice windows", _splice_windows(data)[:300], 5),
    ]:
        lower = sum(Subsequence(order, normalize=False)(X) for order in range(1, k))
        ours = partial(Subsequence(k, normalize=False), X)
        peer = partial(SubsequenceStringKernel(None, maxlen=k, ssk_lambda=0.5), X, X)
        with cores(1):
            check = partial(_equal, offset=lower)
            yield race(f"subsequence k={k}, {name}", ours, {"strkernels": peer}, check)


def weighted_degree(data: Path) -> Iterator[Row]:
    """Normalised matrices, since strkernels scales its weights differently."""
    windows = _splice_windows(data)
    for X, degree in [(windows[:200], 8), (windows[:1500], 8)]:
        ours = partial(WeightedDegree(degree), X)
        peer = partial(WeightedDegreeStringKernel(degree=degree), X, X)
        with cores(1):
            work = f"weighted degree {degree}, {len(X):,} splice windows"
            yield race(work, ours, {"strkernels": peer}, _equal)


def splice_junctions(data: Path) -> Iterator[Row]:
    """Ten folds with default settings, and again with each window's copies kept in one fold."""
    X = read_sequences(data / SPLICE / "sequences.fasta.gz")
    y = pd.read_csv(data / SPLICE / "labels.tsv", sep="\t", index_col=0).label[X.index]
    for name, groups in {"10 folds": None, "10 folds that keep copies together": X}.items():
        result = evaluate(SVC(kernel=WeightedDegree()), X, y, cv=10, groups=groups)
        baseline = f"majority {result.majority_error:.2%}"
        yield f"UCI splice, weighted degree, {name}", f"error {result.error:.2%}", baseline


def diffusion(data: Path) -> Iterator[Row]:
    """A random graph with the size and mean degree of a small protein-interaction network."""
    n, nodes = 6000, np.arange(500)
    links = sparse.random_array((n, n), density=5 / n, rng=0) > 0
    graph = (links + links.T).astype(float)

    def peer() -> np.ndarray:
        return expm_multiply(-laplacian(graph).tocsr(), np.eye(n, len(nodes)))[nodes]

    with cores(1):
        work = f"diffusion between {len(nodes)} of {n:,} nodes"
        yield race(work, partial(Diffusion(graph), nodes), {"SciPy": peer}, _equal)


def composition(data: Path) -> Iterator[Row]:
    """Frequencies from CountVectorizer, and scikit-learn's RBF kernel on them."""
    X = _domains(data)[:4000].tolist()

    def peer(k: int) -> np.ndarray:
        counts = CountVectorizer(analyzer="char", ngram_range=(k, k)).fit_transform(X).toarray()
        shares = counts / counts.sum(axis=1, keepdims=True)
        return rbf_kernel(shares, gamma=1 / (shares.shape[1] * shares.var()))

    with cores(1):
        for k in (1, 2):
            work, peers = (
                f"composition k={k}, {len(X):,} SCOPe domains",
                {"scikit-learn": partial(peer, k)},
            )
            yield race(work, partial(Composition(k), X), peers, _equal)


def embedding(data: Path) -> Iterator[Row]:
    """One run each, since a second would find the embeddings remembered. It needs the extra."""
    kernel = Embedding().fit(["MKVLAW"])
    import torch
    from transformers import AutoModel, AutoTokenizer

    X = _domains(data).sample(30, random_state=0).tolist()
    network, tokenizer = (part.from_pretrained(kernel.model) for part in (AutoModel, AutoTokenizer))

    @torch.inference_mode()
    def peer() -> np.ndarray:
        states = (network(**tokenizer(x, return_tensors="pt")).last_hidden_state for x in X)
        return np.array([state[0, 1:-1].mean(axis=0).numpy() for state in states])

    with cores(1):
        torch.set_num_threads(1)
        seconds, ours = timed(partial(kernel.features, X), repeats=1)
        peer_seconds, theirs = timed(peer, repeats=1)
    assert_allclose(ours, theirs, atol=1e-4)
    beside = f"transformers {duration(peer_seconds)}", f"{peer_seconds / seconds:.1f}x"
    yield f"embedding, {len(X)} SCOPe domains", duration(seconds), *beside


def _domains(data: Path) -> pd.Series:
    domains = read_sequences(data / "sequences/scope208-astral40/astral40.fasta.gz")
    return _standard(domains, "ACDEFGHIKLMNPQRSTVWY")


def _splice_windows(data: Path) -> list[str]:
    return _standard(read_sequences(data / SPLICE / "sequences.fasta.gz"), "ACGT").tolist()


def _standard(sequences: pd.Series, letters: str) -> pd.Series:
    """Leave out sequences with ambiguous letters, which peers would count."""
    return sequences[sequences.str.fullmatch(f"[{letters}]+")]


def _equal(ours: np.ndarray, theirs: np.ndarray, offset: np.ndarray | float = 0) -> None:
    assert_allclose(ours + offset, theirs, rtol=1e-9, atol=1e-13)


if __name__ == "__main__":
    main(subsequence, weighted_degree, splice_junctions, diffusion, composition, embedding)
