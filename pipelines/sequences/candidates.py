"""The kernels that `kernel="auto"` compares, and what each would cost."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.kernels.base import Kernel
from seqsvm.kernels.combination import Combination
from seqsvm.kernels.sequence_kernel import ALPHABETS
from seqsvm.kernels.spec import describe_kernel, parse_kernel

# Of equals the first is chosen, and the last stays however large the training set is.
_SHORT_LISTS = {
    "protein": (
        "local-alignment",
        "local-alignment+0.3*composition:ends=25",
        "mismatch+0.2*(composition+composition:ends=25+composition:ends=60)",
        "spectrum+composition:ends=25",
        "spectrum",
    ),
    "dna": (
        "gapped-kmer:reverse_complement=true",
        "gapped-kmer",
        "spectrum:k=3",
        "spectrum:k=6,reverse_complement=true",
        "spectrum:k=6",
    ),
    "text": ("spectrum:k=5", "spectrum:k=2", "spectrum"),
}
POSITIONAL = "weighted-degree"  # for windows of one length

# Pairs of residues per second on one core. They are fixed, so that every machine chooses alike.
_SPEEDS = {
    "LocalAlignment": 6e9,
    "SmithWaterman": 2.4e10,
    "GappedKmer": 2e10,
    "Mismatch": 7e11,
    "Spectrum": 5e12,
}
_SECONDS_PER_PAIR = 1e-8
_MOST_HELD = 40_000  # samples whose matrix a usual machine holds
_RECOMPUTED = 10  # how often the pairs of a larger one are computed


class Candidate(NamedTuple):
    """A kernel, its text, and the estimated seconds of its matrix if "auto" proposed it."""

    name: str
    kernel: Kernel
    seconds: float = np.nan
    affordable: bool = True


def given_kernel(kernel: Any) -> Kernel | None:
    """Return the kernel that a model's parameter names, or `None` for "auto"."""
    if isinstance(kernel, str):
        return None if kernel == "auto" else parse_kernel(kernel)
    if isinstance(kernel, Kernel) and all(hasattr(one, "alphabet") for one in _innermost(kernel)):
        return clone(kernel)
    raise SeqsvmError(
        f"kernel must be 'auto', a kernel on sequences, or its text such as 'spectrum:k=3', not "
        f"{kernel!r:.60}. For any other kernel, use SVC or SVR."
    )


def named_alphabet(alphabet: str, kernel: Kernel | None) -> str | None:
    """Return the alphabet that the model or its kernel names, if any."""
    parts = [] if kernel is None else _innermost(kernel)
    named = {alphabet, *(part.get_params()["alphabet"] for part in parts)} - {"auto"}
    for name in named - set(ALPHABETS):
        raise unknown_name("alphabet", name, ALPHABETS)
    if len(named) > 1:
        raise SeqsvmError(
            f"The model and its kernel name two alphabets, {sorted(named)}. Give one."
        )
    return named.pop() if named else None


def candidates(
    kernel: Kernel | None,
    alphabet: str,
    lengths: np.ndarray,
    max_seconds: float,
    one_length: bool = False,
) -> list[Candidate]:
    """Return the `kernel` that was given, or the short list for sequences of these `lengths`."""
    if kernel is not None:
        return [Candidate(describe_kernel(kernel), _in_alphabet(kernel, alphabet))]

    def proposed(name: str, limit: float = max_seconds) -> Candidate:
        kernel = _in_alphabet(_parsed(name), alphabet)
        seconds = sum(_seconds(part, lengths) for part in _innermost(kernel))
        return Candidate(name, kernel, seconds, seconds <= limit)

    *names, last = _SHORT_LISTS[alphabet]
    found = [*map(proposed, names), proposed(last, np.inf)]
    dear = [one.name for one in found if not one.affordable and "local-alignment" in one.name]
    quicker = [proposed(name.replace("local-alignment", "smith-waterman")) for name in dear]
    positional = [proposed(POSITIONAL)] if one_length else []
    return [one for one in quicker if one.affordable] + found + positional


def parts_of(kernel: Kernel) -> list[Kernel]:
    """Return the kernels that are not themselves sums, products or multiples."""
    if isinstance(kernel, Combination):
        return [leaf for part in kernel.parts for leaf in parts_of(part)]
    return [kernel]


def _innermost(kernel: Kernel) -> list[Kernel]:
    """Return the kernels that see the sequences, looking through repairs too."""
    inner = [value for value in kernel.get_params(deep=False).values() if isinstance(value, Kernel)]
    return [leaf for part in inner for leaf in _innermost(part)] or [kernel]


_parsed = cache(parse_kernel)


def _in_alphabet(kernel: Kernel, alphabet: str) -> Kernel:
    kernel = clone(kernel)
    for part in _innermost(kernel):
        part.set_params(alphabet=alphabet)
    return kernel


def _seconds(part: Kernel, lengths: np.ndarray) -> float:
    strands = 2 if getattr(part, "reverse_complement", False) else 1
    residues = strands * float(lengths.sum()) ** 2 / _SPEEDS.get(type(part).__name__, np.inf)
    passes = _RECOMPUTED if len(lengths) > _MOST_HELD and not getattr(part, "explicit", 0) else 1
    return passes * (residues + len(lengths) ** 2 * _SECONDS_PER_PAIR) / 2
