"""Why one sequence got its score."""

from dataclasses import dataclass
from textwrap import indent
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_STANDING_OUT = 0.5  # standard deviations above a sequence's mean contribution
_WEAKEST_REGION = 0.25  # of the strongest


class Region(NamedTuple):
    """The residues `start:end`, which add `score` in favour of the prediction."""

    start: int
    end: int
    score: float
    note: str


@dataclass(frozen=True, eq=False)
class Explanation:
    """A decision value, taken apart: `score` = `intercept` + `contributions.sum()` + `rest`.

    Attributes
    ----------
    id : str or None
    sequence : str
        As the kernel sees it, in one case and without gaps. All positions refer to this.
    prediction
    target
        The class that a positive score favours: the second of two, or else the predicted one.
        `None` in regression, where the score is the prediction.
    score, intercept : float
    contributions : ndarray or None
        What each residue adds through k-mer kernels, if there are any.
    rest : float
        What all other kernels add.
    supports : DataFrame
        The most influential training sequences: `id`, `class`, the kernel's `similarity`, and the
        `contribution` to the score beyond that of a median similarity. `alignment`, from
        Biopython, has `sequence[start:end]` as its query. A k-mer model has none.
    regions : list of Region
        The stretches that speak most for the prediction, strongest first.
    """

    id: str | None
    sequence: str
    prediction: Any
    target: Any
    score: float
    intercept: float
    contributions: np.ndarray | None
    rest: float
    supports: pd.DataFrame
    regions: list[Region]

    def __str__(self) -> str:
        name = self.id or "The sequence"
        if self.target is None:
            lines = [f"{name}: {self.prediction:.4g}"]
        else:
            lines = [f"{name}: {self.prediction} (score {self.score:+.3f} for {self.target})"]
        if self.contributions is not None:
            lines += [
                f"  residues {start + 1}-{end} {self.sequence[start:end]:.60}: {score:+.3f}"
                for start, end, score, _ in self.regions
            ]
        for row in self.supports.to_dict("records"):
            label = "" if row["class"] is None else f" ({row['class']})"
            figures = f"{row['contribution']:+.3f}, similarity {row['similarity']:.3g}"
            lines.append(f"  {row['id']}{label}: {figures}")
            if row["alignment"] is not None:
                lines.append(indent(str(row["alignment"]).rstrip(), "    "))
        return "\n".join(lines)


def strong_regions(contributions: np.ndarray, count: int) -> list[Region]:
    """Return up to `count` separate stretches whose residues add clearly more than the others."""
    if not len(contributions):
        return []
    gains = contributions - max(contributions.mean() + _STANDING_OUT * contributions.std(), 0)
    barrier, regions = -np.abs(gains).sum(), list[Region]()
    while len(regions) < count:
        totals = np.append(0, gains.cumsum())
        end = int((totals - np.minimum.accumulate(totals)).argmax())
        start = end - int(totals[end::-1].argmin())
        score = float(contributions[start:end].sum())
        if score <= _WEAKEST_REGION * max((region.score for region in regions), default=0):
            break
        regions.append(Region(start, end, score, "k-mers that favour the prediction"))
        gains[start:end] = barrier
    return sorted(regions, key=lambda region: -region.score)
