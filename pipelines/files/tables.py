"""Finding the header and the ids in a table as people save it, and reading tables of text."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from seqsvm.core.errors import FormatError
from seqsvm.pipelines.files.grid import MISSING_TEXT, Grid, read_content
from seqsvm.pipelines.files.text import FilePath, name_of

_HEAD = 100  # the rows among which the header must be


class Layout(NamedTuple):
    """Where a table lies in a grid."""

    names: list[str]  # of all columns, or none if the table has no header
    id_column: int
    rows: np.ndarray  # those that hold data


def find_layout(grid: Grid, is_data: Callable[[int], bool]) -> Layout:
    """Skip titles, comments and blanks. `is_data` says if the first full row is not a header."""
    rows = grid.filled_rows()
    remarks = np.isin(rows, grid.rows_starting(b"#!^"))
    if remarks.all():
        raise FormatError(f"{grid.name} holds no table.")
    fullest = max(map(grid.filled_columns, rows[~remarks][:_HEAD]), key=len)
    start = next(
        i
        for i, filled in enumerate(map(grid.filled_columns, rows))
        if (len(filled) == len(fullest) if remarks[i] else _is_full(filled, fullest))
    )
    if is_data(rows[start]):
        start -= 1
        if start < 0 or remarks[start] or grid.widths[rows[start]] + 1 != len(fullest):
            return Layout([], fullest[0], rows[start + 1 :])
    header, rows = rows[start], rows[start + 1 :]
    rows = rows[~remarks[start + 1 :] | (grid.widths[rows] >= grid.widths[header])]
    if not len(rows):
        raise grid.error(header, "the table has a header but no rows.")
    names = grid.texts([header], range(grid.widths[header]))
    filled = [grid.filled_columns(row) for row in rows[:_HEAD]]
    one_short = (grid.widths[rows[:_HEAD]] == len(names) + 1).all()
    if one_short and any(columns[-1] == len(names) for columns in filled):
        names.insert(0, "")  # R gives the column of row names no header cell
    id_column = min(columns[0] for columns in filled)
    return Layout(names, id_column + _numbers_rows(grid, names, id_column, rows), rows)


def read_table(path: FilePath, ids: Collection[str] = ()) -> pd.DataFrame:
    """Read a table of text, indexed by its first column, with NaN for a missing cell.

    A table whose first row starts with one of `ids` is taken to have no header.
    """
    return parse_table(Grid(read_content(path), name_of(path)), ids)


def parse_table(grid: Grid, ids: Collection[str] = ()) -> pd.DataFrame:
    """Do the work of `read_table` on a grid."""
    names, id_column, rows = find_layout(grid, lambda row: grid.row(row)[0] in ids)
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
    cells = {
        number: np.array([np.nan if t.lower() in MISSING_TEXT else t for t in texts], object)
        for number, (_, texts) in enumerate(columns)
    }
    return pd.DataFrame(cells, ids).set_axis([name for name, _ in columns], axis=1)


def plain_name(name: str) -> str:
    """Return a column's name in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", name.lower())


def _is_full(filled: np.ndarray, fullest: np.ndarray) -> bool:
    """Whether a row reaches as far as the fullest, or fills over half as many cells."""
    return filled[-1] >= fullest[-1] or 2 * len(filled) > len(fullest)


def _numbers_rows(grid: Grid, names: list[str], column: int, rows: np.ndarray) -> bool:
    """Whether `column` is the nameless count of rows that R and pandas put before the ids."""
    if column + 2 >= len(names) or names[column]:
        return False
    counts, ids = grid.texts(rows, [column]), grid.texts(rows, [column + 1])
    counting = any(counts == [str(n + first) for n in range(len(rows))] for first in (0, 1))
    return (
        counting
        and len(set(ids)) > len(ids) / 2
        and any(re.match("[A-Za-z]{2}|[A-Za-z]\\d", i) for i in ids)
    )
