"""Random sequences with known relationships, and Biopython's scores for them."""

import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def random_sequences(rng, count, length, letters=AMINO_ACIDS):
    lengths = np.broadcast_to(length, count)
    return ["".join(rng.choice(list(letters), n)) for n in lengths]


def mutated(rng, text, share, letters=AMINO_ACIDS):
    """Redraw a `share` of the residues."""
    others = rng.choice(list(letters), len(text))
    return "".join(np.where(rng.random(len(text)) < share, others, list(text)))


def families(rng, count, size, share, length=90):
    """Return `count` families of `size` descendants each, and each one's family."""
    ancestors = random_sequences(rng, count, rng.integers(length, length + 20, count))
    members = [mutated(rng, ancestor, share) for ancestor in ancestors for _ in range(size)]
    return members, np.arange(count).repeat(size)


def with_motif(rng, texts, motif):
    places = [rng.integers(len(text) - len(motif)) for text in texts]
    return [t[:at] + motif + t[at + len(motif) :] for t, at in zip(texts, places, strict=True)]


def biopython_scores(X, Y):
    aligner = PairwiseAligner(mode="local", open_gap_score=-11, extend_gap_score=-1)
    aligner.substitution_matrix = substitution_matrices.load("BLOSUM62")
    return np.array([[aligner.score(str(x), str(y)) for y in Y] for x in X])


def same_group(groups):
    return np.equal.outer(groups, groups)
