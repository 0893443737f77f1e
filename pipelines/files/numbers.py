"""Numbers as people write them: with decimal commas, spaces, other minus signs, or as missing."""

import math
import re
from unicodedata import normalize

import numpy as np

from seqsvm.pipelines.files import cells
from seqsvm.pipelines.files.grid import Grid

_SNIFFED = 50  # rows or columns
_HIGHEST_LOG = 25  # of an intensity, to base 2
_SPACE_BETWEEN_THOUSANDS = re.compile(r"(?<=\d) (?=\d{3}\b)")
_GROUPED_BY_POINTS = re.compile(r"\D*|-?\d{1,3}|-?[1-9]\d{0,2}\.\d{3}")


def read_numbers(grid: Grid, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the numbers in a block, with NaN where one is missing. Refuse anything else."""
    values, kinds = grid.values(rows, columns), grid.kinds(rows, columns)
    present = np.bitwise_or.reduce(kinds, axis=None)
    _refuse_doubtful_marks(grid, rows, columns, kinds, present)
    european = bool(present & (cells.COMMA | cells.GROUPED)) or grid.delimiter == ";"
    if present >= cells.ODD:
        for i in np.flatnonzero(kinds.max(axis=1) >= cells.ODD):
            unread = kinds[i] >= cells.ODD
            values[i, unread] = _unusual_numbers(grid, rows[i], columns[unread], european)
    return values


def parse_number(text: str) -> float:
    """Return the finite number in `text`, or NaN for a missing one. Raise `ValueError` if not."""
    text = _SPACE_BETWEEN_THOUSANDS.sub("", normalize("NFKC", text)).replace("\N{MINUS SIGN}", "-")
    if text.casefold() in cells.MISSING_NUMBER:
        return math.nan
    if "_" in text or not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _refuse_doubtful_marks(
    grid: Grid, rows: np.ndarray, columns: np.ndarray, kinds: np.ndarray, present: int
) -> None:
    """Refuse 1,5 beside 1.5, and 1,234 or 1.234 where no number shows the mark is decimal."""
    commas = present & (cells.COMMA | cells.GROUPED)
    among_counts = present & cells.WHOLE or grid.delimiter == ","
    if commas and (present & cells.POINT or (commas == cells.GROUPED and among_counts)):
        doubtful = commas
    elif present & cells.POINT and _points_may_group(grid, rows, columns, kinds):
        doubtful = cells.POINT
    else:
        return
    i, j = np.argwhere(kinds & doubtful)[0]
    raise grid.error(
        rows[i],
        f"the mark in {grid.texts([rows[i]], [columns[j]])[0]!r} may be for decimals or for "
        "thousands. Save the table with one decimal mark and no thousands separators.",
    )


def _points_may_group(grid: Grid, rows: np.ndarray, columns: np.ndarray, kinds: np.ndarray) -> bool:
    """Whether the numbers are like 1.234 throughout, and something suggests counts."""
    some: list[str] = []
    for kind in (cells.POINT, cells.WHOLE):
        places = np.flatnonzero(kinds[:, :_SNIFFED] == kind)[: _SNIFFED**2]
        holding = rows[np.unique(places // min(len(columns), _SNIFFED))]
        some += grid.texts(holding[:_SNIFFED], columns[:_SNIFFED])
        if not some or not all(map(_GROUPED_BY_POINTS.fullmatch, some)):
            return False
    european = grid.delimiter == ";"
    sizes = [float(t) for t in some if t[-1:].isdecimal() and (european or "." not in t)]
    return max(sizes, default=0) > _HIGHEST_LOG


def _unusual_numbers(grid: Grid, row: int, columns: np.ndarray, decimal_comma: bool) -> list[float]:
    numbers = []
    for column, text in zip(columns, grid.texts([row], columns), strict=True):
        try:
            numbers.append(parse_number(text.replace(",", ".") if decimal_comma else text))
        except ValueError:
            raise grid.error(
                row,
                f"{text[:40]!r}, in column {column + 1} of the row {grid.row(row)[0][:40]!r}, "
                "is not a plain, finite number. Write numbers without units or thousands "
                "separators, and NA for a missing value.",
            ) from None
    return numbers
