"""The per-sample table: its rows for the page, and all of it as a file within the page."""

import io
from base64 import b64encode
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from seqsvm.pipelines.files.output import write_tsv
from seqsvm.validation import wording
from seqsvm.validation.result import Evaluation

_LISTED = 5000  # a browser takes seconds to lay out a longer table


class SampleRows(NamedTuple):
    """The samples as text, worst prediction first, and a link that holds them in input order."""

    cells: pd.DataFrame
    numeric: list[bool]
    n_wrong: int
    download: str


def sample_table(result: Evaluation) -> SampleRows:
    """Tabulate the held-out predictions."""
    table = result.predictions.reset_index()
    if result.classes is None:
        table.insert(3, "residual", table["truth"] - table["prediction"])
        n_wrong, badness, labels = 0, table["residual"].abs(), ["id", "group"]
    else:
        wrong = table["truth"] != table["prediction"]
        confidence = table.get("probability", table["score"].abs()).rank()
        n_wrong, badness = int(wrong.sum()), confidence.where(wrong, -confidence)
        labels = ["id", "group", "truth", "prediction"]
    worst = badness.sort_values(ascending=False, kind="stable").index[:_LISTED]
    shown = table.drop(columns=[*_needless(table, result)]).loc[worst]
    shown = shown.astype({name: str for name in labels if name in shown})
    numeric = [dtype.kind in "iuf" for dtype in shown.dtypes]
    cells = shown.apply(_text).rename(columns={"error": "repeats wrong"})
    return SampleRows(cells, numeric, n_wrong, _data_link(table))


def _needless(table: pd.DataFrame, result: Evaluation) -> Iterator[str]:
    """Yield the columns that would tell a reader of the page nothing new."""
    if table["fold"].nunique() in (1, len(table)):
        yield "fold"
    if "error" in table and len(result.held_out.samples) == len(table):
        yield "error"
    if "probability" in table and table["score"].equals(table["probability"]):
        yield "score"


def _text(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "b":
        return column.map({True: "yes", False: ""})
    if column.dtype.kind == "f":
        return column.map(wording.number)
    return column.map(str, na_action="ignore").fillna("")


def _data_link(table: pd.DataFrame) -> str:
    text = io.StringIO()
    write_tsv(text, table)
    content = text.getvalue().encode("utf-8-sig", "replace")  # Excel needs the mark to see UTF-8
    return f"data:text/tab-separated-values;base64,{b64encode(content).decode()}"
