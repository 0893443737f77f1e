"""Where labels come from, and how they are joined to records: by id, never by position."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from seqsvm.core.checks import check_number
from seqsvm.core.errors import FormatError, SeqsvmError, preview
from seqsvm.pipelines.files.annotations import SampleTable
from seqsvm.pipelines.files.ids import aliases
from seqsvm.pipelines.files.tables import text_frame
from seqsvm.pipelines.files.text import FilePath

RELAPSE, NO_RELAPSE = "relapse", "no_relapse"

logger = logging.getLogger("seqsvm")


@dataclass(frozen=True)
class Labelling:
    """How to label and choose samples, in the terms of the command line's options.

    Attributes
    ----------
    table : str or Path, optional
        A table with ids in its first column, or a CLS file.
    target : str, optional
        The column to predict. By default, the table's second.
    pattern : str, optional
        A regular expression on the header or id, whose first group is the label.
    where : sequence of str
        Conditions, each COLUMN=VALUE or COLUMN!=VALUE.
    groups : str, optional
        The column that says which samples belong together.
    covariates : sequence of str
        Clinical columns to add to the model.
    time, event, horizon : str, str and float, optional
        Follow-up, from which to make the labels. `event` is a column, or COLUMN=VALUE.
    numeric : bool
        Whether the target is a number and not a class.
    """

    table: FilePath | None = None
    target: str | None = None
    pattern: str | None = None
    where: Sequence[str] = ()
    groups: str | None = None
    covariates: Sequence[str] = ()
    time: str | None = None
    event: str | None = None
    horizon: float | None = None
    numeric: bool = False

    def __post_init__(self) -> None:
        follow_up = [self.time, self.event, self.horizon]
        if follow_up.count(None) in (1, 2):
            raise SeqsvmError("Labels from follow-up need all of --time, --event and --horizon.")
        if self.horizon is not None:
            check_number("The horizon", self.horizon)
            if self.target or self.pattern or self.numeric:
                raise SeqsvmError("Give either a target or --time, --event and --horizon.")

    def outcome_columns(self, default_target: str | None) -> list[str]:
        """Return the columns that the labels are made from."""
        if self.time and self.event:
            return [self.time, self.event.partition("=")[0].strip()]
        return list(filter(None, [self.target or default_target]))

    def labels(self, table: SampleTable, default_target: str | None) -> pd.Series:
        """Return each sample's label, or NaN."""
        outcome = {name.lower() for name in self.outcome_columns(default_target)}
        if leaks := [name for name in self.covariates if name.lower() in outcome]:
            raise SeqsvmError(f"{leaks[0]!r} gives the labels, so it cannot also be a covariate.")
        if self.time and self.event and self.horizon:
            return _relapse(table, self.time, self.event, self.horizon)
        if target := self.target or default_target:
            return table.numbers(target) if self.numeric else table.classes(target)
        columns = preview(table.frame.columns, 30)
        raise SeqsvmError(
            f"{table.source} needs labels. Give a table with --labels"
            + (f", or name one of these with --target: {columns}." if columns else ".")
        )


def join_by_id(table: pd.DataFrame, ids: list[str], name: str) -> pd.DataFrame:
    """Return the table's row for each of `ids`, all NaN where it has none."""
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


def labels_by_pattern(pattern: str, headers: list[str], ids: list[str]) -> pd.DataFrame:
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


def _relapse(table: SampleTable, time: str, event: str, horizon: float) -> pd.Series:
    """An event by the horizon is a relapse, and being free of one through it is not."""
    times, events = table.numbers(time), table.events(event)
    if (times < 0).any():
        raise FormatError(f"{table.source}: {times.idxmin()!r} has a negative {time!r}.")
    relapsed = (events == 1) & (times <= horizon)
    event_free = ~relapsed & events.notna() & (times >= horizon)
    if censored := ((events == 0) & (times < horizon)).sum():
        logger.info(f"{censored:,} patients were censored before {horizon:g}, so get no label.")
    labels = pd.Series(np.where(relapsed, RELAPSE, NO_RELAPSE), times.index, object)
    return labels.where(relapsed | event_free).rename(f"relapse by {horizon:g}")
