"""A model's state as JSON and arrays, and back.

JSON's own values stand for themselves. Anything else is an object with a "type": the name of a
class in `CLASSES`, or one of the lower-case names in `_BUILDERS`. Nothing else can be built.
"""

import inspect
import math
import os
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from seqsvm.core.errors import FormatError, SeqsvmError

# Files hold the public names, so a class may move to another module.
_CLASSES_BY_MODULE = {
    "kernels.alignment.edit_distance": ["EditDistance"],
    "kernels.alignment.local": ["LocalAlignment", "SmithWaterman"],
    "kernels.alignment.waterman_eggert": ["WatermanEggert"],
    "kernels.combination": ["Product", "Scaled", "Sum"],
    "kernels.features.composition": ["Composition"],
    "kernels.diffusion": ["Diffusion"],
    "kernels.features.embedding": ["Embedding"],
    "kernels.kmers.gapped": ["GappedKmer"],
    "kernels.kmers.mismatch": ["Mismatch"],
    "kernels.kmers.spectrum": ["Spectrum"],
    "kernels.repair": ["GramRepair", "Repaired"],
    "kernels.sequences": ["Sequences"],
    "kernels.subsequence": ["Subsequence"],
    "kernels.vectors.standard": ["Linear", "Polynomial", "RBF", "Sigmoid"],
    "kernels.weighted_degree": ["WeightedDegree"],
    "machines.classification": ["NuSVC", "SVC"],
    "machines.invariances": ["ImageShifts", "ReverseComplement"],
    "machines.least_squares": ["LSSVC", "LSSVR"],
    "machines.linear_programming": ["LPSVC", "LPSVR"],
    "machines.novelty": ["OneClassSVM"],
    "machines.regression": ["NuSVR", "SVR"],
    "machines.virtual": ["VirtualSVC"],
    "pipelines.microarray.classifier": ["ExpressionClassifier"],
    "pipelines.microarray.imputation": ["ProbeImputer"],
    "pipelines.microarray.preprocessing": [
        "LogTransformer",
        "MissingProbeFilter",
        "ProbeScaler",
        "QuantileNormalizer",
        "VariationFilter",
    ],
    "pipelines.sequences.estimators": ["SequenceClassifier", "SequenceRegressor"],
    "selection.elimination": ["RFE"],
    "selection.filters": ["SelectByScore"],
    "selection.search": ["KernelSearch"],
    "validation.calibration": ["Calibration"],
    "validation.splitters": ["BalancedLeaveOneOut"],
}
CLASSES = {
    name: f"seqsvm.{module}" for module, names in _CLASSES_BY_MODULE.items() for name in names
}

ARRAY_KINDS = "biufcmMSU"  # numbers, times and fixed-width text

_FITTED = re.compile(r"[A-Za-z]\w*_")
_PLAIN = {type(None), bool, int, str}


def is_saveable(model: object) -> bool:
    """Whether `model` is of one of the `CLASSES` itself, and not of a subclass."""
    return CLASSES.get(type(model).__name__) == type(model).__module__


def encode(value: Any, store: Callable[[np.ndarray], str], where: str) -> Any:
    """Return `value` as JSON. `store` takes an array and returns its name; `where` is a path."""
    if type(value) in _PLAIN or (type(value) is float and math.isfinite(value)):
        return value
    if type(value) is list:
        if set(map(type, value)) <= _PLAIN:
            return value
        return [encode(item, store, where) for item in value]
    if type(value) in (np.ndarray, np.memmap) and value.dtype.kind in ARRAY_KINDS:
        return {"type": "array", "file": store(value)}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if is_saveable(value):
        parameters = {
            name: encode(getattr(value, name), store, f"{where}.{name}")
            for name in inspect.signature(type(value)).parameters
        }
        fitted = {
            name: encode(getattr(value, name), store, f"{where}.{name}")
            for name in sorted(filter(_FITTED.fullmatch, vars(value)))
        }
        return {"type": type(value).__name__, "parameters": parameters, "fitted": fitted}
    kind, parts = _take_apart(value, where)
    return {"type": kind} | {name: encode(part, store, where) for name, part in parts.items()}


def decode(node: Any, fetch: Callable[[str], np.ndarray]) -> Any:
    """Undo `encode`. `fetch` returns the array of a given name."""
    if type(node) is list:
        return [decode(item, fetch) for item in node] if {list, dict} & {*map(type, node)} else node
    if type(node) is not dict:
        return node
    kind = node["type"]
    if kind == "array":
        return fetch(node["file"])
    if kind in _BUILDERS:
        return _BUILDERS[kind](**{k: decode(v, fetch) for k, v in node.items() if k != "type"})
    if kind not in CLASSES:
        raise FormatError(f"it holds an unknown class, {kind!r:.60}")
    if not all(map(_FITTED.fullmatch, node["fitted"])):
        raise FormatError(f"its {kind} has an attribute that no model has")
    parameters, fitted = (
        {name: decode(part, fetch) for name, part in node[group].items()}
        for group in ("parameters", "fitted")
    )
    model = getattr(import_module(CLASSES[kind]), kind)(**parameters)
    vars(model).update(fitted)
    return model


def _take_apart(value: Any, where: str) -> tuple[str, dict[str, Any]]:
    """Return the name of the builder for `value`, and its arguments."""
    from Bio.Align.substitution_matrices import Array

    match value:
        case np.generic():
            return "scalar", {"array": np.asarray(value)}
        case float():
            return "float", {"text": repr(value)}
        case bytes():
            return "bytes", {"digits": value.hex()}
        case tuple() | range():
            return "tuple", {"items": list(value)}
        case dict():
            return "dict", {"keys": list(value), "values": list(value.values())}
        case Array():
            return "substitution_matrix", {"alphabet": value.alphabet, "scores": np.array(value)}
        case np.ndarray() if value.dtype.kind in "OT":
            return "object_array", {"shape": list(value.shape), "items": value.ravel().tolist()}
        case sparse.sparray() | sparse.spmatrix():
            rows = sparse.csr_array(value)
            parts = {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr}
            return "sparse", parts | {"shape": list(map(int, rows.shape))}
        case pd.Index():
            return "index", {"values": value.to_numpy(), "names": list(value.names)}
        case pd.Series():
            return "series", {"values": value.to_numpy(), "index": value.index, "name": value.name}
        case pd.DataFrame():
            columns = [column.to_numpy() for _, column in value.items()]
            return "frame", {"values": columns, "index": value.index, "columns": value.columns}
    name = getattr(value, "__qualname__", type(value).__qualname__)
    raise SeqsvmError(
        f"{where} is {name}, which a model file cannot hold: it takes only data and seqsvm's own "
        "estimators and kernels. Use one of those, or pickle the model."
    )


def _substitution_matrix(alphabet: Any, scores: np.ndarray) -> Any:
    from Bio.Align.substitution_matrices import Array

    return Array(alphabet, data=scores)


def _sparse(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: list[int]) -> Any:
    rows = sparse.csr_array((data, indices, indptr), shape=tuple(shape))
    rows.check_format(full_check=True)
    return rows


def _index(values: np.ndarray, names: list[Any]) -> pd.Index:
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(values, names=names)
    return pd.Index(values, name=names[0], tupleize_cols=False)


def _frame(values: list[np.ndarray], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(values)), index).set_axis(columns, axis=1)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "scalar": lambda array: array[()],
    "float": lambda text: float(text),
    "bytes": lambda digits: bytes.fromhex(digits),
    "tuple": lambda items: tuple(items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "object_array": lambda shape, items: np.fromiter(items, object, len(items)).reshape(shape),
    "substitution_matrix": _substitution_matrix,
    "sparse": _sparse,
    "index": _index,
    "series": lambda values, index, name: pd.Series(values, index, name=name),
    "frame": _frame,
}
