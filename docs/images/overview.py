"""Draw the README's picture from the example data: `python docs/images/overview.py`."""

from pathlib import Path

import pandas as pd
from matplotlib import pyplot

import seqsvm
from seqsvm import plots

HERE = Path(__file__).parent
DATA = HERE.parent.parent / "data"


def labels(path):
    return pd.read_csv(DATA / path, sep="\t", index_col=0).iloc[:, 0]


proteins = seqsvm.read_fasta(DATA / "pfam-families/sequences.fasta")
tumours = seqsvm.read_expression(DATA / "breast-relapse/expression.tsv.gz").values
families = seqsvm.evaluate(
    seqsvm.SequenceClassifier(), proteins, labels("pfam-families/labels.tsv")
)
relapse = seqsvm.evaluate(
    seqsvm.ExpressionClassifier(), tumours, labels("breast-relapse/samples.tsv")
)

pyplot.rc("font", size=9)
figure = pyplot.figure(figsize=(11, 3.7), layout="constrained")
left, right = figure.subfigures(1, 2, width_ratios=[1, 2.4], wspace=0.04)
left.suptitle("Six protein families", x=0, ha="left", weight="bold")
right.suptitle("Breast cancer relapse in 78 patients", x=0, ha="left", weight="bold")
plots.kernel_map(families, left.subplots())
curve, signature = right.subplots(1, 2, width_ratios=[1, 1.2])
plots.error_curve(relapse, curve)
plots.heat_map(relapse, signature, n_probes=20)
figure.savefig(HERE / "overview.png", dpi=150)
