"""What `evaluate` returns: everything needed to judge, report and repeat a validation."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from seqsvm.validation import wording
from seqsvm.validation.figures import class_figures, overall_figures
from seqsvm.validation.held_out import HeldOut
from seqsvm.validation.intervals import LEVEL, MOST_INFLATION, Design, Estimate, fold_inflation
from seqsvm.validation.records import plain


def _figure(name: str, doc: str) -> Any:
    return property(lambda self: float(self._figures.get(name, Estimate()).estimate), doc=doc)


@dataclass(eq=False, repr=False)
class Evaluation:
    """How a model did on samples that it was not trained on.

    Figures pool all folds and repeats. One that does not apply, such as `auc` for regression, is
    NaN. `print` gives a summary, and `to_json` the whole result.

    Attributes
    ----------
    classes : ndarray or None
        The sorted labels; `None` for regression.
    positive : label or None
        Of two classes, the one that sensitivity, ROC50 and the scores refer to.
    held_out : HeldOut
        Every prediction of every fold and repeat, as arrays.
    baseline_held_out : dict of HeldOut
        The same for each baseline. The first is the majority class, or the training mean.
    ids : Index
        The name, or else the position, of each input sample.
    groups : ndarray or None
        The group of each input sample.
    columns : DataFrame
        What else the model said of each row of `held_out`.
    tables : dict of DataFrame
        The model's own findings, such as errors against features remaining.
    settings, versions : dict
        What was run, and with which libraries.
    notes : list of str
        What a reader of the figures should know.
    permuted_errors : ndarray
        The balanced error (in regression, the error) under each permutation of the labels.
    cross_validation : Evaluation or None
        The validation on the training set, when both `test` and `cv` were given.
    """

    classes: np.ndarray | None
    positive: Any
    held_out: HeldOut
    baseline_held_out: dict[str, HeldOut]
    ids: pd.Index
    groups: np.ndarray | None
    columns: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    settings: dict[str, Any]
    versions: dict[str, str]
    notes: list[str]
    permuted_errors: np.ndarray = field(default_factory=lambda: np.empty(0))
    cross_validation: "Evaluation | None" = None

    error = _figure("error", "The share of wrong labels, or the root mean squared error.")
    balanced_error = _figure("balanced_error", "The mean of the classes' errors.")
    auc = _figure("auc", "The ROC area; for many classes, the mean of each against the rest.")
    roc50 = _figure("roc50", "The ROC area up to the 50th false positive.")
    sensitivity = _figure("sensitivity", "The share of the positive class that was found.")
    specificity = _figure("specificity", "The share of the other class that was not called.")
    precision = _figure("precision", "The share of positive calls that were right.")
    mae = _figure("mae", "The mean absolute error of a regression.")
    r2 = _figure("r2", "The share of the target's variance that a regression explains.")

    @property
    def n_samples(self) -> int:
        """The number of samples that were held out at least once."""
        return len(np.unique(self.held_out.samples))

    @property
    def majority_error(self) -> float:
        """The error of always answering the largest class, or in regression the training mean."""
        loss = next(iter(self.baseline_held_out.values())).losses.mean()
        return float(np.sqrt(loss) if self.classes is None else loss)

    @property
    def p_value(self) -> float:
        """The share of permutations, counting the true labels as one, that did at least as well."""
        observed = self.held_out.balanced_error
        as_good = np.count_nonzero(self.permuted_errors <= observed * (1 + 1e-9))
        count = len(self.permuted_errors)
        return (as_good + 1) / (count + 1) if count else np.nan

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """Each figure's `estimate`, with the `low` and `high` ends of its 95% interval."""
        return pd.DataFrame(list(self._figures.values()), index=list(self._figures))

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """Each baseline's figures, and whether the model's error is "better" or "worse" than it."""
        rows = {name: self._compare(held) for name, held in self.baseline_held_out.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("baseline")

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """The figures of each class against the rest. Empty for regression."""
        return self._by_class(self.held_out)

    @cached_property
    def baseline_per_class(self) -> dict[str, pd.DataFrame]:
        """The same table for each baseline that looks at the samples, such as the best hit."""
        informed = list(self.baseline_held_out.items())[1:]
        return {name: self._by_class(held) for name, held in informed}

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Counts of true classes (rows) by predicted ones (columns), summed over repeats."""
        counts = np.zeros((len(self._labels),) * 2, int)
        if self.classes is not None:
            np.add.at(counts, (self.held_out.truth, self.held_out.predictions), 1)
        return pd.DataFrame(counts, self._labels.rename("truth"), self._labels.rename("prediction"))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row per held-out sample, in input order, with its `truth` and `prediction`.

        Over repeats, the prediction is the most frequent one, numbers are means, and `fold` is the
        first. `score` is for the positive class, or else the predicted one; `probability` is for
        the predicted one; `error` is the share of repeats that were wrong.
        """
        held = self.held_out
        samples, first = np.unique(held.samples, return_index=True)
        if self.classes is None:
            table = {"truth": held.truth[first]}
            table["prediction"] = held.mean_by_sample(held.predictions)
        else:
            table = {"truth": self.classes[held.truth[first]], **self._calls(self.classes)}
        table["fold"] = held.folds[first]
        if self.groups is not None:
            table["group"] = self.groups[samples]
        for name, column in self.columns.items():
            values = column.to_numpy()
            table[name] = held.mean_by_sample(values) if values.dtype.kind == "f" else values[first]
        return pd.DataFrame(table, index=self.ids[samples])

    @cached_property
    def design(self) -> Design:
        """What gives an interval to any mean over the rows of `held_out`."""
        held, samples = self.held_out, self.held_out.samples
        units = samples if self.groups is None else pd.factorize(self.groups)[0][samples]
        if not held.folds.any():  # one model scored every sample
            return Design(samples, units)
        if self.classes is None:
            return Design(samples, units, MOST_INFLATION)
        return Design(samples, units, fold_inflation(held.balanced_error, len(self.classes)))

    @property
    def verdict(self) -> str:
        """How well the model does, and whether that beats the baselines, in plain words."""
        return wording.verdict(self)

    def summary(self) -> str:
        """Return the verdict, figures and notes as text."""
        return wording.as_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the whole result as plain values, with `None` for NaN."""
        headline = ["n_samples", "error", "balanced_error", "auc", "majority_error"]
        further = ["p_value", "verdict", "classes", "positive", "settings", "versions", "notes"]
        further += ["permuted_errors"]
        tables = ["baselines", "per_class", "baseline_per_class", "predictions", "tables"]
        return plain(
            {name: getattr(self, name) for name in headline}
            | {name: figure.estimate for name, figure in self._figures.items()}
            | {"intervals": {name: figure[1:] for name, figure in self._figures.items()}}
            | {name: getattr(self, name) for name in [*further, *tables]}
            | {"confusion": self.confusion.to_numpy()}
            | {"cross_validation": self.cross_validation and self.cross_validation.to_dict()}
        )

    def to_json(self, indent: int | None = None) -> str:
        """Return `to_dict` as strict JSON."""
        return json.dumps(self.to_dict(), indent=indent, allow_nan=False)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return wording.as_html(self)

    @cached_property
    def _labels(self) -> pd.Index:
        return pd.Index([] if self.classes is None else self.classes)

    @cached_property
    def _positive_index(self) -> int | None:
        return None if self.positive is None else self._labels.get_loc(self.positive)

    @cached_property
    def _figures(self) -> dict[str, Estimate]:
        return overall_figures(self.held_out, self.design, self._positive_index)

    def _by_class(self, held: HeldOut) -> pd.DataFrame:
        rows = [class_figures(held, self.design, label) for label in range(len(self._labels))]
        return pd.DataFrame(rows, index=self._labels.rename("class"))

    def _compare(self, baseline: HeldOut) -> dict[str, Any]:
        figures = overall_figures(baseline, self.design, self._positive_index)
        gains = baseline.losses - self.held_out.losses
        # Against a constant answer, the paired test has twice the variance of the model's errors
        # at chance, which is the inflation already.
        constant = baseline is next(iter(self.baseline_held_out.values()))
        p_value = (replace(self.design, inflation=1) if constant else self.design).p_value(gains)
        side = "better" if gains.sum() > 0 else "worse"
        return {
            **{name: figure.estimate for name, figure in figures.items()},
            "error_low": figures["error"].low,
            "error_high": figures["error"].high,
            "p_value": p_value,
            "model_is": side if p_value < 1 - LEVEL else "not clearly different",
        }

    def _calls(self, classes: np.ndarray) -> dict[str, np.ndarray]:
        held = self.held_out
        assert held.scores is not None
        scores = held.mean_by_sample(held.scores)
        votes = held.mean_by_sample(held.predictions[:, None] == np.arange(len(classes)))
        called = np.where(votes == votes.max(axis=1, keepdims=True), scores, -np.inf).argmax(axis=1)
        rows, shown = np.arange(len(called)), self._positive_index
        table = {"prediction": classes[called]}
        table["score"] = scores[rows, called if shown is None else shown]
        if held.probabilities is not None:
            table["probability"] = held.mean_by_sample(held.probabilities)[rows, called]
        return table | {"error": held.mean_by_sample(held.losses)}
