"""Labels shuffled as they could have fallen if the samples told nothing about them."""

import numpy as np

from seqsvm.validation.splitters import codes_of


def permute(y: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Return `y` shuffled in a way that keeps what the members of a group have in common.

    If each group has one label, as a patient's arrays do, the groups trade labels. Otherwise, as
    with batches, labels move within each group, and whole groups of equal size trade theirs.
    """
    if groups is None:
        return rng.permutation(y)
    units = codes_of(groups)
    own = y[np.unique(units, return_index=True)[1]]
    if (own[units] == y).all():
        return rng.permutation(own)[units]
    sizes = np.bincount(units)[units]
    donors = np.lexsort((rng.random(len(y)), rng.permutation(len(own))[units], sizes))
    shuffled = np.empty_like(y)
    shuffled[np.lexsort((units, sizes))] = y[donors]
    return shuffled
