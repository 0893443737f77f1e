"""Results from each piece of vector code, which test_processors.py compares between CPUs."""

import sys

import numpy as np

import seqsvm
from seqsvm import kernels
from seqsvm.core.simd import VECTOR_BYTES


def results():
    rng = np.random.default_rng(0)
    proteins = ["".join(rng.choice(list("ACDEFGHIKLMNPQRSTVWYX"), n)) for n in range(0, 280, 2)]
    proteins += [proteins[-1][10:], proteins[-1] * 2]
    dna = ["".join(rng.choice(list("ACGT"), 70)) for _ in range(140)]
    vectors, labels = rng.normal(size=(150, 37)), np.arange(150) % 3
    vectors[:, 0] += labels
    machine = seqsvm.SVC(tol=1e-6).fit(vectors, labels)
    return {
        "exact Smith-Waterman": kernels.SmithWaterman()(proteins),
        "exact Waterman-Eggert": kernels.WatermanEggert()(proteins[:40]),
        "exact distances": kernels.EditDistance().distances(proteins),
        "exact spectrum": kernels.Spectrum()(proteins),
        "exact gapped": kernels.GappedKmer(reverse_complement=True)(dna),
        "local alignment": kernels.LocalAlignment()(proteins),
        "subsequence": kernels.Subsequence()(dna[:40]),
        "weighted degree": kernels.WeightedDegree()(dna),
        "decisions": machine.decision_function(vectors),
    }


if __name__ == "__main__":
    np.savez(sys.argv[1], vector_bytes=VECTOR_BYTES, **results())
