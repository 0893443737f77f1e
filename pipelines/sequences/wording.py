"""What a training or a validation chose and found, in words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from seqsvm.pipelines.sequences.choice import INNER_FOLDS, chosen_name

SEEDED = "For so many sequences, best hits were sought only among those that share words."
OTHER_LENGTHS = (
    "The weighted-degree kernel takes one length only, so held-out sequences of another were "
    "predicted with the best other kernel."
)
_SCORINGS = {
    "protein": "BLOSUM62, gap costs 11 and 1",
    "dna": "NUC.4.4, gap costs 16 and 4, both strands",
    "text": "match 5, mismatch -4, gap costs 16 and 4",
}


def reason(table: pd.DataFrame, n_compared: int, *, regression: bool) -> str:
    """Say what a `comparison` chose and why."""
    tried = table.dropna(subset="loss").sort_values(["chosen", "loss"], ascending=[False, True])
    chosen = table[table["chosen"]].iloc[0]
    opening = f"Using the kernel {chosen['kernel']} with C={chosen['C']:g}"
    if tried.empty:
        return f"{opening}, since there are too few independent sequences to compare settings."
    figures = (
        "an error of {error:.3g}" if regression else "{error:.1%} errors (log loss {loss:.3g})"
    )
    text = f"{opening}: cross-validation on {n_compared:,} training sequences gave "
    text += figures.format(**chosen)
    if len(tried) > 1:
        rival = tried.iloc[1]
        text += (
            f", against {figures.format(**rival)} for {rival['kernel']}, the next of {len(tried)}"
        )
    dear = table[table["C"].isna()]
    if len(dear):
        costs = [f"{row.kernel} (about {row.seconds:,.0f} s)" for row in dear.itertuples()]
        text += f". Too slow for this many sequences: {', '.join(costs)}"
    return f"{text}."


def choices(comparisons: Sequence[pd.DataFrame]) -> str:
    """Say which kernels the folds chose."""
    if len(comparisons[0]) == 1:
        return f"The kernel was {_tally(comparisons)}."
    return f"The kernel was chosen anew on each fold's training set: {_tally(comparisons)}."


def overlap(homologous: np.ndarray, copies: int, threshold: float) -> str:
    """Say how much of a test set the training set holds already."""
    return (
        f"Overlap with the training set: {max(homologous.sum(), copies):,} of {len(homologous):,} "
        f"test sequences have a close homologue in it (alignment similarity of {threshold:g} or "
        f"more), and {copies:,} of those an identical one."
    )


def method(
    comparisons: Sequence[pd.DataFrame], C: float | str, alphabet: str, homology: float | None
) -> str:
    """Describe the models of a validation and its baseline, as a paper would."""
    tried = pd.concat(comparisons).dropna(subset="C")["kernel"].unique()
    inner = f"by {INNER_FOLDS}-fold cross-validation within each training set"
    text = f"Support vector machines were trained with the kernel {tried[0]}"
    if len(tried) > 1:
        text = (
            f"Support vector machines were trained with the best of the kernels {'; '.join(tried)}"
            f", chosen {inner} ({_tally(comparisons)})"
        )
        inner = "in the same way"
    text += f". C was chosen {inner}." if isinstance(C, str) else f". C was {C:g}."
    text += (
        " The best-hit baseline copied the training sequence with the highest Smith-Waterman "
        f"score ({_SCORINGS[alphabet]})."
    )
    if homology is not None:
        text += (
            " In inner and outer splits, sequences were kept in one fold when that score reached "
            f"{homology:g} of the geometric mean of their self-scores (single linkage)."
        )
    return text


def _tally(comparisons: Sequence[pd.DataFrame]) -> str:
    counts = Counter(map(chosen_name, comparisons)).most_common()
    if len(counts) == 1:
        several = len(comparisons) > 1 and len(comparisons[0]) > 1
        return counts[0][0] + " every time" * several
    return ", ".join(f"{name} in {count:,}" for name, count in counts)
