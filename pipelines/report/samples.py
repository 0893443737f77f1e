"""The per-sample table: its rows for the page, and all of it as a file within the page."""

import io
from base64 import b64encode
from typing import NamedTuple

import pandas as pd

from seqsvm.pipelines.files.output import write_tsv
from seqsvm.validation import wording
from seqsvm.validation.result import Evaluation

_LISTED = 5000  # a browser takes seconds to lay out a longer table


class SampleTable(NamedTuple):
    """The samples as text, worst prediction first, and a link that holds them in input order."""

    cells: pd.DataFrame
    numeric: list[bool]
    n_wrong: int
    download: str


def sample_table(result: Evaluation) -> SampleTable:
    """Tabulate the held-out predictions."""
    table = result.predictions.reset_index()
    shown = table.drop(columns="fold") if result.settings["n_folds"] == 1 else table
    if result.classes is None:
        n_wrong = 0
        shown = shown.assign(residual=table["truth"] - table["prediction"])
        badness = shown["residual"].abs()
    else:
        wrong = table["truth"] != table["prediction"]
        n_wrong = int(wrong.sum())
        # Confident mistakes lead, and confident right answers come last.
        confidence = table.get("probability", table["score"].abs()).rank()
        badness = confidence.where(wrong, -confidence)
        repeated = len(result.held_out.samples) > len(table)
        shown = shown.rename(columns={"error": "repeats wrong"})
        shown = shown if repeated else shown.drop(columns="repeats wrong")
    shown = shown.loc[badness.sort_values(ascending=False, kind="stable").index[:_LISTED]]
    labels = ["id", "group"] if result.classes is None else ["id", "group", "truth", "prediction"]
    numeric = [name not in labels and shown[name].dtype.kind in "iuf" for name in shown]
    cells = {name: _text(shown[name], number) for name, number in zip(shown, numeric, strict=True)}
    return SampleTable(pd.DataFrame(cells), numeric, n_wrong, _data_link(table))


def _text(column: pd.Series, numeric: bool) -> pd.Series:
    if column.dtype.kind == "b" and column.name not in ("truth", "prediction"):
        return column.map({True: "yes", False: ""})
    if numeric and column.dtype.kind == "f":
        return column.map(wording.number)
    return column.map(str, na_action="ignore").fillna("")


def _data_link(table: pd.DataFrame) -> str:
    text = io.StringIO()
    write_tsv(text, table)
    content = text.getvalue().encode("utf-8-sig", "replace")  # Excel needs the mark to see UTF-8
    return f"data:text/tab-separated-values;base64,{b64encode(content).decode()}"
