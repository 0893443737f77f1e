"""What every expression format is read into, and the checks that they all share."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from seqsvm.core.errors import FormatError, preview
from seqsvm.pipelines.files.cells import MISSING_NUMBER
from seqsvm.pipelines.files.ids import repeated
from seqsvm.pipelines.files.layout import plain_name
from seqsvm.pipelines.files.tables import text_frame

Annotations = Sequence[tuple[str, list[str]]]  # each a name, and a text per sample or probe

# The columns that may hold gene symbols, best first.
_SYMBOL_COLUMNS = ["genesymbol", "symbol", "hgncsymbol", "hugosymbol", "prgenesymbol"]
_SYMBOL_COLUMNS += ["geneassignment", "genename", "gene", "identifier", "name", "description"]

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mrz|okt|dez)"
_DATE = re.compile(
    rf"\n(?=\w{{1,4}}+[-./ ])(\d\d?[-./ ]+{_MONTH}(?:[-./ ]\d+)?|{_MONTH}[- ]\d\d"
    r"|\d{4}-\d\d-\d\d(?:[ t][\d:]+)?|\d\d?[/.]\d\d?[/.](?:19|20)\d\d|\d\d?/\d\d?/\d\d)$",
    re.IGNORECASE | re.MULTILINE,
)
_SERIAL_DATE = re.compile(r"\n(3[6-9]\d{3}|4\d{4})$", re.MULTILINE)  # days since 1900
_OTHER_NUMBER = re.compile(r"\n(?!(?:3[6-9]\d{3}|4\d{4})$)\d+$", re.MULTILINE)

logger = logging.getLogger("seqsvm")


@dataclass(frozen=True, eq=False)
class Expression:
    """An expression matrix with its annotations.

    Attributes
    ----------
    values : DataFrame
        Samples x probes, as float64, with NaN where a value is missing. Ids are unique strings.
    samples : DataFrame
        The samples' annotations, as text, in the same order.
    symbols : Series
        The gene symbol of each probe that has one.
    """

    values: pd.DataFrame
    samples: pd.DataFrame
    symbols: pd.Series

    def __repr__(self) -> str:
        return "<Expression: {:,} samples x {:,} probes>".format(*self.values.shape)


def assemble(
    name: str,
    values: np.ndarray,
    sample_ids: list[str],
    probe_ids: list[str],
    about_samples: Annotations = (),
    about_probes: Annotations = (),
) -> Expression:
    """Check the ids of a samples x probes array from the file `name`, and label it."""
    if not values.size or np.isnan(np.fmax.reduce(values, axis=None)):
        raise FormatError(f"{name} holds no expression values: its table is empty, or all text.")
    for what, ids in (("sample", sample_ids), ("probe", probe_ids)):
        if not all(ids):
            raise FormatError(f"{name}: {what} number {ids.index('') + 1} has values but no id.")
    if repeats := repeated(sample_ids):
        raise FormatError(f"{name} has duplicate sample ids: {preview(repeats)}. Rename them.")
    frame = pd.DataFrame(values, sample_ids, pd.Index(probe_ids, dtype=str), copy=False)
    symbols = gene_symbols(about_probes, probe_ids)
    _name_dates(name, probe_ids, symbols.tolist())
    if not frame.columns.is_unique:
        logger.info(f"{name}: averaged the repeated probes {preview(repeated(probe_ids))}.")
        frame = frame.T.groupby(level=0, sort=False).mean().T
    samples = text_frame(about_samples, sample_ids)
    return Expression(frame, samples, symbols)


def symbol_column(names: Sequence[str]) -> int | None:
    """Return the place among `names` of the column most likely to hold gene symbols."""
    plain = [plain_name(name) for name in names]
    return next((plain.index(name) for name in _SYMBOL_COLUMNS if name in plain), None)


def gene_symbols(about_probes: Annotations, probe_ids: list[str]) -> pd.Series:
    """Return the symbols that `about_probes` holds, by probe."""
    column = symbol_column([name for name, _ in about_probes])
    if column is None:
        return pd.Series(dtype=object, name="symbol")
    # Affymetrix writes "accession // symbol // ...", and PCL "symbol || process".
    texts = [
        text.split(" // ")[1] if " // " in text else text.partition("||")[0].strip()
        for text in about_probes[column][1]
    ]
    symbols = {
        probe: text
        for probe, text in zip(probe_ids, texts, strict=True)
        if text != probe and text.lower() not in MISSING_NUMBER
    }
    return pd.Series(list(symbols.values()), list(symbols), object, "symbol")


def _name_dates(name: str, probe_ids: list[str], symbols: list[str]) -> None:
    among_ids = _dates(probe_ids)
    if dates := dict.fromkeys(among_ids + _dates(symbols)):
        message = (
            f"{name}: {preview(dates, 30)} look like gene names that a spreadsheet turned into "
            "dates, as it does with SEPT2 and MARCH1. Restore the names."
        )
        if repeated(among_ids):  # MARC1 and MARCH1 become one date, and must not be averaged
            raise FormatError(message)
        logger.warning(message)


def _dates(genes: list[str]) -> list[str]:
    lines = "\n".join(["", *genes])
    serials = [] if _OTHER_NUMBER.search(lines) else _SERIAL_DATE.findall(lines)
    written = _DATE.findall(lines) if any(mark in lines for mark in "-./ ") else []
    return written + (serials if 2 * len(serials) < len(genes) else [])
