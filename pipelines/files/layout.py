"""Finding the header and the ids in a table as people save it."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from seqsvm.core.errors import FormatError
from seqsvm.pipelines.files.grid import Grid

_HEAD = 100  # the rows among which the header must be

# What people write above the ids, as a `plain_name`.
_HEADING = re.compile(
    r"(probe|probeset|gene|feature|sample|patient|subject|seq|sequence|protein|accession|y?orf)"
    r"(s|ids?|names?|symbol)?|u?ids?|name|[a-z]+ref"
)


class Layout(NamedTuple):
    """Where a table lies in a grid."""

    names: list[str]  # of all columns, or none if the table has no header
    id_column: int
    rows: np.ndarray  # those that hold data


def find_layout(grid: Grid, is_data: Callable[[int], bool]) -> Layout:
    """Skip titles, comments and blanks. `is_data` says if a row cannot be the header."""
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
    else:
        head = rows[start : start + _HEAD]
        n_above_data = next((n for n, row in enumerate(head) if is_data(row)), 1)
        start += _count_titles(grid, head[:n_above_data])
    header, rows = rows[start], rows[start + 1 :]
    rows = rows[~remarks[start + 1 :] | (grid.widths[rows] >= grid.widths[header])]
    if not len(rows):
        raise grid.error(header, "the table has a header but no rows.")
    names = _names(grid, header, rows[:_HEAD])
    id_column = min(grid.filled_columns(row)[0] for row in rows[:_HEAD])
    return Layout(names, id_column + _numbers_rows(grid, names, id_column, rows), rows)


def plain_name(name: str) -> str:
    """Return a column's name in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", name.lower())


def is_heading(text: str) -> bool:
    """Whether `text` is a usual name for a column of ids."""
    return bool(_HEADING.fullmatch(plain_name(text)))


def _is_full(filled: np.ndarray, fullest: np.ndarray) -> bool:
    """Whether a row reaches as far as the fullest, or fills over half as many cells."""
    return filled[-1] >= fullest[-1] or 2 * len(filled) > len(fullest)


def _count_titles(grid: Grid, rows: np.ndarray) -> int:
    """Count the `rows` above the header. A title, or a row of groups, can be as wide as it."""
    first = grid.row(rows[0])
    doubtful = len(set(first)) < len(first) or any(" " in text for text in first)
    for n, corner in enumerate(grid.texts(rows if doubtful else rows[:1], [0])):
        if is_heading(corner):
            return n
    after_blank = (np.flatnonzero(np.diff(rows) > 1) + 1).tolist()
    return next((n for n in after_blank if len(grid.filled_columns(rows[n])) > 1), 0)


def _names(grid: Grid, header: int, rows: np.ndarray) -> list[str]:
    """Return a name for each column, though R writes none above the ids."""
    names, n_named = grid.texts([header], range(grid.widths[header])), len(grid.row(header))
    n_beyond = sum(grid.filled_columns(row)[-1] == n_named for row in rows)
    if n_beyond and (grid.widths[rows] > len(names)).all():
        return ["", *names]
    if 2 * n_beyond > len(rows) and names[0] and not is_heading(names[0]):
        raise grid.error(
            header,
            f"column {n_named + 1} has no name. Give it one, or, if the header is shifted as in "
            "R's files, put a name for the ids in front.",
        )
    return names


def _numbers_rows(grid: Grid, names: list[str], column: int, rows: np.ndarray) -> bool:
    """Whether `column` is the nameless count of rows that R and pandas put before the ids."""
    if column + 2 >= len(names) or names[column]:
        return False
    counts = grid.texts(rows, [column])
    first = int(counts[0] == "1")
    if not all(count == str(number) for number, count in enumerate(counts, first)):
        return False
    ids = grid.texts(rows, [column + 1])
    worded = (re.match(r"[A-Za-z][A-Za-z\d]", identifier) for identifier in ids)
    return is_heading(names[column + 1]) or (2 * len(set(ids)) > len(ids) and any(worded))
