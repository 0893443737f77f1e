"""How samples are to be labelled: by a column, or by their follow-up."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from seqsvm.core.checks import check_number
from seqsvm.core.errors import FormatError, SeqsvmError, preview
from seqsvm.pipelines.files.annotations import SampleTable
from seqsvm.pipelines.files.text import FilePath

RELAPSE, NO_RELAPSE = "relapse", "no_relapse"

logger = logging.getLogger("seqsvm")


@dataclass(frozen=True)
class Labelling:
    """How to label and choose samples, in the terms of the command line's options."""

    table: FilePath | None = None  # with ids in its first column, or a CLS file
    target: str | None = None
    pattern: str | None = None
    where: Sequence[str] = ()  # each COLUMN=VALUE or COLUMN!=VALUE
    groups: str | None = None
    covariates: Sequence[str] = ()
    time: str | None = None
    event: str | None = None  # a column, or COLUMN=VALUE
    horizon: float | None = None
    numeric: bool = False  # whether the target is a number and not a class

    def __post_init__(self) -> None:
        follow_up = [self.time, self.event, self.horizon]
        if follow_up.count(None) in (1, 2):
            raise SeqsvmError("Labels from follow-up need all of --time, --event and --horizon.")
        if self.horizon is not None:
            check_number("--horizon", self.horizon)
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
