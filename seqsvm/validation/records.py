"""What a result records of its run, and its values as JSON can hold them."""

import platform
import reprlib
from functools import cache
from importlib.metadata import distributions
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

_LIBRARIES = ("seqsvm", "numpy", "scipy", "numba", "scikit-learn", "pandas", "biopython")


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python and of those libraries that are installed as packages."""
    found = {name: one.version for name in _LIBRARIES for one in [*distributions(name=name)][:1]}
    return found | {"python": platform.python_version()}


def parameters_of(model: Any) -> dict[str, Any]:
    """Return every parameter of `model`, with anything but a number or a word as short text."""
    short = reprlib.Repr()
    short.maxother, short.maxlist, short.maxdict = 200, 20, 10
    shown = {}
    for name, value in model.get_params(deep=False).items():
        if value is None or isinstance(value, str) or (isinstance(value, Real) and value < np.inf):
            shown[name] = plain(value)
        else:
            shown[name] = one_line(short.repr(value))
    return shown


def one_line(text: str) -> str:
    """Undo the wrapping of a `repr`."""
    return " ".join(text.split())


def plain(value: Any) -> Any:
    """Return `value` in JSON's types, with a table as a list of rows and `None` for NaN."""
    if isinstance(value, pd.DataFrame):
        named = [name for name in value.index.names if name and name not in value.columns]
        value = (value.reset_index(named) if named else value).to_dict("records")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    if isinstance(value, int | str):
        return value
    return None if pd.isna(value) is True else str(value)
