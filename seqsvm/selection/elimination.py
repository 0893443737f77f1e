"""Recursive feature elimination (Guyon, Weston, Barnhill and Vapnik 2002)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone, is_classifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from seqsvm.core.checks import check_integer, check_number
from seqsvm.machines.base import KernelMachine
from seqsvm.machines.inputs import check_weights
from seqsvm.selection.curves import error_curve
from seqsvm.selection.rounds import Rounds, rounds_for
from seqsvm.selection.schedule import elimination_counts
from seqsvm.selection.selector import MaskSelector
from seqsvm.validation.runner import FoldRunner, Outcome

if TYPE_CHECKING:
    import pandas as pd


def _estimator_has(name: str) -> Callable[["RFE"], bool]:
    return lambda rfe: hasattr(getattr(rfe, "estimator_", rfe.estimator), name)


class RFE(MetaEstimatorMixin, MaskSelector):
    """Fit an estimator, drop the features that it needs least, and repeat.

    A linear model's features are ranked by their squared weights, summed over its machines. Under
    a non-linear kernel they are ranked by the change in the dual objective when they are removed.

    Parameters
    ----------
    estimator
        A seqsvm machine, any estimator with `coef_` or `feature_importances_`, or a Pipeline or a
        search that ends in one.
    n_features_to_select : int or float, optional
        The number of features to keep, or their share. By default, half.
    step : float or int, default=0.1
        Each round drops max(1, floor(`step` x remaining)) features, or `step` if it is an integer.

    Attributes
    ----------
    estimator_
        The estimator fitted on the kept features.
    support_ : ndarray of shape (n_features_in_,)
        The mask of the kept features, of which there are `n_features_`.
    ranking_ : ndarray of shape (n_features_in_,)
        1 for the kept features, 2 for those dropped in the last round, and so on.
    """

    def __init__(
        self, estimator: Any, n_features_to_select: float | None = None, step: float = 0.1
    ) -> None:
        self.estimator = estimator
        self.n_features_to_select = n_features_to_select
        self.step = step

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Eliminate features, and fit the estimator on the rest. It gets the `fit_params`."""
        X, y = self._checked_training_set(X, y)
        if "sample_weight" in fit_params:
            fit_params["sample_weight"] = check_weights(fit_params["sample_weight"], len(y))
        counts = self._counts(X.shape[1])
        self.ranking_ = np.empty(X.shape[1], int)
        rounds = rounds_for(self.estimator, X).run(y, np.arange(len(y)), counts, **fit_params)
        for number, state in enumerate(rounds):
            self.ranking_[state.features] = len(counts) - number
        self.support_, self.n_features_ = self.ranking_ == 1, counts[-1]
        self.estimator_ = clone(self.estimator).fit(X[:, self.support_], y, **fit_params)
        return self

    @property
    def classes_(self) -> np.ndarray:
        """The classes of the fitted estimator."""
        return self.estimator_.classes_

    @available_if(_estimator_has("predict"))
    def predict(self, X: Any) -> np.ndarray:
        """Return the fitted estimator's predictions from the kept features."""
        return self._call("predict", X)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the fitted estimator's scores from the kept features."""
        return self._call("decision_function", X)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the fitted estimator's probabilities from the kept features."""
        return self._call("predict_proba", X)

    @available_if(_estimator_has("score"))
    def score(self, X: Any, y: Any, **score_params: Any) -> float:
        """Return the fitted estimator's own measure of success on the kept features."""
        return self._call("score", X, y, **score_params)

    def fold_runner(self, X: Any, y: np.ndarray, groups: np.ndarray | None) -> FoldRunner:
        """Return the runner through which `evaluate` shares the first Gram matrix between folds."""
        checked, _ = clone(self)._checked_training_set(X, y)
        rounds = rounds_for(self.estimator, checked)
        return EliminationRunner(self, X, groups, rounds, self._counts(checked.shape[1]))

    def _checked_training_set(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        X, y = self._training_set(X, y, multi_output=True, accept_sparse="csr")
        if isinstance(self.estimator, KernelMachine):
            y = self.estimator.check_targets(y, X.shape[0])
        return X, y

    def _counts(self, n_features: int) -> list[int]:
        wanted = 0.5 if self.n_features_to_select is None else self.n_features_to_select
        if isinstance(wanted, Integral):
            check_integer("n_features_to_select", wanted)
        else:
            check_number("n_features_to_select", wanted, "(0, 1]")
            wanted = max(1, wanted * n_features)
        return elimination_counts(n_features, [int(wanted)], self.step)

    def _call(self, method: str, X: Any, *args: Any, **kwargs: Any) -> Any:
        X = self._kept_features(X, accept_sparse="csr")
        return getattr(self.estimator_, method)(X, *args, **kwargs)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type = inner.estimator_type
        tags.target_tags = replace(inner.target_tags, required=True)
        tags.input_tags = replace(inner.input_tags)
        # Half of the features may not be enough for the accuracy that scikit-learn's checks ask.
        if inner.classifier_tags:
            tags.classifier_tags = replace(inner.classifier_tags, poor_score=True)
        if inner.regressor_tags:
            tags.regressor_tags = replace(inner.regressor_tags, poor_score=True)
        return tags


class EliminationRunner(FoldRunner):
    """Eliminates anew in each fold, and gives classifiers the table `curve` of errors per round."""

    def __init__(
        self, model: RFE, X: Any, groups: np.ndarray | None, rounds: Rounds, counts: list[int]
    ) -> None:
        super().__init__(model, X, groups)
        self._rounds, self._counts = rounds, counts

    def run_fold(self, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Outcome:
        by_round = []
        for state in self._rounds.run(y, train, self._counts):
            by_round.append(state.predictions(test))
        return replace(state.outcome(test), details={"by_round": np.array(by_round)})

    def tables(
        self, truths: Sequence[np.ndarray], outcomes: Sequence[Outcome]
    ) -> dict[str, "pd.DataFrame"]:
        if not is_classifier(self.model) or not outcomes[0].details:
            return {}
        predictions = np.hstack([outcome.details["by_round"] for outcome in outcomes])
        return {"curve": error_curve("rfe", self._counts, np.concatenate(truths), predictions)}
