import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def make_cohort():
    """Return a maker of log2 intensities, in which ten probes mark each class but the first."""

    def make(n_samples=40, n_probes=700, n_classes=2, effect=1.2, missing=0.0, seed=0):
        rng = np.random.default_rng(seed)
        y = np.arange(n_samples) % n_classes
        levels = np.random.default_rng(99).normal(8, 1.5, n_probes)
        values = levels + rng.normal(0, 0.6, (n_samples, n_probes))
        for label in range(1, n_classes):
            values[y == label, 10 * label - 10 : 10 * label] += effect
        values[rng.random(values.shape) < missing] = np.nan
        ids = [f"S{i}" for i in range(n_samples)]
        X = pd.DataFrame(values, ids, [f"p{j}" for j in range(n_probes)])
        return X, np.array(list("abcdef"))[y]

    return make


@pytest.fixture(scope="session")
def read_study(public_data):
    """Return a reader of a public cohort's values and sample table."""

    def read(name):
        folder = next(public_data.glob(f"microarray/{name}*"))
        values = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0).T
        return values, pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)

    return read
