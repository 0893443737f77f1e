"""The outcomes of all folds, pooled into one set of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from seqsvm.core.errors import SeqsvmError, preview
from seqsvm.validation.runner import Outcome


@dataclass(frozen=True)
class HeldOut:
    """One row for each time that a sample was held out, in the order of the folds.

    Attributes
    ----------
    samples, folds
        The sample's position in the input, and the number of the fold.
    truth, predictions
        Positions in the sorted classes, or numbers for regression.
    scores
        What ROC curves rank by, one column per class: decision values for two classes and
        probabilities for more, or else what the model has. A class that the fold was not trained
        on has the lowest score. `None` for regression.
    probabilities
        One column per class, if the model gives them.
    """

    samples: np.ndarray
    folds: np.ndarray
    truth: np.ndarray
    predictions: np.ndarray
    scores: np.ndarray | None = None
    probabilities: np.ndarray | None = None

    @classmethod
    def pool(
        cls,
        y: np.ndarray,
        classes: np.ndarray | None,
        tested: Sequence[np.ndarray],
        outcomes: Sequence[Outcome],
    ) -> "HeldOut":
        """Pool the `outcomes` of folds that held out the rows `tested`."""
        samples = np.concatenate(tested)
        folds = np.repeat(np.arange(len(tested)), [len(rows) for rows in tested])
        predictions = np.concatenate([outcome.predictions for outcome in outcomes]).ravel()
        if classes is None:
            if not np.isfinite(predictions).all():
                raise SeqsvmError("The model predicted NaN or infinity for held-out samples.")
            return cls(samples, folds, y[samples].astype(float), predictions.astype(float))
        truth, predictions = classes.searchsorted(y[samples]), _positions(classes, predictions)
        scores = _by_class(classes, outcomes, [outcome.scores for outcome in outcomes])
        probabilities = _by_class(classes, outcomes, [one.probabilities for one in outcomes])
        chosen = predictions[:, None] == np.arange(len(classes))
        if probabilities is not None:
            untrained = np.isnan(probabilities).all(axis=1, keepdims=True)
            probabilities = np.where(untrained, chosen, np.nan_to_num(probabilities))
        if probabilities is not None and (scores is None or len(classes) > 2):
            scores = probabilities  # a softmax's inputs cannot be compared between samples
        scores = chosen.astype(float) if scores is None else _fill_unscored(scores, chosen)
        return cls(samples, folds, truth, predictions, scores, probabilities)

    @property
    def losses(self) -> np.ndarray:
        """1 for each wrong label, or each squared error in regression."""
        if self.scores is None:
            return (self.predictions - self.truth) ** 2
        return (self.predictions != self.truth).astype(float)

    @property
    def class_weights(self) -> np.ndarray:
        """Weights that sum to 1 and give each true class the same share."""
        counts = np.bincount(self.truth)
        return 1 / (counts[self.truth] * np.count_nonzero(counts))

    @property
    def balanced_error(self) -> float:
        """The mean of the classes' errors, or in regression the root mean squared error."""
        if self.scores is None:
            return float(np.sqrt(self.losses.mean()))
        return min(1.0, float(self.class_weights @ self.losses))

    def mean_by_sample(self, values: np.ndarray) -> np.ndarray:
        """Average `values` over the repeats of each held-out sample, in input order."""
        order = np.argsort(self.samples, kind="stable")
        _, starts, counts = np.unique(self.samples[order], return_index=True, return_counts=True)
        return (np.add.reduceat(values[order].astype(float), starts).T / counts).T


def _positions(classes: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    positions = pd.Index(classes).get_indexer(predictions)
    if positions.min() < 0:
        raise SeqsvmError(
            f"The model predicted {preview(pd.unique(predictions[positions < 0]))}, but the "
            f"classes in y are {preview(classes)}. It must be a classifier or a regressor."
        )
    return positions


def _by_class(
    classes: np.ndarray, outcomes: Sequence[Outcome], blocks: Sequence[np.ndarray | None]
) -> np.ndarray | None:
    """Stack the folds' `blocks` with one column per class, and NaN where a fold has none."""
    table = np.full((sum(len(outcome.predictions) for outcome in outcomes), len(classes)), np.nan)
    stop = 0
    for outcome, block in zip(outcomes, blocks, strict=True):
        start, stop = stop, stop + len(outcome.predictions)
        if block is None:
            continue
        known = classes if outcome.classes is None else outcome.classes
        block = np.asarray(block).reshape(stop - start, -1)
        if block.shape[1] == 1 and len(known) == 2:
            block = block * [-1, 1]
        if block.shape[1] == len(known):  # any other scores are of no use here
            columns = slice(None) if len(known) == len(classes) else classes.searchsorted(known)
            table[start:stop, columns] = block
    return table if np.isfinite(table).any() else None


def _fill_unscored(scores: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    finite = np.isfinite(scores)
    extreme = np.abs(scores[finite]).max() + 1
    return np.where(finite, scores, np.where(chosen, extreme, -extreme))
