"""The plots, under the short name that users import."""

from seqsvm.pipelines.report.plots import *  # noqa: F403
from seqsvm.pipelines.report.plots import __all__ as __all__
