"""Where labels come from, and how they are joined to records: by id, never by position."""

import logging
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from seqsvm.core.errors import FormatError, SeqsvmError, preview
from seqsvm.pipelines.files.annotations import SampleTable
from seqsvm.pipelines.files.genepattern import CLS, parse_cls
from seqsvm.pipelines.files.grid import Grid, read_content
from seqsvm.pipelines.files.ids import aliases
from seqsvm.pipelines.files.tables import parse_table, text_frame
from seqsvm.pipelines.files.text import FilePath, name_of, unpacked_name

logger = logging.getLogger("seqsvm")


class LabelFile:
    """A table or a CLS file, or no file. It is read once, since it may be a pipe."""

    def __init__(self, path: FilePath | None) -> None:
        self.name = "" if path is None else name_of(path)
        self._content = bytearray() if path is None else read_content(path)
        is_table = path is not None and not CLS.match(self._content)
        self._grid = Grid(self._content, self.name) if is_table else None

    def ids(self) -> list[str]:
        """Return the ids that the file lists."""
        return parse_table(self._grid).index.tolist() if self._grid else []

    def rows_for(self, ids: list[str]) -> pd.DataFrame:
        """Return the row of each of `ids`, all NaN where the file has none."""
        if self._grid:
            table = parse_table(self._grid, ids)
        else:
            table = parse_cls(self._content.decode(), self.name, ids)
        if not table.shape[1]:
            raise FormatError(f"{self.name} has one column, but needs ids and then labels.")
        return _join_by_id(table, ids, self.name)


def gather(
    own: SampleTable, given: LabelFile, pattern: str | None, headers: list[str]
) -> tuple[SampleTable, str | None]:
    """Return all that is known about the samples, and the column to predict by default."""
    ids = own.frame.index.tolist()
    frames = [_labels_by_pattern(pattern, headers, ids)] if pattern else []
    frames += [given.rows_for(ids)] if given.name else []
    if not frames:
        return own, own.frame.columns[0] if own.frame.shape[1] == 1 else None
    frame = frames[0]
    for other in [*frames[1:], own.frame]:
        frame = pd.concat([frame, other.loc[:, ~other.columns.isin(frame.columns)]], axis=1)
    return SampleTable(frame, given.name or own.source), frame.columns[0]


def class_names(paths: Sequence[FilePath], given: Sequence[str | None]) -> list[str]:
    """Name each file's class after it, or after its folder if the files have one name."""
    if len(paths) == 1 and not any(given):
        raise SeqsvmError(
            f"{name_of(paths[0])} is one class and has no labels. Give a table with --labels, "
            "a pattern for its headers, or one file per class."
        )
    names = [unpacked_name(path).stem for path in paths]
    if len(set(names)) == 1:
        names = [Path(path).absolute().parent.name for path in paths]
    return [chosen or name for chosen, name in zip_longest(given, names)]


def _join_by_id(table: pd.DataFrame, ids: list[str], name: str) -> pd.DataFrame:
    row_of = {identifier: row for row, identifier in enumerate(table.index.tolist())}
    rows = np.array([row_of.get(identifier, -1) for identifier in ids])
    for at in np.flatnonzero(rows < 0).tolist():
        rows[at] = next((row_of[alias] for alias in aliases(ids[at]) if alias in row_of), -1)
    used = table[table.index.isin(table.index[rows[rows >= 0]])]
    if not len(used):
        elsewhere = [str(column) for column, cells in table.items() if cells.isin(ids).any()]
        raise FormatError(
            f"{name}: none of its ids match the data. Its first column has "
            f"{preview(table.index, 3)}, and the data have {preview(ids, 3)}."
            + (f" Move the column {elsewhere[0]!r} to the front." if elsewhere else "")
        )
    if unused := len(table) - len(used):
        logger.info(f"{name}: {unused:,} of its {len(table):,} rows match nothing in the data.")
    if len(row_of) < len(table):
        used = used[~pd.DataFrame(np.column_stack([used.index, used])).duplicated().to_numpy()]
        if conflicts := used.index[used.index.duplicated()].unique().tolist():
            raise FormatError(f"{name} has duplicate ids whose rows differ: {preview(conflicts)}.")
    return table.reset_index(drop=True).reindex(rows).set_axis(ids)


def _labels_by_pattern(pattern: str, headers: list[str], ids: list[str]) -> pd.DataFrame:
    """Return the first group of `pattern`, or else its whole match, as the column "label"."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise SeqsvmError(f"The pattern {pattern!r} is no regular expression: {error}.") from None
    matches = [compiled.search(header) for header in headers]
    if not any(matches):
        raise SeqsvmError(f"The pattern {pattern!r} matches no header, such as {headers[0]!r}.")
    labels = [match and match[min(1, compiled.groups)] for match in matches]
    return text_frame([("label", [(label or "").strip() for label in labels])], ids)
