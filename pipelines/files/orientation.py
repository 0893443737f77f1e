"""Telling from a plain table's ids and shape whether its samples are rows or columns."""

import re
from collections.abc import Collection, Iterator

from seqsvm.core.errors import FormatError
from seqsvm.pipelines.files.layout import plain_name

# Each of these is matched against a `plain_name`.
SAMPLE_ID = re.compile(r"gsm\d|tcga|sample|patient|subject|s\d+$")
PROBE_ID = re.compile(r"probe|gene|feature|ens[a-z]*[gt]\d|ilmn\d|.*\d[a-z]?at$|g\d+$")
PROBE_HEADING = re.compile(r"probe|gene|feature|idref|y?orf|symbol|transcript|hybridization")


def orient(
    name: str,
    heading: str,
    rows: list[str],
    columns: list[str],
    sample_ids: Collection[str],
    probe_ids: Collection[str],
) -> str:
    """Return whether the samples are in "rows" or "columns", by the first clue that decides."""
    for for_rows, for_columns in _clues(plain_name(heading), rows, columns, sample_ids, probe_ids):
        if for_rows != for_columns:
            return "rows" if for_rows else "columns"
    raise FormatError(
        f"{name} has {len(rows):,} rows and {len(columns):,} columns, and either could be the "
        "samples. Say which with --samples-in rows|columns (samples_in in Python)."
    )


def _clues(
    heading: str,
    rows: list[str],
    columns: list[str],
    sample_ids: Collection[str],
    probe_ids: Collection[str],
) -> Iterator[tuple[bool, bool]]:
    """Yield, strongest first, whether a clue is for samples in rows, and for samples in columns."""

    def known(names: list[str], ids: Collection[str]) -> bool:
        return 2 * len(set(ids).intersection(names)) > min(len(names), len(ids))

    def alike(names: list[str], pattern: re.Pattern[str]) -> bool:
        some = names[:: 1 + len(names) // 20]
        return 2 * sum(bool(pattern.match(plain_name(name))) for name in some) > len(some)

    yield known(columns, probe_ids), known(rows, probe_ids)
    yield known(rows, sample_ids), known(columns, sample_ids)
    yield alike(columns, PROBE_ID), alike(rows, PROBE_ID)
    yield alike(rows, SAMPLE_ID), alike(columns, SAMPLE_ID)
    # A table that was transposed keeps its old heading, so an extreme shape counts for more.
    yield len(columns) >= max(1000, 10 * len(rows)), len(rows) >= max(1000, 10 * len(columns))
    yield bool(SAMPLE_ID.match(heading)), bool(PROBE_HEADING.match(heading))
    yield len(columns) >= 2 * len(rows), len(rows) >= len(columns)
