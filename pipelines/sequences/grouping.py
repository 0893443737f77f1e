"""Which sequences share a fold, also where homology leaves too few groups to split."""

import numpy as np

from seqsvm.kernels.sequences import Sequences
from seqsvm.pipelines.sequences.homology import duplicate_groups, homology_groups
from seqsvm.validation.splitters import codes_of

_LARGEST_SHARE = 0.8  # of the samples in one group, beyond which the rest are too few to learn from


def find_groups(
    X: Sequences, alphabet: str, threshold: float | None, given: np.ndarray | None
) -> tuple[np.ndarray, str]:
    """Return each sequence's group, and a sentence that says what was grouped."""
    if given is not None:
        groups = codes_of(given)
        return groups, f"Folds follow the {groups.max() + 1:,} given groups, and not homology."
    if threshold is None:
        return np.arange(len(X)), "Homologues were not grouped, so they may flatter the scores."
    groups = homology_groups(X, threshold, alphabet)
    sizes, rule = np.bincount(groups), f"alignment similarity of {threshold:g} or more"
    if sizes.max() == 1:
        return groups, f"No sequences are duplicates or close homologues ({rule}) to be grouped."
    joint = sizes[sizes > 1]
    return groups, (
        f"Grouped {joint.sum():,} of {len(X):,} sequences as duplicates or close homologues "
        f"({rule}), in {len(joint):,} group{'s' * (len(joint) > 1)} of up to {joint.max():,}. "
        "Each group stays in one fold."
    )


def inner_groups(
    X: Sequences, alphabet: str, groups: np.ndarray, labels: np.ndarray | None
) -> np.ndarray:
    """Return groups on which a model can be tuned and calibrated.

    That takes two classes that are each on both sides of a split. Short of that, the classes that
    are one group are broken up, as is a group that holds nearly everything.
    """
    broken = np.bincount(groups)[groups] > _LARGEST_SHARE * len(groups)
    if labels is not None:
        lone = _in_lone_class(groups, labels)
        broken |= lone & (len(np.unique(labels[~lone])) < 2)
    return _break_up(X, alphabet, groups, broken)


def outer_groups(
    X: Sequences, alphabet: str, groups: np.ndarray, labels: np.ndarray | None
) -> tuple[np.ndarray, list[str]]:
    """Return the homology groups to validate on, and a note if they would leave nothing to test."""
    lone = _in_lone_class(groups, np.zeros(len(X)) if labels is None else labels)
    most_classes = labels is None or 2 * len(np.unique(labels[lone])) > len(np.unique(labels))
    if lone.mean() <= 0.5 or not most_classes:
        return groups, []
    what = "Most classes are each" if groups.any() else "All the sequences are"
    return _break_up(X, alphabet, groups, lone), [
        f"{what} one cluster of homologues, which cannot be both learned and held out. Within "
        "those, only duplicates share a fold: the figures hold for close relatives of the training "
        "sequences, and say nothing of remote ones."
    ]


def _in_lone_class(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Mark the samples of each class that lies within one group."""
    codes = codes_of(labels)
    return np.bincount(np.unique([codes, groups], axis=1)[0])[codes] == 1


def _break_up(X: Sequences, alphabet: str, groups: np.ndarray, broken: np.ndarray) -> np.ndarray:
    if not broken.any():
        return groups
    copies = groups.max() + 1 + duplicate_groups(X, alphabet)
    return codes_of(np.where(np.isin(groups, groups[broken]), copies, groups))
