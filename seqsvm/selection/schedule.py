"""How many features remain after each round of elimination."""

from collections.abc import Iterable
from numbers import Integral

from seqsvm.core.checks import check_integer, check_number


def elimination_counts(n_features: int, stops: Iterable[int], step: float) -> list[int]:
    """Return the counts from `n_features` down to the least of `stops`, passing through them all.

    A round drops max(1, floor(`step` x remaining)) features, or `step` if that is an integer.
    """
    whole = isinstance(step, Integral)
    if whole:
        check_integer("step", step, low=0)
    else:
        check_number("step", step, "[0, 1]")
    counts = [n_features]
    for stop in sorted(stops, reverse=True):
        while counts[-1] > stop:
            dropped = max(1, int(step if whole else step * counts[-1]))
            counts.append(max(stop, counts[-1] - dropped))
    return counts
