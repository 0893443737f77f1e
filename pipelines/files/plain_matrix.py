"""Expression matrices that do not describe themselves: TSV, CSV, spreadsheets, PCL and MAGE-TAB.

Which way round the table is, and which rows and columns are annotations, is told from the ids and
the cells. Both decisions are logged.
"""

import logging
import re
from collections.abc import Callable, Collection
from itertools import compress
from typing import NamedTuple

import numpy as np

from seqsvm.core.errors import preview
from seqsvm.pipelines.files import cells
from seqsvm.pipelines.files.grid import Grid
from seqsvm.pipelines.files.layout import find_layout, is_heading, plain_name
from seqsvm.pipelines.files.matrix import Expression, assemble
from seqsvm.pipelines.files.numbers import read_numbers
from seqsvm.pipelines.files.orientation import PROBE_HEADING, PROBE_ID, SAMPLE_ID, orient

_FRACTION = cells.POINT | cells.COMMA | cells.GROUPED
_NUMBER = cells.WHOLE | _FRACTION

# Each of these is matched against a `plain_name`.
_ID_HEADING = re.compile(r"$|[a-z]*(id|name|ref)s?$|index|accession")
_ABOUT_PROBES = re.compile(
    r"(gweight|gorder|gid|name|description|(gene)?symbol|entrez.*|gene(id|name)?|chr|chromosome"
    r"|start|end|stop|strand|(gene)?length|position|mean|average|median|sd|total|log2?fc"
    r"|locuslink.*|(tax|spot|clone|hgnc|ncbi|ncbigene)(id)?|(percent)?gc(content)?)$"
)
_ABOUT_SAMPLES = re.compile(
    r"(eweight|eorder|aid|class|label|target|y|outcome|group|status|event|relapse|response|time"
    r"|followup.*|survival.*|age|sex|gender|grade|stage|batch|patient(id)?|split|total|mean|average)$"
)
_QUALITY = re.compile(r"(?<![a-z])(call(?![a-z])|detection|p.?val)", re.IGNORECASE)

logger = logging.getLogger("seqsvm")


class _Axis(NamedTuple):
    """Rows or columns of a grid, with their names."""

    places: np.ndarray
    names: list[str]

    def select(self, chosen: np.ndarray) -> "_Axis":
        return _Axis(self.places[chosen], list(compress(self.names, chosen.tolist())))


def read_plain_matrix(
    grid: Grid, samples_in: str | None, sample_ids: Collection[str], probe_ids: Collection[str]
) -> Expression:
    """Read a matrix with ids in its header and its first column. The last two are hints."""
    heading, rows, columns = _axes(grid)
    if samples_in is None:
        samples_in = orient(grid.name, heading, rows.names, columns.names, sample_ids, probe_ids)
    in_rows = samples_in == "rows"
    known = {*sample_ids, *probe_ids}
    if not in_rows:
        columns = _without_quality_columns(grid, rows, columns)
    kinds = grid.kinds(rows.places, columns.places)
    is_value_column = _holds_values(
        columns.names,
        kinds.T,
        lambda i: grid.texts(rows.places, [columns.places[i]]),
        known,
        in_rows,
    )
    kinds = kinds if is_value_column.all() else kinds[:, is_value_column]
    extra_columns, columns = columns.select(~is_value_column), columns.select(is_value_column)
    is_value_row = _holds_values(
        rows.names,
        kinds,
        lambda i: grid.texts([rows.places[i]], columns.places),
        known,
        not in_rows,
    )
    extra_rows, rows = rows.select(~is_value_row), rows.select(is_value_row)

    values = read_numbers(grid, rows.places, columns.places)
    about_rows = [(n, grid.texts(rows.places, [c])) for c, n in zip(*extra_columns, strict=True)]
    about_columns = [(n, grid.texts([r], columns.places)) for r, n in zip(*extra_rows, strict=True)]
    if in_rows:
        result = assemble(grid.name, values, rows.names, columns.names, about_rows, about_columns)
    else:
        result = assemble(grid.name, values.T, columns.names, rows.names, about_columns, about_rows)
    n_samples, n_probes = result.values.shape
    logger.info(f"{grid.name}: {n_samples:,} samples in {samples_in}, and {n_probes:,} probes.")
    if extra := extra_columns.names + extra_rows.names:
        logger.info(f"Taken as annotations, not values: {preview(extra, 20)}.")
    return result


def _axes(grid: Grid) -> tuple[str, _Axis, _Axis]:
    """Return the heading of the ids, and the rows and columns beside them that are not blank."""
    names, id_column, rows = find_layout(grid, lambda row: _is_data(grid, row))
    if not names:
        raise grid.error(rows[0], "found numbers where a header with the ids is expected.")
    width = 1 + max((column for column, name in enumerate(names) if name), default=0)
    if width <= id_column + 1:
        raise grid.error(rows[0], "found one column where a table of ids and values is expected.")
    ids = grid.kinds(rows, np.array([id_column]))
    if (ids & _NUMBER).all() and ((ids & _FRACTION).any() or re.search(r"\d$", names[id_column])):
        raise grid.error(rows[0], f"the first column, {names[id_column]!r}, holds values, not ids.")
    rows = _without_remarks(grid, rows, id_column)
    grid.require_width(rows, width)
    columns = _Axis(np.arange(id_column + 1, width), names[id_column + 1 : width])
    used = np.array(list(map(bool, columns.names)))
    used[~used] = (grid.kinds(rows, columns.places[~used]) != cells.EMPTY).any(axis=0)
    return names[id_column], _Axis(rows, grid.texts(rows, [id_column])), columns.select(used)


def _without_remarks(grid: Grid, rows: np.ndarray, id_column: int) -> np.ndarray:
    """Drop a row of units, which has no id and no number, and footnotes, which have no values."""

    def is_footnote(row: int) -> bool:
        alone = grid.filled_columns(row).tolist() == [id_column]
        return alone and not re.fullmatch(r"\w\S*", grid.row(row)[-1])  # which may be an id

    first, last = 0, len(rows) - 1
    if last and not grid.texts(rows[:1], [id_column])[0]:
        first += not (grid.row_kinds(rows[0]) & _NUMBER).any()
    while last > first and is_footnote(rows[last]):
        last -= 1
    if remarks := [*rows[:first], *rows[last + 1 :]]:
        lines = (" ".join(grid.row(row)).strip()[:40] for row in remarks)
        logger.info(f"Taken as remarks, not values: {preview(lines)}.")
    return rows[first : last + 1]


def _is_data(grid: Grid, row: int) -> bool:
    """Whether a row is numbers after an id, and not numeric ids after a heading."""
    kinds = grid.row_kinds(row)[1:]
    first = plain_name(grid.texts([row], [0])[0])
    following = grid.row_kinds(min(row + 1, len(grid.widths) - 1))
    if np.count_nonzero(kinds & _NUMBER) <= np.count_nonzero(kinds & cells.TEXT):
        return False
    above_fractions = (kinds == cells.WHOLE).all() and (following & _FRACTION).any()
    if first.isalpha() and (above_fractions or is_heading(first) or PROBE_HEADING.match(first)):
        return False
    return not (_ID_HEADING.match(first) or grid.widths[row] + 1 == len(following))


def _without_quality_columns(grid: Grid, rows: _Axis, columns: _Axis) -> _Axis:
    """Drop detection calls and p-values, which MAGE-TAB names in a second header."""
    two_headers = rows.names[0].endswith(" REF")
    names = grid.texts(rows.places[:1], columns.places) if two_headers else columns.names
    is_quality = np.array([bool(_QUALITY.search(name)) for name in names])
    if is_quality.any():
        dropped = dict.fromkeys(compress(names, is_quality))
        logger.info(f"Taken as detection calls or p-values: {preview(dropped)}.")
    return columns.select(~is_quality)


def _holds_values(
    names: list[str],
    kinds: np.ndarray,
    texts_of: Callable[[int], list[str]],
    known: set[str],
    are_probes: bool,
) -> np.ndarray:
    """Say which lines of `kinds` are values. Annotations lie before or after those."""
    present = np.bitwise_or.reduce(kinds, axis=1)
    text = present & cells.TEXT > 0
    text[text] = (kinds[text] == cells.TEXT).sum(1) > (kinds[text] & _NUMBER > 0).sum(1)
    text |= (present == cells.EMPTY) & (not are_probes)  # a column for notes, and none written
    whole = present & _NUMBER == cells.WHOLE
    whole &= kinds.shape[1] >= 20 and (present & _FRACTION > 0).sum() > whole.sum()
    usual = _ABOUT_SAMPLES if are_probes else _ABOUT_PROBES

    def is_code(line: int, name: str) -> bool:
        """Whether whole numbers among fractions are codes, and not a silent gene's zeros."""
        if name[-1:].isdigit() and (PROBE_ID if are_probes else SAMPLE_ID).match(name):
            return False
        return not are_probes or len(set(texts_of(line))) > 1

    def is_value(line: int) -> bool:
        name = plain_name(names[line])
        other = text[line] or usual.match(name) or (whole[line] and is_code(line, name))
        return names[line] in known or not other

    lines = range(len(names))
    if are_probes and kinds.shape[1] > 2:  # clinical numbers may stand among the clinical text
        edge = len(names) // 10
        before, after = np.flatnonzero(text[:edge]), np.flatnonzero(text[::-1][:edge])
        lines = lines[max(before, default=0) : len(names) - max(after, default=0)]
    first = next(filter(is_value, lines), len(names))
    last = next(filter(is_value, reversed(lines)), -1)
    return (first <= np.arange(len(names))) & (np.arange(len(names)) <= last)
