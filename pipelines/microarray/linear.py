"""A linear model on standardised probes and covariates, and what its scores mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Design(NamedTuple):
    """Samples as the machines see them: standardised probes, and the covariates' terms."""

    probes: np.ndarray
    terms: np.ndarray


@dataclass(frozen=True)
class LinearModel:
    """One machine for two classes, or one per class, on some probes and all the covariates."""

    probes: np.ndarray
    probe_weights: np.ndarray
    term_weights: np.ndarray
    intercept: np.ndarray

    def scores(self, samples: Design) -> np.ndarray:
        """Return the decision values, as samples x machines."""
        from_probes = samples.probes.take(self.probes, axis=1) @ self.probe_weights.T
        return from_probes + samples.terms @ self.term_weights.T + self.intercept


def average(models: Sequence[LinearModel]) -> LinearModel:
    """Return the model whose scores are the mean of theirs. The first holds every probe."""
    probes = models[0].probes
    weights = np.zeros_like(models[0].probe_weights)
    for model in models:
        weights[:, probes.searchsorted(model.probes)] += model.probe_weights / len(models)
    term_weights = np.mean([model.term_weights for model in models], axis=0)
    intercept = np.mean([model.intercept for model in models], axis=0)
    return LinearModel(probes, weights, term_weights, intercept)


def winners(scores: np.ndarray) -> np.ndarray:
    """Return the index of the class that each row of `scores` favours."""
    return (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)


def flattened(scores: np.ndarray) -> np.ndarray:
    """Return `scores` as scikit-learn shapes them: a vector for two classes."""
    return scores[:, 0] if scores.shape[1] == 1 else scores


def losses(scores: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Return the balanced error, and the hinge loss that settles its many ties."""
    weights = 1 / np.bincount(y)[y]
    machines = np.arange(scores.shape[1]) + (scores.shape[1] == 1)
    margins = np.where(y[:, None] == machines, scores, -scores)
    error = round(weights @ (winners(scores) != y), 9)
    return error, weights @ np.maximum(1 - margins, 0).sum(axis=1)
