"""`write_report`: an evaluation as one HTML page that needs no other file and no network."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from seqsvm.pipelines.files.output import atomic_write, check_outputs
from seqsvm.pipelines.files.text import FilePath, name_of
from seqsvm.pipelines.report import prose
from seqsvm.pipelines.report.panels import draw_panels
from seqsvm.pipelines.report.plots.inputs import checked
from seqsvm.pipelines.report.samples import sample_table
from seqsvm.validation import wording
from seqsvm.validation.result import Evaluation

_TILES = {
    "two classes": {
        "error": ("Error", ".1%"),
        "auc": ("AUC", ".3f"),
        "sensitivity": ("Sensitivity", ".1%"),
        "specificity": ("Specificity", ".1%"),
    },
    "more classes": {
        "error": ("Error", ".1%"),
        "balanced_error": ("Balanced error", ".1%"),
        "auc": ("Mean AUC", ".3f"),
        "roc50": ("Mean ROC50", ".3f"),
    },
    "regression": {
        "error": ("RMSE", ".3g"),
        "mae": ("Mean absolute error", ".3g"),
        "r2": ("R squared", ".3f"),
        "spearman": ("Spearman's rho", ".3f"),
    },
}


def write_report(
    result: Evaluation,
    path: FilePath,
    *,
    title: str | None = None,
    inputs: Iterable[FilePath | None] = (),
    command: str | None = None,
) -> None:
    """Write the result of `evaluate` as one self-contained HTML page.

    Parameters
    ----------
    title
        The page's heading.
    inputs
        The files that the data came from, to be listed with their SHA-256 checksums.
    command
        What was typed to get the result.
    """
    checked(result)
    files = [inputs] if isinstance(inputs, str | Path) else [*filter(None, inputs or ())]
    check_outputs([path], files)
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        result=result,
        title=title or "Validation report",
        command=command,
        files=[_describe_file(file) for file in dict.fromkeys(files)],
        tiles=_tiles(result),
        panels=draw_panels(result),
        samples=sample_table(result),
        settings=_settings(result),
        prose=prose,
        wording=wording,
    )
    with atomic_write(path) as file:
        file.write(page)


def _tiles(result: Evaluation) -> Iterator[tuple[str, str, str]]:
    """Yield the name, value and interval of each leading figure."""
    kind = "more classes" if result.positive is None else "two classes"
    for key, (name, style) in _TILES["regression" if result.classes is None else kind].items():
        figure = result.metrics.loc[key]
        if not np.isnan(figure.estimate):
            yield name, f"{figure.estimate:{style}}", prose.interval(figure, style)


def _settings(result: Evaluation) -> dict[str, Any]:
    told_elsewhere = ("model", "method", "parameters", "validation")
    return {k: v for k, v in result.settings.items() if k not in told_elsewhere and v is not None}


def _describe_file(file: FilePath) -> tuple[str, str]:
    if file == "-" or not Path(file).is_file():  # a pipe cannot be read a second time
        return name_of(file), ""
    with Path(file).open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
        return name_of(file), f"{content.tell():,} bytes, SHA-256 {digest}"
