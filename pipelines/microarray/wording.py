"""What an `ExpressionClassifier` does to a cohort, in sentences fit for a paper's methods."""

from typing import TYPE_CHECKING

import numpy as np

from seqsvm.pipelines.microarray.covariates import covariate_names
from seqsvm.pipelines.microarray.steps import Steps
from seqsvm.pipelines.microarray.training import CENTROID_PROBES, candidate_counts, chooses_count

if TYPE_CHECKING:
    from seqsvm.pipelines.microarray.classifier import ExpressionClassifier

_STATISTICS = {
    "welch": "Welch's t",
    "fisher": "the Fisher score",
    "golub": "the signal-to-noise ratio (Golub et al. 1999)",
    "mann-whitney": "the Mann-Whitney statistic",
}
_IMPUTATIONS = {
    "mean": "each probe's mean",
    "median": "each probe's median",
    "neighbors": "the 10 nearest probes (Troyanskaya et al. 2001)",
}


def describe_method(
    model: "ExpressionClassifier", steps: Steps, usable: np.ndarray, has_gaps: bool
) -> str:
    """Describe `model`, given the `steps` and the `usable` probes that all the samples yield."""
    sentences = [
        _scale(model, steps),
        _filters(model, usable),
        f"Missing values were imputed from {_IMPUTATIONS[model.impute]}." if has_gaps else "",
        "Each probe was standardised.",
        _machines(model, int(usable.sum())),
        _covariates(model),
        f"The nearest-centroid baseline used the {min(CENTROID_PROBES, usable.sum())} probes "
        f"ranked first by {_STATISTICS[model.statistic]}.",
        "Every one of these steps was learned from training samples alone.",
    ]
    return " ".join(filter(None, sentences))


def _scale(model: "ExpressionClassifier", steps: Steps) -> str:
    quantile = " and quantile-normalised (Bolstad et al. 2003)" if model.quantile else ""
    if steps.log.floor_ is None:
        return f"Values were taken as logarithms{quantile}."
    floor = "the 10th percentile of the positive ones" if model.floor is None else model.floor
    ceiling = "" if model.ceiling is None else f", capped at {model.ceiling}"
    return f"Values were floored at {floor}{ceiling}, then log2-transformed{quantile}."


def _filters(model: "ExpressionClassifier", usable: np.ndarray) -> str:
    if usable.all():
        return f"There were {len(usable):,} probes."
    everything = isinstance(model.most_variable, float) and model.most_variable == 1
    return (
        f"Of {len(usable):,} probes, about {usable.sum():,} were kept: those missing in at most "
        f"{model.max_missing:.0%} of the samples and "
        + ("not constant." if everything else "of the largest variance.")
    )


def _machines(model: "ExpressionClassifier", n_usable: int) -> str:
    elimination = "recursive feature elimination (Guyon et al. 2002)"
    ranking = elimination if model.selection == "rfe" else _STATISTICS[model.statistic]
    weights = f", class weights {model.class_weight}" if model.class_weight else ""
    settings = f"(C = {model.C:g}{weights})"
    counts = [f"{count:,}" for count in candidate_counts(model.n_probes, n_usable)[::-1]]
    if len(counts) == 1:
        fit = f"a linear SVM {settings} was fitted on the best {counts[0]}"
    elif chooses_count(model):
        fit = (
            f"a linear SVM {settings} was fitted on the best of them, whose number was chosen "
            f"between {counts[0]} and {counts[-1]} in inner folds"
        )
    else:
        sizes = f"{', '.join(counts[:-1])} and {counts[-1]}"
        fit = f"the linear SVMs {settings} on the best {sizes} were averaged"
    return f"Probes were ranked by {ranking}, and {fit}."


def _covariates(model: "ExpressionClassifier") -> str:
    if not (names := covariate_names(model.covariates)):
        return ""
    return f"The covariates ({', '.join(names)}) together counted as much as the probes."
