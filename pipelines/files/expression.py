"""One reader for every format of expression data, which it tells apart by content."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from seqsvm.core.errors import FormatError, preview, unknown_name
from seqsvm.pipelines.files import genepattern, geo, soft
from seqsvm.pipelines.files.grid import Grid, read_content
from seqsvm.pipelines.files.matrix import Expression, gene_symbols, symbol_column
from seqsvm.pipelines.files.plain_matrix import read_plain_matrix
from seqsvm.pipelines.files.tables import parse_table
from seqsvm.pipelines.files.text import FilePath, name_of

# How each format opens, its reader, and its delimiter unless a spreadsheet may have changed that.
_FORMATS = [
    (soft.SOFT, soft.read_soft, "\t"),
    (geo.SERIES_MATRIX, geo.read_series_matrix, None),
    (genepattern.GCT, genepattern.read_gct, None),
    (genepattern.RES, genepattern.read_res, None),
]


def read_expression(
    path: FilePath,
    *,
    annotation: FilePath | None = None,
    samples_in: str | None = None,
    sample_ids: Iterable[str] = (),
    probe_ids: Iterable[str] = (),
) -> Expression:
    """Read a GEO series matrix or SOFT file, GCT, RES, PCL, TSV, CSV or xlsx, compressed or not.

    Parameters
    ----------
    path : str or Path
        The file, or "-" for standard input.
    annotation : str or Path, optional
        A platform table, with probe ids in its first column, from which to take gene symbols.
    samples_in : {"rows", "columns"}, optional
        Which way round a plain table is. By default this is told from its ids and its shape.
    sample_ids, probe_ids : iterable of str, optional
        Ids that the file is expected to hold, as a help in telling that.

    Returns
    -------
    Expression
        `.values` is samples x probes, `.samples` their annotations, `.symbols` the genes.
    """
    if samples_in not in (None, "rows", "columns"):
        raise unknown_name("place for samples", samples_in, ["rows", "columns"])
    name, content = name_of(path), read_content(path)
    if content.startswith(b">") or genepattern.CLS.match(content):
        what = "sequences" if content.startswith(b">") else "class labels"
        raise FormatError(f"{name} holds {what}, where an expression matrix is expected.")
    for opening, read, delimiter in _FORMATS:
        if opening.match(content):
            expression = read(Grid(content, name, delimiter))
            break
    else:
        hints = set(map(str, sample_ids)), set(map(str, probe_ids))
        expression = read_plain_matrix(Grid(content, name), samples_in, *hints)
    if annotation is None:
        return expression
    symbols = _platform_symbols(annotation, expression.values.columns)
    return replace(expression, symbols=symbols.combine_first(expression.symbols))


def _platform_symbols(path: FilePath, probes: pd.Index) -> pd.Series:
    table = parse_table(Grid(read_content(path), name_of(path)), probes.tolist())
    column = 0 if table.shape[1] == 1 else symbol_column(table.columns.tolist())
    if column is None:
        raise FormatError(
            f"{name_of(path)} has no column of gene symbols. Name one 'symbol'; "
            f"it has {preview(table.columns, 20)}."
        )
    texts = table.iloc[table.index.isin(probes), column].fillna("")
    if texts.empty:
        raise FormatError(
            f"{name_of(path)} is for another platform: it has the probes {preview(table.index, 3)}"
            f", and the matrix has {preview(probes, 3)}."
        )
    return gene_symbols([("symbol", texts.tolist())], texts.index.tolist())
