"""How often `evaluate`'s 95% intervals hold the truth, and how often its tests are fooled.

Each study draws Gaussian classes and validates a linear machine on them. The truth is what the
machine trained on the whole study scores on thousands of new samples.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import seqsvm
from benchmarks.harness import Row, main

STUDIES = 300
NEW_SAMPLES = 6000


class Scenario(NamedTuple):
    """`labels` repeats to give each patient's class; none stands for a numeric target."""

    name: str
    patients: int
    features: int
    signal: float
    cv: int | str
    labels: tuple[int, ...] = (0, 1)
    arrays: int = 1

    def draw(self, patients: int, arrays: int, seed: int) -> tuple[np.ndarray, ...]:
        """Return samples, their targets, and the patient of each."""
        rng, groups = np.random.default_rng(seed), np.arange(patients).repeat(arrays)
        own, shared = (rng.normal(size=(n, self.features)) for n in (len(groups), patients))
        X = 0.6 * own + 0.8 * shared[groups]
        if not self.labels:
            return X, self.signal * X[:, 0] + rng.normal(size=patients)[groups], groups
        y = np.resize(self.labels, patients)[groups]
        X[np.arange(len(y)), y] += self.signal / 2**0.5  # so that classes lie `signal` SD apart
        return X, y, groups

    def study(self, seed: int, **options: Any) -> seqsvm.Evaluation:
        """Validate on one draw."""
        X, y, groups = self.draw(self.patients, self.arrays, seed)
        model = (seqsvm.SVC if self.labels else seqsvm.LSSVR)("linear", C=0.1)
        groups = groups if self.arrays > 1 else None
        return seqsvm.evaluate(model, X, y, self.cv, groups, seed, **options)


SCENARIOS = [
    Scenario("noise, 29 x 100, balanced-loo", 29, 100, 0, "balanced-loo"),
    Scenario("noise, 100 x 30, 5 folds x 3", 100, 30, 0, "5x3"),
    Scenario("weak signal, 60 x 30, 5 folds", 60, 30, 1.2, 5),
    Scenario("strong signal, 60 x 30, 5 folds", 60, 30, 3.5, 5),
    Scenario("classes of 20 and 80, 5 folds", 100, 30, 2, 5, labels=(0, 0, 0, 0, 1)),
    Scenario("4 classes, 100 x 30, 5 folds", 100, 30, 2, 5, labels=(0, 1, 2, 3)),
    Scenario("30 patients of 3 arrays, 5 folds", 30, 30, 1.5, 5, arrays=3),
    Scenario("regression, 60 x 30, 10 folds", 60, 30, 1, 10, labels=()),
]


def intervals(data: Path) -> Iterator[Row]:
    for scenario in SCENARIOS:
        new = scenario.draw(NEW_SAMPLES, 1, seed=STUDIES)[:2]
        results = [scenario.study(seed, test=new) for seed in range(STUDIES)]
        held = pd.DataFrame(map(_held, results)).mean()
        wins = [one.cross_validation.baselines["model_is"].iloc[0] == "better" for one in results]
        yield (
            f"95% intervals that hold the truth, {STUDIES} studies: {scenario.name}",
            ", ".join(f"{name} {share:.0%}" for name, share in held.items()),
            f"said to beat the trivial baseline in {np.mean(wins):.1%}",
        )


def permutations(data: Path) -> Iterator[Row]:
    scenario = Scenario("noise, 12 patients of 2 arrays, 2 folds", 12, 10, 0, 2, arrays=2)
    p_values = np.array([scenario.study(seed, permutations=19).p_value for seed in range(STUDIES)])
    yield (
        f"permutation p-values, {STUDIES} studies: {scenario.name}",
        f"at most 0.05 in {np.mean(p_values <= 0.05):.1%}, 0.2 in {np.mean(p_values <= 0.2):.1%}",
        "at most 5% and 20%",
    )


def _held(result: seqsvm.Evaluation) -> pd.Series:
    found = result.cross_validation.metrics.dropna()
    return result.metrics["estimate"][found.index].between(found["low"], found["high"])


if __name__ == "__main__":
    main(intervals, permutations)
