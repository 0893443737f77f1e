"""Sequences and expression matrices, read together with their labels."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from seqsvm.core.errors import FormatError, SeqsvmError, preview
from seqsvm.kernels.sequences import Sequences
from seqsvm.pipelines.files.annotations import SampleTable
from seqsvm.pipelines.files.expression import read_expression
from seqsvm.pipelines.files.ids import repeated
from seqsvm.pipelines.files.label_sources import LabelFile, class_names, gather
from seqsvm.pipelines.files.labels import RELAPSE, Labelling
from seqsvm.pipelines.files.sequence_files import read_sequences
from seqsvm.pipelines.files.text import FilePath, name_of

logger = logging.getLogger("seqsvm")


@dataclass(frozen=True, eq=False)
class Labelled:
    """The samples that were chosen and have a label, in the order of their files."""

    X: Any  # `Sequences`, or a DataFrame of samples x probes
    y: pd.Series  # indexed by id, and named after the target
    groups: np.ndarray | None
    covariates: pd.DataFrame | None
    positive: str | None  # the class of interest, where the way of labelling implies one
    source: str  # of the labels
    annotations: pd.DataFrame  # all that is known about these samples, as text
    symbols: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))

    def require_two_classes(self) -> None:
        """Refuse labels from which nothing can be learned."""
        if self.y.nunique() < 2:
            raise SeqsvmError(
                f"{self.source}: all {len(self.y):,} labelled samples have the {self.y.name} "
                f"{str(self.y.iloc[0])!r}. That is one class, and training needs at least two."
            )
        if (n_alone := (self.y.value_counts() == 1).sum()) > max(10, len(self.y) / 2):
            raise SeqsvmError(
                f"{self.source}: {n_alone:,} of {len(self.y):,} samples share their {self.y.name} "
                "with no other, so it is no class. Choose another column with --target."
            )


def read_labelled_sequences(
    paths: Sequence[FilePath],
    labelling: Labelling,
    *,
    names: Sequence[str | None] = (),
    cds: bool = False,
    text: bool = False,
) -> Labelled:
    """Read and label sequences.

    With no table and no pattern, each file is a class, which has the file's name unless `names`
    gives another.
    """
    batches = [read_sequences(path, cds=cds, text=text) for path in paths]
    ids = [str(identifier) for batch in batches for identifier in batch.sequences.ids]
    texts = [text for batch in batches for text in batch.sequences.texts]
    source = ", ".join(map(name_of, paths))
    by_file = labelling.table is None and labelling.pattern is None
    own = pd.DataFrame(index=ids)
    if by_file:
        sizes = [len(batch.headers) for batch in batches]
        own["label"] = np.repeat(class_names(paths, names), sizes)
        if repeated(ids) and len(set(zip(ids, texts, strict=True))) == len(ids):
            ids = [f"{label}:{identifier}" for identifier, label in own["label"].items()]
    if len(paths) > 1 and (repeats := repeated(ids)):
        raise FormatError(f"{source} have duplicate ids between them: {preview(repeats)}.")
    headers = [header for batch in batches for header in batch.headers]
    about = SampleTable(own.set_axis(ids), source)
    table, target = gather(about, LabelFile(labelling.table), labelling.pattern, headers)
    take = Sequences(texts, list(ids)).__getitem__
    return _choose(take, labelling, table, "label" if by_file else target, "records")


def read_labelled_expression(
    path: FilePath,
    labelling: Labelling,
    *,
    annotation: FilePath | None = None,
    samples_in: str | None = None,
    probe_ids: Iterable[str] = (),
) -> Labelled:
    """Read and label an expression matrix, from a table or from its own annotations."""
    given = LabelFile(labelling.table)
    expression = read_expression(
        path,
        annotation=annotation,
        samples_in=samples_in,
        sample_ids=given.ids(),
        probe_ids=probe_ids,
    )
    own = SampleTable(expression.samples, name_of(path))
    table, target = gather(own, given, labelling.pattern, own.frame.index.tolist())
    conditions = [re.split("!?=", condition)[0].strip() for condition in labelling.where]
    named = [*labelling.outcome_columns(target), *labelling.covariates, *conditions]
    values, table = _set_apart(expression.values, table, [*named, labelling.groups or ""])
    data = _choose(values.take, labelling, table, target, "samples")
    return replace(data, symbols=expression.symbols)


def read_unlabelled_expression(
    path: FilePath,
    *,
    table: FilePath | None = None,
    covariates: Sequence[str] = (),
    samples_in: str | None = None,
    probe_ids: Iterable[str] = (),
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Read new samples, and their `covariates` from `table` or from their own annotations."""
    given = LabelFile(table)
    read = read_expression(path, samples_in=samples_in, sample_ids=given.ids(), probe_ids=probe_ids)
    about, _ = gather(SampleTable(read.samples, name_of(path)), given, None, [])
    values, about = _set_apart(read.values, about, covariates)
    return values, _covariates(about, covariates)


def _set_apart(
    values: pd.DataFrame, table: SampleTable, columns: Iterable[str]
) -> tuple[pd.DataFrame, SampleTable]:
    """Move clinical `columns` that were read as probes, lest a model learn from its own labels."""
    wanted = {name.lower() for name in columns}
    strays = [name for name in values.columns.tolist() if name.lower() in wanted]
    if not strays:
        return values, table
    given = {name.lower() for name in table.frame}
    texts = {
        name: values[name].map("{:.15g}".format, na_action="ignore")
        for name in strays
        if name.lower() not in given
    }
    logger.info(f"Taken as annotations, not probes: {preview(strays)}.")
    frame = pd.concat([table.frame, pd.DataFrame(texts, values.index)], axis=1)
    return values.drop(columns=strays), SampleTable(frame, table.source)


def _choose(
    take: Callable[[np.ndarray], Any],
    labelling: Labelling,
    table: SampleTable,
    target: str | None,
    noun: str,
) -> Labelled:
    """Return the samples that meet the conditions and have a label. `take` gives their data."""
    rows = np.flatnonzero(table.satisfying(labelling.where))
    if labelling.where:
        conditions = " and ".join(labelling.where)
        logger.info(f"{len(rows):,} of {len(table.frame):,} {noun} have {conditions}.")
    y = labelling.labels(SampleTable(table.frame.iloc[rows], table.source), target)
    if y.isna().all():
        raise SeqsvmError(f"{table.source}: none of the {len(y):,} {noun} chosen has a label.")
    if unlabelled := y.index[y.isna()].tolist():
        logger.info(
            f"Left out {len(unlabelled):,} of {len(y):,} {noun}, which have no label: "
            f"{preview(unlabelled, 3)}."
        )
    rows = rows[y.notna()]
    table = SampleTable(table.frame.iloc[rows], table.source)
    return Labelled(
        X=take(rows),
        y=y.dropna(),
        groups=_groups(table, labelling.groups) if labelling.groups else None,
        covariates=_covariates(table, labelling.covariates),
        positive=RELAPSE if labelling.horizon else None,
        source=table.source,
        annotations=table.frame,
    )


def _groups(table: SampleTable, column: str) -> np.ndarray:
    groups = table.text(column)
    if lacking := groups.index[groups.isna()].tolist():
        raise FormatError(
            f"{table.source}: {preview(lacking)} have no {column!r}. Give each sample a group."
        )
    return groups.to_numpy()


def _covariates(table: SampleTable, columns: Sequence[str]) -> pd.DataFrame | None:
    return pd.DataFrame({name: table.covariate(name) for name in columns}) if columns else None
