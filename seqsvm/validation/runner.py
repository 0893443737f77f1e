"""The protocol between `evaluate` and the models that it validates.

A model with a method `fold_runner(X, y, groups)` returns its own `FoldRunner`, which can share
work between folds, add baselines and report more. Any other estimator is refitted for each fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter

from seqsvm.core.parallel import spread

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
    An executor's workers get a copy of the runner, so it does shared work before it runs folds.

    Attributes
    ----------
    groups
        Samples that must stay in one fold. A runner may fill this in when it is `None`.
    default_cv
        What `evaluate` uses when it is given no `cv`.
    ids
        A name for each sample, if the input had them.
    notes
        Sentences that belong with the result, such as what was grouped.
    method
        Sentences in the past tense, fit for a paper, on what the model is.
    """

    default_cv: Any = 5
    ids: Sequence[Any] | None = None
    notes: Sequence[str] = ()
    method = ""

    def __init__(self, model: Any, X: Any, groups: np.ndarray | None) -> None:
        self.model = model
        self.X = X
        self.groups = groups
        self._sklearn_settings = get_config()  # which other threads and processes do not inherit

    def run_folds(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        """Return the outcome of each fold."""
        return spread(partial(self._run_pair, y), folds, label="Validating")

    def run_permuted(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        """Return the outcomes under shuffled labels, of which only the predictions are read."""
        return self.run_folds(y, folds)

    def run_fold(self, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Outcome:
        """Return the outcome on the rows `test` of the model trained on the rows `train`."""
        groups = None if self.groups is None else self.groups[train]
        fitted = self._fit(self._take(train, train), y[train], groups)
        return outcome_of(fitted, self._take(test, train))

    def run_test(self, y: np.ndarray, X_test: Any) -> Outcome:
        """Return the outcome on an independent set of the model trained on all rows."""
        return outcome_of(self._fit(self.X, y, self.groups), X_test)

    def tables(
        self, truths: Sequence[np.ndarray], outcomes: Sequence[Outcome]
    ) -> dict[str, "pd.DataFrame"]:
        """Return this model's own findings, from the true labels and outcome of each fold."""
        return {}

    def _run_pair(self, y: np.ndarray, fold: Fold) -> Outcome:
        with config_context(**self._sklearn_settings):
            return self.run_fold(y, *fold)

    def _take(self, rows: np.ndarray, train: np.ndarray) -> Any:
        """Return some samples. Those of a precomputed kernel keep only the training columns."""
        samples = _safe_indexing(self.X, rows)
        return _safe_indexing(samples, train, axis=1) if is_pairwise(self.model) else samples

    def _fit(self, X: Any, y: np.ndarray, groups: np.ndarray | None) -> Any:
        names = [] if groups is None else _group_parameters(self.model)
        # Scores of pairs of classes have no ROC curve, and with three they would pass for classes'.
        shapes = [name for name in self.model.get_params() if name.endswith("function_shape")]
        model = clone(self.model).set_params(**dict.fromkeys(shapes, "ovr"))
        return model.fit(X, y, **dict.fromkeys(names, groups))


def runner_for(model: Any, X: Any, y: np.ndarray, groups: np.ndarray | None) -> FoldRunner:
    """Return the model's own runner, or else the one that refits it for each fold."""
    if hasattr(model, "fold_runner"):
        return model.fold_runner(X, y, groups)
    return FoldRunner(model, X, groups)


def is_pairwise(model: Any) -> bool:
    """Return whether `model` takes a precomputed kernel in place of samples."""
    return get_tags(model).input_tags.pairwise


def is_thread_safe(model: Any) -> bool:
    """Return whether copies of `model` can be fitted at once, with the results of one at a time.

    LIBLINEAR, and LIBSVM's probabilities, draw from one random generator per process.
    """
    parts = [model, *model.get_params().values()]
    return not any(map(_draws_from_process_generator, parts))


def _draws_from_process_generator(part: Any) -> bool:
    liblinear = hasattr(part, "dual") and getattr(part, "solver", "liblinear") == "liblinear"
    return liblinear or getattr(part, "probability", None) is True


def _group_parameters(model: Any) -> list[str]:
    """Return the keywords of `model.fit` through which groups reach its inner folds."""
    if hasattr(model, "steps"):
        steps = [(name, step) for name, step in model.steps if hasattr(step, "fit")]
        return [f"{name}__{key}" for name, step in steps for key in _group_parameters(step)]
    searches_by_group = "Group" in type(getattr(model, "cv", None)).__name__
    return ["groups"] if searches_by_group or has_fit_parameter(model, "groups") else []


def outcome_of(fitted: Any, X: Any) -> Outcome:
    """Apply a fitted scikit-learn estimator to `X`."""
    return Outcome(
        predictions=np.asarray(fitted.predict(X)),
        classes=getattr(fitted, "classes_", None),
        scores=fitted.decision_function(X) if hasattr(fitted, "decision_function") else None,
        probabilities=fitted.predict_proba(X) if hasattr(fitted, "predict_proba") else None,
    )
