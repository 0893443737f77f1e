"""Plots of an `Evaluation`, and of what each residue adds to a score.

Each function draws on the Matplotlib `ax` it is given, or else on a new figure of a fitting size,
and returns the axes. None changes Matplotlib's settings, and labels are never read as mathematics.
"""

from seqsvm.pipelines.report.plots.errors import baselines, confusion, mistakes, permutations
from seqsvm.pipelines.report.plots.expression import error_curve, heat_map, stability
from seqsvm.pipelines.report.plots.regression import predicted, residuals
from seqsvm.pipelines.report.plots.residues import contributions
from seqsvm.pipelines.report.plots.scores import calibration, precision_recall, roc
from seqsvm.pipelines.report.plots.sequences import kernel_comparison, kernel_map, similarity

__all__ = [
    "baselines",
    "calibration",
    "confusion",
    "contributions",
    "error_curve",
    "heat_map",
    "kernel_comparison",
    "kernel_map",
    "mistakes",
    "permutations",
    "precision_recall",
    "predicted",
    "residuals",
    "roc",
    "similarity",
    "stability",
]
