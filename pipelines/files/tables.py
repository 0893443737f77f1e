"""Tables of text, such as labels and gene symbols."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from seqsvm.pipelines.files.cells import MISSING_TEXT
from seqsvm.pipelines.files.grid import Grid
from seqsvm.pipelines.files.ids import aliases
from seqsvm.pipelines.files.layout import find_layout


def parse_table(grid: Grid, ids: Collection[str] = ()) -> pd.DataFrame:
    """Return a table of text, indexed by its first column, with NaN for a missing cell.

    A table whose first row starts with one of `ids`, or an alias, is taken to have no header.
    """
    joined = "\n".join(ids)  # a search of this spares most rows a look at each id

    def is_data(row: int) -> bool:
        first = next(filter(None, grid.row(row)), "")
        return first in joined and any(first in (i, *aliases(i)) for i in ids if first in i)

    names, id_column, rows = find_layout(grid, is_data)
    if not names:
        names = ["id", "label", *(f"column {n + 1}" for n in range(2, grid.widths[rows[0]]))]
    grid.require_width(rows, len(names), exactly=False)
    named = [column for column in range(id_column + 1, len(names)) if names[column]]
    table = text_frame(
        [(names[column], grid.texts(rows, [column])) for column in named],
        grid.texts(rows, [id_column]),
    )
    return table.rename_axis(names[id_column] or "id")


def text_frame(columns: Collection[tuple[str, list[str]]], ids: list[str]) -> pd.DataFrame:
    """Return named columns of text as a DataFrame, with NaN for the spellings of missing."""
    cells = [[np.nan if t.lower() in MISSING_TEXT else t for t in texts] for _, texts in columns]
    by_row = np.array(cells, object).reshape(len(columns), len(ids)).T
    return pd.DataFrame(by_row, ids, [name for name, _ in columns])
