"""Plots, and the HTML report that is made of them."""

from seqsvm.pipelines.report import plots

__all__ = ["plots"]
