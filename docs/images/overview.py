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


def titled(part, title):
    part.suptitle(title, x=0, ha="left", weight="bold")
    return part


proteins = seqsvm.read_fasta(DATA / "pfam-families/sequences.fasta")
families = labels("pfam-families/labels.tsv")
kinase = next(record for record in proteins if families[record.id] == "Pkinase")
others = [record for record in proteins if record is not kinase]
model = seqsvm.SequenceClassifier("mismatch").fit(others, families.drop(kinase.id))
tumours = seqsvm.read_expression(DATA / "breast-relapse/expression.tsv.gz").values
outcomes = labels("breast-relapse/samples.tsv")
relapse = seqsvm.evaluate(seqsvm.ExpressionClassifier(), tumours, outcomes)

pyplot.rc("font", size=9)
figure = pyplot.figure(figsize=(10.5, 5.6), layout="constrained")
top, bottom = figure.subfigures(2, height_ratios=[1.75, 1], hspace=0.05)
left, right = top.subfigures(1, 2, width_ratios=[1, 2.5], wspace=0.04)
plots.kernel_map(
    seqsvm.evaluate(seqsvm.SequenceClassifier(), proteins, families),
    titled(left, "Six protein families").subplots(),
)
curve, signature = titled(right, "Breast cancer relapse in 78 patients").subplots(1, 2)
plots.error_curve(relapse, curve)
plots.heat_map(relapse, signature, n_probes=16)
residues = titled(bottom, "What makes a kinase: each residue's part in the score").subplots()
plots.contributions(next(model.explain([kinase])), residues, span=(101, 200))
figure.savefig(HERE / "overview.png", dpi=140, bbox_inches="tight", pad_inches=0.15)
