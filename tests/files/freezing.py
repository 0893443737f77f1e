"""Add a frozen model for each recipe that has none. Run in tests/: python -m files.freezing

A frozen model stands for the files that users have saved, so none is ever replaced.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import seqsvm
from seqsvm import kernels

FOLDER = Path(__file__).parent / "frozen"
METHODS = ["predict", "predict_proba", "decision_function", "transform"]
N_NEW = 4  # samples to predict, which come before the training samples

_rng = np.random.default_rng(0)
TWO, THREE = np.array(["no", "yes"] * 14), np.arange(28) % 3
NUMBERS = np.arange(28) % 2 + _rng.normal(0, 0.1, 28).round(2)
VECTORS = (_rng.normal(size=(28, 4)) + np.eye(4)[THREE] + NUMBERS[:, None] * 2).round(2)
PROTEINS, DNA = (
    ["".join(_rng.choice(list(letters[i % 2]), 14)) for i in range(28)]
    for letters in (["ACDEGLS", "AKLRSWY"], ["AACGTT", "ACCGGT"])
)
ARRAYS = pd.DataFrame(np.exp2(_rng.normal(8, 1, (28, 20))).round()).add_prefix("p")
ARRAYS.iloc[1::2, :5] *= 4
GAPPY = ARRAYS.mask(_rng.random(ARRAYS.shape) < 0.05)
CLINICAL = GAPPY.assign(age=np.arange(40.0, 68), sex=["F", "F", "M", "M"] * 7)
RING = [(f"n{i}", f"n{(i + 2) % 28}") for i in range(28)]


def recipes():
    """Return each fixture's name, and its unfitted model, samples and targets."""
    on_proteins = [
        kernels.Composition(),
        kernels.EditDistance(),
        kernels.Embedding(),
        kernels.LocalAlignment(),
        kernels.Mismatch(k=3),
        kernels.Repaired(kernels.SmithWaterman()),
        kernels.SmithWaterman(),
        kernels.Spectrum(k=2),
        kernels.Subsequence(k=2),
        kernels.WatermanEggert(),
        kernels.Spectrum(k=1) * kernels.Spectrum(k=2) + 0.3 * kernels.Composition(),
    ]
    on_dna = [kernels.GappedKmer(4, 2, reverse_complement=True), kernels.WeightedDegree(3)]
    on_vectors = [kernels.Linear(), kernels.Polynomial(), kernels.RBF(), kernels.Sigmoid()]
    on_nodes = [kernels.Diffusion(RING)]
    kinds = [(on_proteins, PROTEINS), (on_dna, DNA), (on_vectors, VECTORS)]
    named = {
        type(kernel).__name__: (seqsvm.SVC(kernel=kernel), X, TWO)
        for group, X in [*kinds, (on_nodes, [node for node, _ in RING])]
        for kernel in group
    }
    gram = VECTORS @ VECTORS[N_NEW:].T
    others = [
        (seqsvm.SVC(), VECTORS, THREE),
        (seqsvm.NuSVC(multiclass="ovo"), VECTORS, THREE),
        (seqsvm.LSSVC(), VECTORS, THREE),
        (seqsvm.LPSVC(), VECTORS, TWO),
        (seqsvm.SVR(), VECTORS, NUMBERS),
        (seqsvm.NuSVR(), VECTORS, NUMBERS),
        (seqsvm.LSSVR(), VECTORS, NUMBERS),
        (seqsvm.LPSVR(), VECTORS, NUMBERS),
        (seqsvm.OneClassSVM(), VECTORS, TWO),
        (seqsvm.VirtualSVC(invariances=seqsvm.ImageShifts((2, 2))), VECTORS, TWO),
        (seqsvm.RFE(seqsvm.SVC(kernel="linear"), 2), VECTORS, TWO),
        (seqsvm.SelectByScore(k=2), VECTORS, TWO),
        (
            seqsvm.KernelSearch(seqsvm.SVC(), {"C": [1, 9]}, cv=seqsvm.BalancedLeaveOneOut()),
            VECTORS,
            TWO,
        ),
        (kernels.GramRepair(), gram, TWO),
        (seqsvm.SequenceClassifier(), PROTEINS, TWO),
        (seqsvm.SequenceRegressor(kernel=kernels.Spectrum(k=2)), PROTEINS, NUMBERS),
        (seqsvm.ExpressionClassifier(), GAPPY, TWO),
        (seqsvm.ProbeImputer(3), GAPPY, TWO),
        (seqsvm.MissingProbeFilter(), GAPPY, TWO),
        (seqsvm.LogTransformer(), ARRAYS, TWO),
        (seqsvm.QuantileNormalizer(), ARRAYS, TWO),
        (seqsvm.VariationFilter(), ARRAYS, TWO),
        (seqsvm.ProbeScaler(), ARRAYS, TWO),
    ]
    both_strands = seqsvm.VirtualSVC(kernels.Spectrum(k=2), invariances=seqsvm.ReverseComplement())
    options = {"covariates": ["age", "sex"], "impute": "neighbors", "quantile": True}
    return (
        named
        | {type(recipe[0]).__name__: recipe for recipe in others}
        | {
            "ReverseComplement": (both_strands, DNA, TWO),
            "SVC-precomputed": (seqsvm.SVC(kernel="precomputed", multiclass="dag"), gram, THREE),
            "SequenceClassifier-dna": (seqsvm.SequenceClassifier(), DNA, THREE),
            "ExpressionClassifier-clinical": (
                seqsvm.ExpressionClassifier(**options),
                CLINICAL,
                THREE,
            ),
        }
    )


def fit(model, X, y):
    """Return the fitted model, and new samples for it as JSON would give them back."""
    model.fit(X[N_NEW:], y[N_NEW:])
    if isinstance(getattr(model, "kernel", None), kernels.Embedding):
        return model, None  # its support vectors, whose embeddings need no network
    new = X[:N_NEW]
    return model, new.to_dict("list") if isinstance(new, pd.DataFrame) else np.asarray(new).tolist()


def outputs(model, new):
    """Return what each of the model's methods gives for the samples that `fit` returned."""
    X = model.support_vectors_ if new is None else pd.DataFrame(new) if type(new) is dict else new
    methods = [method for method in METHODS if hasattr(model, method)]
    return {method: np.asarray(getattr(model, method)(X)).tolist() for method in methods}


def add_missing(folder=FOLDER):
    folder.mkdir(exist_ok=True)
    for name, recipe in recipes().items():
        if not (path := folder / f"{name}.seqsvm").exists():
            model, new = fit(*recipe)
            expected = {"samples": new, "outputs": outputs(model, new)}
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
            seqsvm.save(model, path)
            print("Added", path.name)


if __name__ == "__main__":
    add_missing()
