"""From a samples x probes table to a diagnosis or a prognosis."""

import logging
from collections.abc import Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from seqsvm.core.errors import SeqsvmError, preview
from seqsvm.pipelines.microarray import guards
from seqsvm.pipelines.microarray.cohort import as_frame, as_table, read_cohort, read_training_set
from seqsvm.pipelines.microarray.covariates import encode, new_categories, term_names
from seqsvm.pipelines.microarray.linear import LinearModel, flattened, winners
from seqsvm.pipelines.microarray.steps import Steps
from seqsvm.pipelines.microarray.tables import gene_symbols, weight_table
from seqsvm.validation.inputs import per_sample

if TYPE_CHECKING:
    from seqsvm.pipelines.microarray.folds import ExpressionRunner
    from seqsvm.pipelines.microarray.training import Training

logger = logging.getLogger("seqsvm")


class ExpressionClassifier(ClassifierMixin, BaseEstimator):
    """Logs, filters, imputes and scales a table, selects probes, and fits a linear SVM on them.

    The best number of probes is hard to tell from a small cohort, so by default the model is the
    average of the machines on 8, 16, ... 512 probes, which is still one linear model. New samples
    are matched to its probes by name, and refused if they are on another scale or platform.

    Parameters
    ----------
    n_probes : "average", "auto", int or list of int, default="average"
        An integer fixes the signature's size, and a list gives the sizes to average over.
        `"auto"` chooses among 2, 4, ... 1,024 in inner folds.
    selection : {"rfe", "filter"}, default="rfe"
        Recursive elimination by SVM weights, or the probes with the best `statistic`.
    statistic : {"welch", "fisher", "golub", "mann-whitney"}, default="welch"
        The filter's score.
    step : float, default=0.5
        The largest share of the remaining probes that a round of elimination drops.
    C : float, default=1.0
        The SVM's penalty. The kernel is the mean product over probes, so one C suits every size.
    class_weight : "balanced", dict or None, default="balanced"
        As in `SVC`.
    covariates : list of str, optional
        The columns that are clinical, numeric or categorical. They are never eliminated, and
        together count as much as the probes do.
    genes : mapping or Series, optional
        Each probe's gene symbol, for the tables.
    log, floor, ceiling
        As in `LogTransformer`.
    quantile : bool, default=False
        Whether to apply `QuantileNormalizer`. New samples then need all the probes.
    max_missing : float, default=0.5
        As in `MissingProbeFilter`.
    most_variable : float or int, default=1.0
        The share or the number of probes that `VariationFilter` keeps.
    impute : {"mean", "median", "neighbors"}, default="mean"
        The strategy of `ProbeImputer`.
    random_state : int, default=0
        Seeds the inner folds.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels. With two, a positive score favours the second.
    n_probes_ : list of int
        The signature sizes that were averaged, or the one that was fixed or chosen.
    probes_ : DataFrame
        The probes that are read from new samples, by name: `gene`, and `selected` for those in the
        signature. The others serve preprocessing and the check of scale.
    positions_ : ndarray
        The column of each probe and covariate in training, which matches arrays to them.
    by_name_ : bool
        Whether the training columns had names.
    steps_, covariates_, limits_ : dict
        The frozen preprocessing, the covariates' coding, and how unusual a sample may be.
    coef_, intercept_ : ndarray
        One row per machine, over the standardised signature and then the covariates' terms.
    calibration_ : Calibration
        Fitted to the scores of inner folds, each of which selected its own probes.
    """

    def __init__(
        self,
        n_probes: str | int | Sequence[int] = "average",
        *,
        selection: str = "rfe",
        statistic: str = "welch",
        step: float = 0.5,
        C: float = 1.0,
        class_weight: str | dict[Any, float] | None = "balanced",
        covariates: Sequence[str] | None = None,
        genes: Mapping[str, str] | pd.Series | None = None,
        log: str | bool = "auto",
        floor: float | None = None,
        ceiling: float | None = None,
        quantile: bool = False,
        max_missing: float = 0.5,
        most_variable: float = 1.0,
        impute: str = "mean",
        random_state: int | None = 0,
    ) -> None:
        self.n_probes = n_probes
        self.selection = selection
        self.statistic = statistic
        self.step = step
        self.C = C
        self.class_weight = class_weight
        self.covariates = covariates
        self.genes = genes
        self.log = log
        self.floor = floor
        self.ceiling = ceiling
        self.quantile = quantile
        self.max_missing = max_missing
        self.most_variable = most_variable
        self.impute = impute
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on the table `X`. A group, or else an array's copies, shares an inner fold."""
        from seqsvm.pipelines.microarray.training import Training  # prediction needs no solver

        table = as_table(X)
        probes, cohort = read_training_set(table, self.covariates)
        y = _labels(y, table)
        groups = (
            cohort.copies() if groups is None else per_sample("groups", groups, table, table.index)
        )
        training = Training(self, cohort, np.arange(len(y)), y, groups, cohort.gaps())
        for note in training.steps.describe(training.usable):
            logger.info(note)
        model, self.n_probes_, self.calibration_ = training.finish()
        self.classes_, self.covariates_ = training.classes, training.coding
        self.coef_ = np.hstack([model.probe_weights, model.term_weights])
        self.intercept_ = model.intercept
        self._freeze_input(training, model, cohort.values, probes)
        self.n_features_in_, self.by_name_ = table.shape[1], isinstance(X, pd.DataFrame)
        self.positions_ = table.columns.get_indexer(self._inputs())
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the scores: a column per class, or a vector that favours the second of two."""
        return flattened(self._scores(self._standardized(X).to_numpy()))

    def predict(self, X: Any) -> np.ndarray:
        """Return each sample's class."""
        favoured = winners(self._scores(self._standardized(X).to_numpy()))
        return self.classes_[favoured]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of `classes_`. The largest is the predicted class's."""
        scores = self.decision_function(X)
        return self.calibration_.probabilities(scores)

    def predict_table(self, X: Any, all_classes: bool = False) -> pd.DataFrame:
        """Return each sample's `id`, `prediction`, its `probability` and the decision `score`.

        With two classes the score favours the second. `all_classes` adds each class's probability.
        """
        standardized = self._standardized(X)
        scores = flattened(self._scores(standardized.to_numpy()))
        columns = self.calibration_.columns(scores, self.classes_, all_classes)
        return pd.DataFrame({"id": standardized.index.to_flat_index(), **columns})

    def describe(self) -> dict[str, Any]:
        """Return the main facts of a fitted model."""
        check_is_fitted(self)
        return {
            "n_training_probes": self.n_features_in_ - len(self.covariates_),
            "n_signature_probes": int(self.probes_["selected"].sum()),
            "signature_sizes": list(self.n_probes_),
            "covariates": list(self.covariates_),
            "scale": self.steps_["log"].describe(),
        }

    def signature(self) -> pd.DataFrame:
        """Return the probes and covariates with their genes and weights, heaviest first.

        Weights are per standard deviation. The column `weight` favours the second of two classes;
        more classes get a column each, `weight_<class>`.
        """
        check_is_fitted(self)
        return weight_table(self._terms(), self.probes_["gene"], self.coef_, self.classes_)

    def contributions(self, X: Any) -> pd.DataFrame:
        """Return what each probe, each covariate and the `(intercept)` add to each sample's score.

        A row sums to the decision value: with more than two classes, the predicted class's.
        """
        standardized = self._standardized(X)
        machines = self._scores(standardized.to_numpy()).argmax(axis=1)
        parts = standardized * self.coef_[machines]
        return parts.assign(**{"(intercept)": self.intercept_[machines]})

    def fold_runner(self, X: Any, y: Any, groups: np.ndarray | None) -> "ExpressionRunner":
        """Return the runner through which `evaluate` gets error curves and baselines."""
        from seqsvm.pipelines.microarray.folds import ExpressionRunner

        return ExpressionRunner(self, X, y, groups)

    def _freeze_input(
        self, training: "Training", model: LinearModel, values: np.ndarray, probes: pd.Index
    ) -> None:
        """Keep the preprocessing of only those probes that new samples need."""
        steps, neighbors = training.steps, model.probes[:0]
        if self.impute == "neighbors":  # so far, only probes with gaps in training have them
            neighbors = steps.imputer.find_neighbors(steps.normalize(values.copy()), model.probes)
        usable = np.flatnonzero(training.usable)
        landmarks = usable[:: max(1, len(usable) // guards.LANDMARKS)]
        read = np.unique(np.concatenate([model.probes, neighbors, landmarks]))
        read = np.arange(len(probes)) if steps.quantile else read
        steps, selected = steps.restricted(read), np.isin(read, model.probes)
        self.steps_ = steps._asdict()
        self.probes_ = gene_symbols(self.genes, probes[read]).to_frame().assign(selected=selected)
        self.limits_ = guards.learn_limits(values[:, read], steps, selected)

    def _standardized(self, X: Any) -> pd.DataFrame:
        """Check and preprocess new samples, and return the values that `coef_` applies to."""
        check_is_fitted(self)
        table, steps = self._matched(X), Steps(**self.steps_)
        selected = self.probes_["selected"].to_numpy()
        weights = np.abs(self.coef_[:, : selected.sum()]).sum(axis=0)
        guards.check_probes(table, self.probes_.index[selected], weights)
        if steps.quantile:  # a rank depends on every probe
            guards.check_probes(table, self.probes_.index, np.ones(len(selected)))
        cohort = read_cohort(table, self.probes_.index, list(self.covariates_))
        guards.check_gaps(self.limits_, cohort.values, selected, table.index)
        guards.check_scale(self.limits_, cohort.values, steps, table.index)
        if new := new_categories(self.covariates_, cohort.covariates):
            logger.warning(f"No training sample had {preview(new)}, which counts as missing.")
        probes = steps.standardize(steps.normalize(cohort.values))[:, selected]
        terms = encode(self.covariates_, cohort.covariates, len(table))
        return pd.DataFrame(np.hstack([probes, terms]), table.index, self._terms())

    def _matched(self, X: Any) -> pd.DataFrame:
        """Return `X` as a table. Without names on both sides, columns match by position."""
        if self.by_name_ and isinstance(X, pd.DataFrame | pd.Series):
            return as_table(X)
        table = as_frame(X)
        if table.shape[1] != self.n_features_in_:
            raise SeqsvmError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. To match probes by name, use "
                "DataFrames both to train and to predict."
            )
        return table.take(self.positions_, axis=1).set_axis(self._inputs(), axis=1)

    def _scores(self, standardized: np.ndarray) -> np.ndarray:
        # One dot product per sample: a matrix product would round differently in each batch.
        return np.vecdot(np.ascontiguousarray(standardized)[:, None], self.coef_) + self.intercept_

    def _inputs(self) -> list[str]:
        return [*self.probes_.index.tolist(), *self.covariates_]

    def _terms(self) -> pd.Index:
        return self.probes_.index[self.probes_["selected"]].append(
            pd.Index(term_names(self.covariates_), dtype=str)
        )

    def __repr__(self) -> str:
        return BaseEstimator.__repr__(copy(self).set_params(genes=None))  # they would fill a page

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _labels(y: Any, table: pd.DataFrame) -> np.ndarray:
    if y is None:
        raise SeqsvmError("ExpressionClassifier requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True) if isinstance(y, np.ndarray) else y
    y = per_sample("y", y, table, table.index)
    check_classification_targets(y)
    return y
