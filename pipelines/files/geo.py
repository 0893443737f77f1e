"""GEO's series matrix, and the sample fields and messages that it shares with SOFT."""

import re
from collections import defaultdict

import numpy as np

from seqsvm.core.errors import FormatError
from seqsvm.pipelines.files.grid import Grid
from seqsvm.pipelines.files.matrix import Annotations, Expression, assemble
from seqsvm.pipelines.files.numbers import read_numbers

OPENING = rb'(?i)\s*+(.*+\n\s*+){0,5}?"?'  # which may be below a title
SERIES_MATRIX = re.compile(OPENING + rb"!(series|sample)_(?!matrix_table_end)")
_MARKERS = ("!series_matrix_table_begin", "!series_matrix_table_end")

Fields = list[tuple[str, str]]  # keys, in lower case and without "!Sample_", and values


def read_series_matrix(grid: Grid) -> Expression:
    """Read lines of `!Sample_` fields, a cell per sample, and a table between two markers."""
    rows, marked = grid.filled_rows(), grid.rows_starting(b"!")
    keys = [key.lower() for key in grid.texts(marked, [0])]
    if lacking := [marker for marker in _MARKERS if marker not in keys]:
        raise cut_short(grid, f"the line {lacking[0]}")
    begin, end = marked[[keys.index(marker) for marker in _MARKERS]]
    table = rows[(begin < rows) & (rows < end)]
    if len(table) < 2:
        raise empty_table(grid)
    if end != rows[-1]:
        raise grid.error(end + 1, "the file goes on after the end of its table.")
    sample_ids, table = grid.row(table[0])[1:], table[1:]
    columns = np.arange(1, len(sample_ids) + 1)
    field_rows = marked[[key.startswith("!sample_") for key in keys]]
    grid.require_width(np.concatenate([field_rows, table]), len(sample_ids) + 1)
    names = [key.removeprefix("!sample_") for key in keys if key.startswith("!sample_")]
    texts = np.array(grid.texts(field_rows, columns), object).reshape(len(names), len(columns))
    for row, name, listed in zip(field_rows, names, texts.tolist(), strict=True):
        if name == "geo_accession" and listed != sample_ids and {*listed} == {*sample_ids}:
            raise grid.error(row, "the samples are in another order here than in the table.")
    fields = [list(zip(names, sample, strict=True)) for sample in texts.T]
    values = read_numbers(grid, table, columns).T
    return assemble(
        grid.name, values, sample_ids, grid.texts(table, [0]), sample_annotations(fields)
    )


def sample_annotations(samples: list[Fields]) -> Annotations:
    """Return the samples' `key: value` characteristics, wherever each stands, then the rest."""
    characteristics: dict[tuple[str, str], dict[int, list[str]]] = defaultdict(dict)
    others: dict[str, dict[int, list[str]]] = defaultdict(dict)
    spelling: dict[str, str] = {}
    for number, fields in enumerate(samples):
        for name, text in fields:
            key, colon, value = (" ".join(part.split()) for part in text.partition(":"))
            if name.startswith("characteristics") and key and colon:
                key = spelling.setdefault(key.lower(), key)
                channel = name.removeprefix("characteristics")
                characteristics[channel, key].setdefault(number, []).append(value)
            elif text.strip() and not name.startswith("contact"):
                others[name].setdefault(number, []).append(text.strip())
    columns: dict[str, dict[int, list[str]]] = {}
    for (channel, key), texts in characteristics.items():
        first_channel = min(other for other, same in characteristics if same == key)
        columns[key if channel == first_channel else key + channel] = texts
    for name, texts in others.items():
        columns[f"sample_{name}" if name in spelling else name] = texts
    return [
        (name, ["; ".join(dict.fromkeys(texts.get(n, []))) for n in range(len(samples))])
        for name, texts in columns.items()
    ]


def cut_short(grid: Grid, what: str) -> FormatError:
    """Return the error for a file that lacks `what` it should end with."""
    return FormatError(f"{grid.name} lacks {what}. The download was cut short: fetch it again.")


def empty_table(grid: Grid) -> FormatError:
    """Return the error for a series with no values."""
    return FormatError(
        f"{grid.name} holds no expression values: its table is empty. For RNA-seq and some other "
        "series, GEO keeps them in the supplementary files."
    )
