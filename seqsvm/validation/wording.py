"""An evaluation in words, for a terminal or a notebook."""

from collections.abc import Callable
from html import escape
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from seqsvm.validation.result import Evaluation

FIGURE_NAMES = {
    "error": "error",
    "balanced_error": "balanced error",
    "auc": "AUC",
    "roc50": "ROC50",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
    "mae": "mean absolute error",
    "r2": "R squared",
    "pearson": "Pearson's r",
    "spearman": "Spearman's rho",
}
_COMPARISONS = {
    "better": "That beats",
    "worse": "That is worse than",
    "not clearly different": "That is not clearly different from",
}


def verdict(result: "Evaluation") -> str:
    """Say how well the model does, how sure that is, and how it stands to each baseline."""
    regression = result.classes is None
    subject = "root mean squared error" if regression else "error on held-out samples"
    style = number if regression else "{:.1%}".format
    sentences = [f"The {subject} is {_with_interval(result.metrics.loc['error'], style)}."]
    sentences += [
        f"{_COMPARISONS[row.model_is]} the {name} baseline ({style(row.error)})."
        for name, row in result.baselines.iterrows()
    ]
    if not np.isnan(result.auc):
        auc = result.metrics.loc["auc"]
        doubt = "" if auc.low > 0.5 else ", which is not clearly above chance"
        sentences.append(f"The AUC is {_with_interval(auc, number)}{doubt}.")
    if len(result.permuted_errors):
        count = len(result.permuted_errors)
        sentences.append(f"Against {count:,} permutations of the labels, p = {result.p_value:.2g}.")
    return " ".join(sentences)


def as_text(result: "Evaluation") -> str:
    """Return the summary as plain text."""
    tables = [table.to_string() for table in _tables(result)]
    opening, notes = ([fill(text, 100) for text in part] for part in _paragraphs(result))
    return "\n\n".join([*opening, *tables, *notes])


def as_html(result: "Evaluation") -> str:
    """Return the summary as HTML, in which users' labels stay text."""
    tables = [table.to_html(border=0) for table in _tables(result)]
    opening, notes = ([f"<p>{escape(text)}</p>" for text in part] for part in _paragraphs(result))
    # The class keeps a notebook from reading a label such as $x$ as mathematics.
    body = "".join([*opening, *tables, *notes])
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def heading(result: "Evaluation") -> str:
    """Say what was validated on, and how."""
    scope = f"{result.n_samples:,} sample{'s' * (result.n_samples != 1)}"
    if result.groups is not None:
        scope += f" in {result.settings['n_groups']:,} groups"
    named = "" if result.positive is None else f" The positive class is {str(result.positive)!r}."
    return f"{scope}; {result.settings['validation']}.{named}"


def figure_table(result: "Evaluation") -> pd.DataFrame:
    """Return each figure as text, with its interval and each baseline's."""
    metrics = result.metrics
    figures = pd.DataFrame({"model": metrics["estimate"].map(number)})
    figures["95% interval"] = [
        "" if np.isnan(low) else f"{number(low)} to {number(high)}"
        for low, high in zip(metrics["low"], metrics["high"], strict=True)
    ]
    for name, row in result.baselines.iterrows():
        figures[name] = row[metrics.index].map(number)
    return figures.rename(index=FIGURE_NAMES)


def class_table(result: "Evaluation") -> pd.DataFrame:
    """Return each class's figures as text, and its sensitivity under the baselines."""
    classes = result.per_class[["sensitivity", "precision", "auc", "roc50"]].map(number)
    classes.insert(0, "samples", result.per_class["n_samples"])
    for name, table in result.baseline_per_class.items():
        classes[f"{name} sensitivity"] = table["sensitivity"].map(number)
    return classes.rename(columns=FIGURE_NAMES).rename_axis(None)


def number(value: float) -> str:
    """Write a figure to three places, unless it is too large or too small for them."""
    if np.isnan(value):
        return "-"
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"


def _with_interval(figure: pd.Series, style: Callable[[float], str]) -> str:
    interval = f" (95% interval {style(figure.low)} to {style(figure.high)})"
    return f"{style(figure.estimate)}{'' if np.isnan(figure.low) else interval}"


def _paragraphs(result: "Evaluation") -> tuple[list[str], list[str]]:
    notes = list(result.notes)
    if inner := result.cross_validation:
        notes.append(f"On the training set, by {inner.settings['validation']}: {inner.verdict}")
    return [heading(result), result.verdict], notes


def _tables(result: "Evaluation") -> list[pd.DataFrame]:
    if result.classes is None:
        return [figure_table(result)]
    by_class = result.confusion if len(result.classes) == 2 else class_table(result)
    return [figure_table(result), by_class]
