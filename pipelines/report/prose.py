"""The report's headline, and its paragraph of methods."""

from collections.abc import Iterable

import pandas as pd

from seqsvm.pipelines.report.numbers import estimate_text, figure_text
from seqsvm.validation.result import Evaluation


def headline(result: Evaluation) -> tuple[str, str]:
    """Return how the model stands to its baselines in one line, and "good", "unsure" or "bad"."""
    standing = result.baselines["model_is"]
    beaten, ahead = (standing.index[standing == side] for side in ("better", "worse"))
    if len(ahead):
        return f"The model does worse than {_baselines(ahead)}.", "bad"
    if standing.iloc[0] != "better":  # beating a baseline that is itself below chance is no merit
        return f"The model is not clearly better than {_baselines(standing.index[:1])}.", "unsure"
    if len(level := standing.index.drop(beaten)):
        return (
            f"The model beats {_baselines(beaten)}, but not clearly {_baselines(level)}.",
            "unsure",
        )
    return f"The model beats {'every baseline' if len(beaten) > 1 else _baselines(beaten)}.", "good"


def methods(result: Evaluation) -> str:
    """Return what was done and found, as a paper would put it."""
    settings = result.settings
    model = settings.get("method") or f"The model was {settings['model']}."
    return " ".join([_samples(result), model, *_validation(result), *_statistics(result)])


def _samples(result: Evaluation) -> str:
    count = f"{result.n_samples:,} samples"
    if result.classes is None:
        task = f"A numeric target was predicted for {count}"
    elif len(sizes := result.per_class.query("n_samples > 0")["n_samples"]) > 6:
        spread = f"{sizes.min():,} to {sizes.max():,}"
        task = f"We classified {count} into {len(sizes)} classes, of {spread} samples each"
    else:
        classes = _listed(f"“{name}” (n = {size:,})" for name, size in sizes.items())
        task = f"We classified {count} of the classes {classes}"
    if result.positive is not None:
        task += f", taking “{result.positive}” as positive"
    return task + "."


def _validation(result: Evaluation) -> Iterable[str]:
    settings = result.settings
    if settings["cv"] is None:
        yield f"These samples were {settings['validation']}."
    else:
        yield (
            f"Performance was estimated by {settings['validation']} (seed "
            f"{settings['random_state']}), with every step of the model learned anew in each fold "
            "and the held-out predictions pooled."
        )
    if settings["cv"] == "balanced-loo":
        yield "Training samples were dropped at random so that all folds had the same class counts."
    if result.groups is not None:
        yield f"The samples formed {settings['n_groups']:,} groups, each kept within one fold."


def _statistics(result: Evaluation) -> Iterable[str]:
    unit = "sample" if result.groups is None else "group"
    if result.classes is None:
        intervals, test = "t intervals on the logarithm of the mean loss", "a paired test of losses"
    else:
        intervals, test = "Wilson intervals at the effective sample size", "McNemar's test"
    yield f"The model was compared with {_baselines(result.baselines.index)} by {test}."
    yield f"Confidence intervals are {intervals}."
    overlap = ", and allow for the overlap of the training sets" * (result.design.inflation > 1)
    yield f"Tests and intervals count each {unit} once{overlap}."
    yield _findings(result)
    if inner := result.cross_validation:
        error = _estimate(inner, "error")
        yield f"Within the training set, {inner.settings['validation']} gave an error of {error}."
    if count := len(result.permuted_errors):
        yield f"A test with {count:,} permutations of the labels gave p = {result.p_value:.2g}."
    release = f"seqsvm {result.versions.get('seqsvm', '')}".strip()  # a bare clone has no version
    yield f"The analysis used {release} in Python {result.versions['python']}."


def _findings(result: Evaluation) -> str:
    name = "root mean squared error" if result.classes is None else "error"
    rivals = _listed(
        f"{figure_text(result, 'error', row.error)} for the {rival} baseline ({_p(row.p_value)})"
        for rival, row in result.baselines.iterrows()
    )
    text = f"The {name} was {_estimate(result, 'error')}, against {rivals}."
    if pd.notna(result.auc):
        mean = "" if result.positive is not None else "mean one-against-rest "
        text += f" The {mean}area under the ROC curve was {_estimate(result, 'auc')}."
    return text


def _estimate(result: Evaluation, name: str) -> str:
    estimate, interval = estimate_text(result, name)
    return f"{estimate} (95% CI {interval})" if interval else estimate


def _p(value: float) -> str:
    """Write a p-value no more exactly than the normal approximation behind it allows."""
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def _baselines(names: pd.Index) -> str:
    return f"the {_listed(names)} baseline{'s' * (len(names) > 1)}"


def _listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
