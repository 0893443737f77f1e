"""A table of text about samples, and its columns as classes, numbers, events and conditions."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd

from seqsvm.core.errors import FormatError, SeqsvmError, preview, unknown_name
from seqsvm.pipelines.files.numbers import parse_number

_EVENT = {"1", "1.0", "true", "t", "yes", "y", "event", "dead", "died", "deceased", "death"}
_EVENT |= {"relapse", "relapsed", "recurrence", "recurred", "progression", "metastasis"}
_NO_EVENT = {"0", "0.0", "false", "f", "no", "n", "none", "censored", "alive", "living"}

logger = logging.getLogger("seqsvm")


@dataclass(frozen=True, eq=False)
class SampleTable:
    """Text about samples, with NaN where it is missing, and the name of its `source`."""

    frame: pd.DataFrame
    source: str

    def text(self, column: str) -> pd.Series:
        """Return a column. Its name may be typed in another case, if that leaves no doubt."""
        names = self.frame.columns.tolist()
        found = [i for i, name in enumerate(names) if name == column]
        found = found or [i for i, name in enumerate(names) if name.lower() == column.lower()]
        if len(found) > 1:
            raise FormatError(f"{self.source} has {len(found)} columns named {column!r}.")
        if not found:
            raise SeqsvmError(f"{self.source}: {unknown_name('column', column, names)}")
        return self.frame.iloc[:, found[0]].astype(object)

    def classes(self, column: str) -> pd.Series:
        """Return a column in which labels that differ only in form take their usual spelling."""
        labels = self.text(column)
        if all(re.fullmatch(r"-?\d+\.0", label) for label in labels.dropna()):  # as pandas saves 1
            labels = labels.map(lambda label: label[:-2], na_action="ignore").astype(object)
        counts, spellings = Counter(labels.dropna()), defaultdict(list)
        for label in sorted(counts, key=lambda t: (counts[t], t.isascii(), -len(t), t))[::-1]:
            word = "".join(normalize("NFKC", label).lower().split())
            spellings[re.sub(r"\.0*$", "", word)].append(label)
        for word, (usual, *others) in spellings.items():
            if others:
                problem = f"{self.source}: the labels {preview([usual, *others])} differ only in "
                if len(word) <= 2 and word.isalpha() and word != "no":  # genotypes: AA and Aa
                    raise FormatError(problem + "case or spaces. Make them alike, or more unlike.")
                logger.warning(problem + f"case, spaces or form, and are all read as {usual!r}.")
                labels = labels.mask(labels.isin(others), usual)
        return labels

    def numbers(self, column: str) -> pd.Series:
        """Return a column as floats, refusing text."""
        texts = self.text(column)
        numbers, wrong = _as_numbers(texts)
        if wrong.any():
            raise FormatError(
                f"{self.source}: {texts.index[wrong][0]!r} has {texts[wrong].iloc[0]!r} in the "
                f"column {column!r}, where a plain number is expected."
            )
        return numbers

    def covariate(self, column: str) -> pd.Series:
        """Return a column as numbers if it holds mostly those, and else as classes."""
        texts = self.text(column).dropna()
        numeric = 2 * texts.str.fullmatch(r"[-+\d.,eE]*\d").sum() > len(texts)
        return self.numbers(column) if numeric else self.classes(column)

    def events(self, event: str) -> pd.Series:
        """Return 1 for an event and 0 for none. `event` is a column, or COLUMN=VALUE."""
        if "=" in event and event not in self.frame:
            column, _, value = event.partition("=")
            known = self.text(column.strip()).notna()
            return self._matches(column.strip(), value).astype(float).where(known)
        texts = self.text(event)
        codes = texts.map(_event_code, na_action="ignore").astype(float)
        if (codes.isna() & texts.notna()).any():
            raise SeqsvmError(
                f"{self.source}: the column {event!r} holds {preview(texts.dropna().unique())}. "
                f"Say which of them is the event, as in '{event}=VALUE'."
            )
        return codes

    def satisfying(self, conditions: Iterable[str]) -> np.ndarray:
        """Say which samples meet all of COLUMN=VALUE and COLUMN!=VALUE.

        Several values for one column are alternatives.
        """
        tests: dict[tuple[str, str], np.ndarray] = {}
        for condition in conditions:
            parts = re.fullmatch(r"\s*(.+?)\s*(!?)==?(.*)", condition)
            if not parts:
                raise SeqsvmError(f"The condition {condition!r} is not of the form COLUMN=VALUE.")
            column, negated, value = parts.groups()
            matches = self._matches(column, value).to_numpy()
            tests[column, negated] = tests.get((column, negated), False) | matches
        chosen = np.ones(len(self.frame), bool)
        for (_, negated), matches in tests.items():
            chosen &= ~matches if negated else matches
        return chosen

    def _matches(self, column: str, value: str) -> pd.Series:
        texts = self.classes(column)
        levels = {text.lower(): text for text in texts.dropna().unique()}
        value = value.strip()
        wanted = [value] if value.lower() in levels else [v.strip() for v in value.split(",")]
        for level in wanted:
            if level.lower() not in levels:
                what = f"{column!r} of"
                raise SeqsvmError(f"{self.source}: {unknown_name(what, level, levels.values())}")
        return texts.isin([levels[level.lower()] for level in wanted])


def _event_code(text: str) -> float:
    word = text.lower()
    if word in _NO_EVENT or re.sub(r"^(no|non|not)[\W_]*", "", word) in _EVENT - {word}:
        return 0.0
    return 1.0 if word in _EVENT else np.nan


def _as_numbers(texts: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """Return the numbers, and where the text is none. Commas are decimal if one must be."""
    decimal_comma = any(re.fullmatch(r"-?(0,\d+|\d+,(?!\d{3}$)\d+)", t) for t in texts.dropna())
    numbers, wrong = np.full(len(texts), np.nan), np.zeros(len(texts), bool)
    for row, text in enumerate(texts.fillna("")):
        try:
            numbers[row] = parse_number(text.replace(",", ".") if decimal_comma else text)
        except ValueError:
            wrong[row] = True
    return pd.Series(numbers, texts.index, name=texts.name), wrong
