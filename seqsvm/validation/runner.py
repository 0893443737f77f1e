"""The protocol between `evaluate` and the models that it validates.

A model with a method `fold_runner(X, y, groups)` returns its own `FoldRunner`, which can share
work between folds, add baselines and report more. Any other estimator is refitted for each fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from seqsvm.core.parallel import run

if TYPE_CHECKING:
    import pandas as pd

Fold = tuple[np.ndarray, np.ndarray]  # the training rows and the held-out rows


@dataclass
class Outcome:
    """What a model made of some held-out samples. Each array has one row per sample.

    Attributes
    ----------
    predictions
        Labels, or numbers for regression.
    classes
        The sorted classes that the model was trained on, which a fold may lack some of.
    scores
        Decision values: one column per class, or for two classes a vector that favours the second.
    probabilities
        One column per class.
    columns
        More to say of each sample, which joins the table of predictions.
    baselines
        What simpler methods made of the same samples, by name.
    details
        Anything else that the runner's `tables` needs.
    """

    predictions: np.ndarray
    classes: np.ndarray | None = None
    scores: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    baselines: dict[str, "Outcome"] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)


class FoldRunner:
    """Trains a model on some rows of one data set and applies it to others.

    Labels are an argument of each run, so that permutations of them share the runner's work.

    Attributes
    ----------
    groups
        Samples that must stay in one fold. A runner may fill this in when it is `None`.
    default_cv
        What `evaluate` uses when it is given no `cv`.
    ids
        A name for each sample, if the input had them.
    """

    default_cv: Any = 5
    ids: Sequence[Any] | None = None

    def __init__(self, model: Any, X: Any, groups: np.ndarray | None) -> None:
        self.model = model
        self.X = X
        self.groups = groups

    def run_folds(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        """Return the outcome of each fold."""
        return run(lambda fold: self.run_fold(y, *fold), folds, label="Validating")

    def run_fold(self, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Outcome:
        """Return the outcome on the rows `test` of the model trained on the rows `train`."""
        fitted = clone(self.model).fit(_safe_indexing(self.X, train), y[train])
        return outcome_of(fitted, _safe_indexing(self.X, test))

    def run_test(self, y: np.ndarray, X_test: Any) -> Outcome:
        """Return the outcome on an independent set of the model trained on all rows."""
        return outcome_of(clone(self.model).fit(self.X, y), X_test)

    def tables(
        self, truths: Sequence[np.ndarray], outcomes: Sequence[Outcome]
    ) -> dict[str, "pd.DataFrame"]:
        """Return this model's own findings, from the true labels and outcome of each fold."""
        return {}


def outcome_of(fitted: Any, X: Any) -> Outcome:
    """Apply a fitted scikit-learn estimator to `X`."""
    return Outcome(
        predictions=np.asarray(fitted.predict(X)),
        classes=getattr(fitted, "classes_", None),
        scores=fitted.decision_function(X) if hasattr(fitted, "decision_function") else None,
        probabilities=fitted.predict_proba(X) if hasattr(fitted, "predict_proba") else None,
    )
