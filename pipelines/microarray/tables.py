"""What a model and its folds found, as DataFrames."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from seqsvm.pipelines.microarray.linear import LinearModel

TOP = 20  # the heaviest probes of a fold, which count towards `top_frequency`


def gene_symbols(genes: Mapping[str, str] | pd.Series | None, probes: pd.Index) -> pd.Series:
    """Return the symbol of each of `probes`, or an empty string if none is known."""
    symbols = pd.Series(genes, dtype=object).dropna()
    symbols.index = symbols.index.astype(str)
    known = symbols[~symbols.index.duplicated()].reindex(probes.rename("probe"), fill_value="")
    return known.astype(str).rename("gene")


def weight_table(
    terms: pd.Index, genes: pd.Series, weights: np.ndarray, classes: np.ndarray
) -> pd.DataFrame:
    """List the `terms` with their genes and each machine's `weights`, heaviest first."""
    names = ["weight"] if len(weights) == 1 else [f"weight_{label}" for label in classes]
    labels = {"probe": terms, "gene": genes.reindex(terms, fill_value="").to_numpy()}
    table = pd.DataFrame(labels | dict(zip(names, weights, strict=True)))
    order = np.argsort(-np.linalg.norm(weights, axis=0), kind="stable")
    return table.take(order).reset_index(drop=True)


def selection_table(models: Sequence[LinearModel], genes: pd.Series) -> pd.DataFrame:
    """Say how often the folds' `models` selected each probe, most stable first."""
    selected, top, importance = np.zeros((3, len(genes)))
    for model in models:
        sizes = np.linalg.norm(model.probe_weights, axis=0)
        selected[model.probes] += 1
        top[model.probes[np.argsort(-sizes)[:TOP]]] += 1
        importance[model.probes] += sizes
    totals = {"frequency": selected, "top_frequency": top, "importance": importance}
    table = genes.reset_index().assign(**{k: total / len(models) for k, total in totals.items()})
    order = ["top_frequency", "frequency", "importance"]
    return table[selected > 0].sort_values(order, ascending=False, ignore_index=True)
