"""GEO's SOFT format, for data sets (GDS) and for series families."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from seqsvm.core.errors import FormatError, preview
from seqsvm.pipelines.files.geo import OPENING, Fields, cut_short, empty_table, sample_annotations
from seqsvm.pipelines.files.grid import Grid
from seqsvm.pipelines.files.ids import repeated
from seqsvm.pipelines.files.matrix import Annotations, Expression, assemble, symbol_column
from seqsvm.pipelines.files.numbers import read_numbers

SOFT = re.compile(OPENING + rb"\^(database|dataset|series|platform|sample)")

logger = logging.getLogger("seqsvm")


def read_soft(grid: Grid) -> Expression:
    """Read a data set with its subsets, or a family's platform and samples."""
    entities = defaultdict(list)
    for entity in _entities(grid):
        entities[entity.kind].append(entity)
    if entities["dataset"]:
        return _read_dataset(grid, entities["dataset"], entities["subset"])
    listed = {name for series in entities["series"] for name in series.values("sample_id")}
    if listed - {sample.name for sample in entities["sample"]}:
        raise cut_short(grid, "some of the samples that it lists")
    for last in entities["sample"][-1:]:
        if not len(last.table) and last.values("data_row_count") != ["0"]:
            raise cut_short(grid, f"the table of {last.name}")
    return _read_family(grid, entities["sample"], entities["platform"])


@dataclass
class _Entity:
    """What a SOFT file holds from one `^KIND = name` line to the next."""

    kind: str
    name: str
    fields: Fields = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # their descriptions
    table: np.ndarray = field(default_factory=lambda: np.arange(0))  # rows, the header first

    def values(self, key: str) -> list[str]:
        return [value for name, value in self.fields if name == key]


def _entities(grid: Grid) -> Iterator[_Entity]:
    rows = grid.filled_rows()
    starts = np.searchsorted(rows, grid.rows_starting(b"^"))
    is_marked = np.isin(rows, grid.rows_starting(b"^!#"), kind="table")
    for start, stop in pairwise([*starts, len(rows)]):
        marked = start + np.flatnonzero(is_marked[start:stop])
        lines = [line.partition("=") for line in grid.lines(rows[marked])]
        entity = _Entity(lines[0][0][1:].strip().lower(), lines[0][2].strip())
        place = {}
        for at, (key, _, value) in zip(marked[1:], lines[1:], strict=True):
            if key.startswith("#"):
                entity.columns[key[1:].strip()] = value.strip()
            else:
                key = key.partition("_")[2].strip().lower()
                entity.fields.append((key, value.strip()))
                place[key] = at
        if "table_begin" in place and "table_end" not in place:
            raise cut_short(grid, f"the end of the table of {entity.name}")
        entity.table = rows[place.get("table_begin", marked[-1]) + 1 : place.get("table_end", stop)]
        yield entity


def _read_dataset(grid: Grid, parts: list[_Entity], subsets: list[_Entity]) -> Expression:
    if not len(parts[-1].table):
        raise cut_short(grid, "its table")
    header, table = grid.row(parts[-1].table[0]), parts[-1].table[1:]
    declared = parts[0].values("maximum_probes") + parts[0].values("feature_count")
    if not parts[-1].values("table_end") and declared[:1] != [str(len(table))]:
        raise cut_short(grid, "the end of its table")  # which files of 2003 do not mark
    grid.require_width(table, len(header), exactly=False)
    columns = np.flatnonzero([name.startswith("GSM") for name in header])
    sample_ids = [header[column] for column in columns]
    fields: dict[str, Fields] = defaultdict(list)
    for subset in subsets:
        kind, level = ("".join(subset.values(key)) for key in ("type", "description"))
        for sample in ",".join(subset.values("sample_id")).split(","):
            fields[sample.strip()].append(("characteristics", f"{kind}: {level}"))
    for sample in sample_ids:
        fields[sample].append(("description", parts[-1].columns.get(sample, "").partition(":")[2]))
    return assemble(
        grid.name,
        read_numbers(grid, table, columns).T,
        sample_ids,
        grid.texts(table, [0]),
        sample_annotations([fields[sample] for sample in sample_ids]),
        _symbols(grid, parts[-1].table),
    )


def _read_family(grid: Grid, samples: list[_Entity], platforms: list[_Entity]) -> Expression:
    without_values = [sample.name for sample in samples if len(sample.table) < 2]
    samples = [sample for sample in samples if len(sample.table) > 1]
    if not samples:
        raise empty_table(grid)
    if without_values:
        logger.warning(f"{grid.name}: left out {preview(without_values)}, which have no values.")
    used = sorted({name for sample in samples for name in sample.values("platform_id")})
    if len(used) > 1:
        raise FormatError(
            f"{grid.name} mixes the platforms {preview(used)}, whose values cannot be compared. "
            "Use the series matrix of one of them."
        )
    values = _sample_values(grid, samples)
    probe_ids = values.index.tolist()
    about_probes = []
    for platform in platforms:
        if [platform.name] == used and len(platform.table):
            for name, texts in _symbols(grid, platform.table):
                by_probe = dict(zip(grid.texts(platform.table[1:], [0]), texts, strict=True))
                about_probes.append((name, [by_probe.get(probe, "") for probe in probe_ids]))
    sample_ids = [sample.name for sample in samples]
    about_samples = sample_annotations([sample.fields for sample in samples])
    values = values.to_numpy(copy=True).T
    return assemble(grid.name, values, sample_ids, probe_ids, about_samples, about_probes)


def _sample_values(grid: Grid, samples: list[_Entity]) -> pd.DataFrame:
    """Return probes x samples. Each sample has a table of its own, joined here by probe."""
    series, last_ids = [], None
    for sample in samples:
        header, table = [name.upper() for name in grid.row(sample.table[0])], sample.table[1:]
        if not {"ID_REF", "VALUE"} <= set(header):
            raise grid.error(sample.table[0], f"{sample.name} lacks an ID_REF or a VALUE column.")
        id_column, value_column = [header.index("ID_REF")], np.array([header.index("VALUE")])
        if (ids := grid.raw(table, id_column)) != last_ids:
            index, last_ids = pd.Index(grid.texts(table, id_column)), ids
        series.append(pd.Series(read_numbers(grid, table, value_column)[:, 0], index))
    if not all(column.index is index for column in series):
        for sample, column in zip(samples, series, strict=True):
            if not column.index.is_unique:
                probes = preview(repeated(column.index))
                raise grid.error(sample.table[0], f"{sample.name} repeats the probes {probes}.")
    return pd.concat(series, axis=1, sort=False)


def _symbols(grid: Grid, table: np.ndarray) -> Annotations:
    header = grid.row(table[0])
    column = symbol_column(header)
    return [] if column is None else [(header[column], grid.texts(table[1:], [column]))]
