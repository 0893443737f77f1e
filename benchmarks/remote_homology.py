"""The 54 remote-homology tasks of SCOP 1.53, beside Vert, Saigo and Akutsu's Table 1.1 (2004).

Their protocol normalises each kernel and adds 0.02 x the share of a sample's class to its diagonal
entry, which is a balanced squared hinge with C = 50. Our machines have an intercept where theirs
add 1 to the kernel. SVM-pairwise and SVM-Fisher need E-values and profiles, so they have no row.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.linalg import eigsh
from sklearn.base import clone

from benchmarks.harness import Row, cores, duration, main, read_sequences
from seqsvm import SVC
from seqsvm.core.parallel import run
from seqsvm.kernels import Embedding, Kernel, LocalAlignment, Mismatch, SmithWaterman
from seqsvm.kernels.sequences import Sequences
from seqsvm.validation.metrics import auc, roc50

Matrices = Callable[[np.ndarray], np.ndarray]  # from training rows, over all the domains

FOLDER = Path("sequences/scop153-remote-homology")
POSITIVE, TRAINING, TEST = (1, 3), (1, 2), (3, 4)  # the roles in the table of tasks

PLAIN = SVC(kernel="precomputed", class_weight="balanced")
PUBLISHED = SVC(kernel="precomputed", class_weight="balanced", loss="squared_hinge", C=50)


class Scop:
    """The domains, their role in each task, and the published results."""

    def __init__(self, data: Path) -> None:
        domains = read_sequences(data / FOLDER / "scop.1.53.1e-25.fasta.gz")
        roles = pd.read_csv(
            data / FOLDER / "all_seq_fam_membership.txt.gz", sep=r"\s+", index_col=0
        )
        self.domains = Sequences.of(domains[roles.index])
        self._tasks = list(roles.to_numpy().T)
        self._table = pd.read_csv(data / FOLDER / "published.tsv", sep="\t", index_col=[0, 1])

    def published(self, kernel: str, beta: str = "-") -> str:
        """Return a row of the paper's table."""
        row = self._table.loc[kernel, beta]
        return f"{kernel} as published: {_describe(row.mean_roc, row.mean_roc50)}"

    def score(self, kernel: Kernel, machine: SVC) -> str:
        """Return the mean results of `machine`, with `kernel` fitted on each training set."""
        shared = kernel.share(self.domains)
        return self.score_matrices(lambda train: shared.fold(train)[1], machine)

    def score_matrices(self, matrix: Matrices, machine: SVC) -> str:
        """Return the mean results of `machine` on the `matrix` for each training set."""

        def task(roles: np.ndarray) -> tuple[float, float]:
            train, test = (np.flatnonzero(np.isin(roles, part)) for part in (TRAINING, TEST))
            gram, y = matrix(train), np.isin(roles, POSITIVE)
            scores = clone(machine).fit_rows(gram, y, train).decision_rows(gram, test)
            return auc(y[test], scores), roc50(y[test], scores)

        return _describe(*np.mean(run(task, self._tasks), axis=0))


def local_alignment(data: Path) -> Iterator[Row]:
    """The default kernel with no repair, timed from reading the files to the last score."""
    SVC(kernel=LocalAlignment()).fit(["MKVLAW", "WDEHKL"], [0, 1])  # compiles
    with cores(2):
        start = time.perf_counter()
        scop = Scop(data)
        result = scop.score(LocalAlignment(), PLAIN)
        seconds = time.perf_counter() - start
    yield "SCOP 1.53, local alignment, C = 1", result, scop.published("LA-eig", "0.5")
    yield "the same, the whole run on two cores", duration(seconds)


def mismatch(data: Path) -> Iterator[Row]:
    """The (5, 1) kernel, by the paper's protocol."""
    scop = Scop(data)
    result = scop.score(Mismatch(k=5, m=1), PUBLISHED)
    yield "SCOP 1.53, mismatch (5,1)", result, scop.published("mismatch(5,1)")


def embedding(data: Path) -> Iterator[Row]:
    """ESM-2 with 8M weights, alone and added to local alignment. It needs the extra."""
    scop = Scop(data)
    for name, kernel in {
        "embedding": Embedding(),
        "local alignment + 0.3 x embedding": LocalAlignment() + 0.3 * Embedding(),
    }.items():
        yield (
            f"SCOP 1.53, {name}, C = 1",
            scop.score(kernel, PLAIN),
            scop.published("LA-eig", "0.5"),
        )


def repairs(data: Path) -> Iterator[Row]:
    """The LA-eig and LA-ekm rows, by the paper's protocol. Their 648 machines take minutes."""
    scop = Scop(data)
    for beta in ("inf", "1", "0.8", "0.5", "0.2", "0.1"):
        kernel = SmithWaterman() if beta == "inf" else LocalAlignment(float(beta))
        gram = kernel.set_params(normalize=False).fit_gram(scop.domains, np.float32)
        for name, repair in {"LA-eig": _shifted, "LA-ekm": _mapped}.items():
            result = scop.score_matrices(repair(gram), PUBLISHED)
            yield f"SCOP 1.53, {name}, beta = {beta}", result, scop.published(name, beta)


def _shifted(gram: np.ndarray) -> Matrices:
    """Take the training matrix's lowest eigenvalue from the diagonal, if it is negative."""

    def matrix(train: np.ndarray) -> np.ndarray:
        shifted = gram.copy()
        np.fill_diagonal(shifted, gram.diagonal() - min(_lowest(gram[train][:, train]), 0))
        return _normalise(shifted)

    return matrix


def _lowest(gram: np.ndarray) -> float:
    """Return the lowest eigenvalue, lifted meanwhile since near 0 no relative tolerance is met."""
    lift = gram.diagonal().mean()
    lifted = gram + lift * np.eye(len(gram), dtype=gram.dtype)
    return eigsh(lifted, 1, which="SA", v0=np.ones(len(gram)), tol=1e-4)[0][0] - lift


def _mapped(gram: np.ndarray) -> Matrices:
    """Use the values against the training domains as features, by removing the others."""
    square = gram @ gram.T

    def matrix(train: np.ndarray) -> np.ndarray:
        held_out = np.delete(gram, train, axis=0)
        return _normalise(square - held_out.T @ held_out)

    return matrix


def _normalise(gram: np.ndarray) -> np.ndarray:
    scales = gram.diagonal() ** -0.5
    return np.multiply(gram, np.outer(scales, scales), out=gram)


def _describe(roc: float, first_50: float) -> str:
    return f"ROC {roc:.3f}, ROC50 {first_50:.3f}"


if __name__ == "__main__":
    main(local_alignment, mismatch, repairs, embedding)
