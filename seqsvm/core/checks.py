"""Checks of numeric parameters, each with a message that names the parameter."""

import math
from numbers import Integral, Real

from seqsvm.core.errors import SeqsvmError


def check_integer(name: str, value: object, low: int = 1, high: float = math.inf) -> None:
    """Refuse a `value` that is not a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise SeqsvmError(f"{name} must be a whole number {span}, not {value!r}.")


def check_number(name: str, value: object, interval: str = "(0, inf)") -> None:
    """Refuse a `value` outside `interval`, which is written as in "(0, 1]"."""
    low, high = map(float, interval[1:-1].split(","))
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    at_closed_end = (interval[0], number) == ("[", low) or (interval[-1], number) == ("]", high)
    if not (low < number < high or at_closed_end):
        raise SeqsvmError(f"{name} must be a number in {interval}, not {value!r}.")
