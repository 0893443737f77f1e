"""The default microarray model on published cohorts and on noise, and the selection bias."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, main
from seqsvm import Evaluation, ExpressionClassifier, LogTransformer, evaluate

_NAMES = {
    "vantveer": "van 't Veer",
    "alon": "Alon",
    "golub": "Golub",
    "khan": "Khan",
    "pomeroy": "Pomeroy",
    "chiaretti": "Chiaretti",
}


def read_study(data: Path, name: str, split: str = "train") -> tuple[pd.DataFrame, pd.Series]:
    """Return the labelled samples of a cohort, or of one side of its published split."""
    folder = next(data.glob(f"microarray/{name}*"))
    X = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0).T
    samples = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)
    y = samples.iloc[:, 0]
    chosen = y.notna() & (y != "non-SRBCT") & (samples.get("split", split) == split)
    return X[chosen], y[chosen]


def noise_cohort(n_samples: int, n_probes: int, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """Return values that say nothing of two classes, whose sizes are as 13 to 16."""
    values = np.random.default_rng(seed).normal(size=(n_samples, n_probes))
    X = pd.DataFrame(values).add_prefix("probe").add_prefix("S", axis=0)
    relapse = np.arange(n_samples) < n_samples * 13 // 29
    return X, pd.Series(np.where(relapse, "relapse", "no_relapse"), X.index, name="outcome")


def _figures(result: Evaluation) -> str:
    return f"error {result.error:.3f}, AUC {result.auc:.3f}"


def _centroid_error(result: Evaluation) -> float:
    return result.baselines.loc["nearest centroid", "error"]


def cohorts(data: Path) -> Iterator[Row]:
    for name in ("vantveer", "alon", "pomeroy", "chiaretti"):
        result = evaluate(ExpressionClassifier(), *read_study(data, name))
        yield (
            f"{_NAMES[name]}, {result.n_samples} samples, {result.settings['validation']}",
            _figures(result),
            f"nearest centroid {_centroid_error(result):.3f}, majority {result.majority_error:.3f}",
        )
    for name in ("vantveer", "golub", "khan"):
        test = read_study(data, name, "test")
        result = evaluate(ExpressionClassifier(), *read_study(data, name), test=test)
        n = result.n_samples
        yield (
            f"{_NAMES[name]}, the {n} test samples",
            f"{result.error * n:.0f} wrong",
            f"nearest centroid {_centroid_error(result) * n:.0f}",
        )


def selection_bias(data: Path) -> Iterator[Row]:
    """Choose probes on all samples before the folds, as Ambroise and McLachlan (2002) warn."""
    studies = {_NAMES[name]: read_study(data, name) for name in _NAMES}
    for name, (X, y) in (studies | {"pure noise": noise_cohort(29, 17_836)}).items():
        model = ExpressionClassifier(64)
        leaked = model.fit(X, y).signature()["probe"]
        logs = LogTransformer().set_output(transform="pandas").fit_transform(X)
        biased = evaluate(ExpressionClassifier(64, log="no"), logs[leaked], y, cv=10)
        honest = evaluate(model, X, y, cv=10)
        yield f"{name}, 64 probes, 10 folds", _figures(honest), f"chosen first: {_figures(biased)}"


def noise(data: Path) -> Iterator[Row]:
    model = ExpressionClassifier()
    results = [evaluate(model, *noise_cohort(29, 17_836, seed)) for seed in range(50)]
    error, auc = np.mean([(result.error, result.auc) for result in results], axis=0)
    yield "pure noise, 29 x 17,836, mean of 50 seeds", f"error {error:.3f}, AUC {auc:.3f}"


if __name__ == "__main__":
    main(cohorts, selection_bias, noise)
