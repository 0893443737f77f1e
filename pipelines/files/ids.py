"""The ids of records and samples: taken from headers, known by other names, and repeated."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

import numpy as np

_DATABASES = {"sp", "tr", "gi", "ref", "gb", "emb", "dbj", "pdb", "pir", "prf", "lcl", "gnl", "ena"}
_VERSIONED = re.compile(r"([A-Z][A-Z_\d]{4,}\d)\.\d+")
_LONGEST_RUN = 2**19  # of hashes that is still merged with others, which takes a copy


def ids_of(headers: Iterable[str]) -> list[str]:
    """Return the first word of each header."""
    return [header.split(None, 1)[0] if header else "" for header in headers]


def aliases(identifier: str) -> Iterator[str]:
    """Yield the accessions in an id such as sp|P00750|TPA_HUMAN, with and without a version."""
    first, *others = identifier.split("|")
    for part in others if first.lower() in _DATABASES else [first]:
        if len(part) > 1 and part not in _DATABASES:
            yield part
            if versioned := _VERSIONED.fullmatch(part):
                yield versioned[1]


def repeated(names: Collection[str]) -> list[str]:
    """Return the `names` that occur more than once."""
    if len(set(names)) == len(names):
        return []
    return [name for name, count in Counter(names).items() if count > 1]


class SeenIds:
    """Remembers ids in eight bytes each, as sorted runs of their hashes."""

    def __init__(self) -> None:
        self._runs: list[np.ndarray] = []

    def add(self, ids: list[str]) -> list[str]:
        """Return those of `ids` that came before, or that come twice."""
        hashes = np.fromiter(map(hash, ids), np.int64, len(ids))
        new = np.sort(hashes)
        known = (new[run.take(run.searchsorted(new), mode="clip") == new] for run in self._runs)
        again = np.concatenate([new[1:][new[1:] == new[:-1]], *known])
        while self._runs and len(self._runs[-1]) <= min(2 * len(new), _LONGEST_RUN):
            new = np.sort(np.concatenate([self._runs.pop(), new]))
        self._runs.append(new)
        return list(dict.fromkeys(ids[i] for i in np.flatnonzero(np.isin(hashes, again))))
