import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

from seqsvm import ExpressionClassifier, SequenceClassifier, evaluate

AWKWARD = ["<script>alert(1)</script>", "$x$", "=1+1", "再発", "_рак", r"$\frac{"]


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


@pytest.fixture(scope="session")
def blobs():
    def make(names, per_class=15, n_features=6, spread=1.0):
        rng = np.random.default_rng(0)
        codes = np.arange(len(names) * per_class) % len(names)
        centres = spread * rng.normal(size=(len(names), n_features))
        X = pd.DataFrame(centres[codes] + rng.normal(size=(len(codes), n_features)))
        return X.add_prefix("probe").add_prefix("S", axis=0), np.array(names)[codes]

    return make


@pytest.fixture(scope="session")
def binary(blobs):
    X, y = blobs(["ill", "well"], per_class=60, spread=0.9)
    return evaluate(GaussianNB(), X, y, positive="ill", permutations=5)


@pytest.fixture(scope="session")
def many(blobs):
    return evaluate(GaussianNB(), *blobs([f"family {i}" for i in range(60)], per_class=10))


@pytest.fixture(scope="session")
def regression(blobs):
    X, _ = blobs(["any"], per_class=60)
    return evaluate(Ridge(), X.iloc[:, 1:], X.sum(axis=1))


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def microarray(blobs):
    """Classes, sample ids, probes and genes all have names that some program would run."""
    X, y = blobs(AWKWARD, per_class=6, n_features=30, spread=0.6)
    X.index = [*AWKWARD, *X.index[len(AWKWARD) :]]
    X.columns = [*AWKWARD, *X.columns[len(AWKWARD) :]]
    model = ExpressionClassifier(n_probes=30, genes={"probe10": "<b>$BRCA$"}, log="no")
    return evaluate(model, X, y, cv=3)


@pytest.fixture(scope="session")
def peptides():
    """Random peptides, of which those labelled "$x$" hold WWHHCC at positions 11 to 16."""
    rng = np.random.default_rng(0)
    X = ["".join(rng.choice(list("ADEFGIKLMNPQRSTVY"), 40)) for _ in range(60)]
    X[::2] = [x[:10] + "WWHHCC" + x[16:] for x in X[::2]]
    return pd.Series(X).add_prefix("<i>"), np.array(["$x$", "<script>"] * 30)


@pytest.fixture(scope="session")
def sequences(peptides):
    return evaluate(SequenceClassifier(), *peptides, cv=3)
