"""GenePattern's formats: GCT 1.2 and 1.3 and RES for values, and CLS for labels."""

import logging
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seqsvm.core.errors import FormatError
from seqsvm.pipelines.files.grid import Grid
from seqsvm.pipelines.files.matrix import Expression, assemble
from seqsvm.pipelines.files.numbers import read_numbers
from seqsvm.pipelines.files.tables import text_frame

GCT = re.compile(rb'\s*+"?#1\.[23]\b')
RES = re.compile(rb'(?i)\s*+"?Description\W+Accession.*+\n(.*+\n){0,3}?"?\d++[\t ,;"]*+\n')
CLS = re.compile(rb"\s*+(\d+[ \t]+\d+[ \t]+1\s*\n\s*#|#numeric\s)")

logger = logging.getLogger("seqsvm")


def read_gct(grid: Grid) -> Expression:
    """Read a version line, a line of sizes, a header, sample annotations, and the probes."""
    rows = grid.filled_rows()
    if len(rows) < 3:
        raise FormatError(f"{grid.name} ends before its header. Was the download cut short?")
    sizes = _sizes(grid, rows[1], (2, 4))
    n_probes, n_samples, n_about_probes, n_about_samples = [*sizes, 1, 0][:4]
    header = grid.row(rows[2])
    about_rows, probe_rows = np.split(rows[3:], [n_about_samples])
    _check_count(grid, rows[1], "samples", n_samples, len(header) - 1 - n_about_probes)
    _check_count(grid, rows[1], "probes", n_probes, len(probe_rows))
    grid.require_width(probe_rows, len(header))
    columns = np.arange(1 + n_about_probes, len(header))
    return assemble(
        grid.name,
        read_numbers(grid, probe_rows, columns).T,
        header[1 + n_about_probes :],
        grid.texts(probe_rows, [0]),
        [(grid.row(row)[0], _annotation(grid, [row], columns)) for row in about_rows],
        [(header[c], _annotation(grid, probe_rows, [c])) for c in range(1, 1 + n_about_probes)],
    )


def read_res(grid: Grid) -> Expression:
    """Read a header, sample descriptions, a count, and probes with a call after each value."""
    rows = grid.filled_rows()
    described = len(rows) > 2 and not grid.texts(rows[1:2], [0])[0].isdecimal()
    count_row = rows[1 + described]
    probe_rows = rows[rows > count_row]
    _check_count(grid, count_row, "probes", _sizes(grid, count_row, (1,))[0], len(probe_rows))
    columns = np.arange(2, len(grid.row(rows[0])), 2)
    grid.require_width(probe_rows, 2 + 2 * len(columns))
    descriptions = [text for text in grid.row(rows[1]) if text and described]
    return assemble(
        grid.name,
        read_numbers(grid, probe_rows, columns).T,
        grid.texts(rows[:1], columns),
        grid.texts(probe_rows, [1]),
        [("description", descriptions)] if len(descriptions) == len(columns) else [],
        [("description", grid.texts(probe_rows, [0]))],
    )


def parse_cls(text: str, name: str, ids: list[str]) -> pd.DataFrame:
    """Return the labels of `ids`. The format has no ids, so only here are they joined by order."""
    first, _, rest = text.strip().partition("\n")
    if first.startswith("#"):
        profiles = [profile.partition("\n") for profile in rest.split("#")[1:]]
        columns = [(title.strip(), numbers.split()) for title, _, numbers in profiles]
    else:
        classes, _, labels = rest.strip().partition("\n")
        columns = [("class", _name_classes(labels.split(), classes[1:].split(), name))]
    for _, values in columns:
        if len(values) != len(ids):
            raise FormatError(f"{name} has {len(values):,} labels, for {len(ids):,} samples.")
    return text_frame(columns, ids)


def _annotation(grid: Grid, rows: ArrayLike, columns: Iterable[int]) -> list[str]:
    """Return the cells' text. The Connectivity Map writes -666 where an annotation is missing."""
    return ["" if text in ("-666", "-666.0") else text for text in grid.texts(rows, columns)]


def _name_classes(labels: list[str], classes: list[str], name: str) -> list[str]:
    symbols = list(dict.fromkeys(labels))
    if set(symbols) <= set(classes):
        return labels
    numbers = [str(number) for number in range(len(classes))]
    if set(symbols) <= set(numbers):
        if symbols != numbers:
            logger.warning(
                f"{name}: 0 is read as the first class named, {classes[0]!r}, as GenePattern reads "
                "it. GSEA would give that name to the first sample's class."
            )
        symbols = numbers
    if len(symbols) != len(classes):
        raise FormatError(f"{name} names {len(classes)} classes but uses {len(symbols)} labels.")
    class_of = dict(zip(symbols, classes, strict=True))
    return [class_of[label] for label in labels]


def _sizes(grid: Grid, row: int, counts: tuple[int, ...]) -> list[int]:
    sizes = " ".join(grid.row(row)).split()
    if len(sizes) not in counts or not all(size.isdecimal() and len(size) < 12 for size in sizes):
        raise grid.error(row, f"found {' '.join(sizes)[:40]!r} where the table's size is expected.")
    return list(map(int, sizes))


def _check_count(grid: Grid, row: int, what: str, declared: int, found: int) -> None:
    if declared != found:
        advice = (
            "If the download was cut short, fetch it again."
            if found < declared
            else "Fix the count."
        )
        raise grid.error(
            row, f"the file declares {declared:,} {what} but holds {max(found, 0):,}. {advice}"
        )
