"""`write_report`: an evaluation as one HTML page that needs no other file and no network."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from seqsvm.pipelines.files.output import atomic_write, check_outputs
from seqsvm.pipelines.files.text import FilePath, name_of
from seqsvm.pipelines.report import prose
from seqsvm.pipelines.report.numbers import estimate_text
from seqsvm.pipelines.report.panels import draw_panels
from seqsvm.pipelines.report.plots.inputs import checked
from seqsvm.pipelines.report.samples import sample_table
from seqsvm.validation import wording
from seqsvm.validation.result import Evaluation

_TILES = {
    "two classes": {
        "error": "Error",
        "auc": "AUC",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
    },
    "more classes": {
        "error": "Error",
        "balanced_error": "Balanced error",
        "auc": "Mean AUC",
        "roc50": "Mean ROC50",
    },
    "regression": {
        "error": "RMSE",
        "mae": "Mean absolute error",
        "r2": "R squared",
        "spearman": "Spearman's rho",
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


def _tiles(result: Evaluation) -> dict[str, tuple[str, str]]:
    """Return the value and the interval of each leading figure, by its title."""
    kind = "more classes" if result.positive is None else "two classes"
    titles = _TILES["regression" if result.classes is None else kind]
    return {title: estimate_text(result, name) for name, title in titles.items()}


def _settings(result: Evaluation) -> dict[str, Any]:
    told_elsewhere = ("model", "method", "parameters", "validation")
    return {k: v for k, v in result.settings.items() if k not in told_elsewhere and v is not None}


def _describe_file(file: FilePath) -> tuple[str, str]:
    if file == "-" or not Path(file).is_file():  # a pipe cannot be read a second time
        return name_of(file), ""
    with Path(file).open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
        return name_of(file), f"{content.tell():,} bytes, SHA-256 {digest}"
