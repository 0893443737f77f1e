"""Streams of sequences, explained or annotated a batch at a time."""

from collections.abc import Iterator
from copy import copy
from itertools import islice
from typing import TYPE_CHECKING, Any

import pandas as pd
from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord

from seqsvm.core.checks import check_integer
from seqsvm.kernels.alphabets import BIOLOGICAL
from seqsvm.kernels.sequences import Sequences, keyed_items
from seqsvm.pipelines.sequences.explainer import Explainer
from seqsvm.pipelines.sequences.explanation import Explanation, Region

if TYPE_CHECKING:
    from seqsvm.pipelines.sequences.model import SequenceModel

_LARGEST_BATCH = 512
_MOLECULES = {"protein": "protein", "dna": "DNA"}


def explain_lazily(
    model: "SequenceModel", explainer: Explainer, X: Any, count: int
) -> Iterator[Explanation]:
    """Yield the explanation of each sequence."""
    check_integer("count", count)
    for _, batch in _batches(X):
        yield from explainer.explain(batch, model.predict_table(batch), count)


def annotate_lazily(
    model: "SequenceModel", explainer: Explainer, records: Any, count: int
) -> Iterator[SeqRecord]:
    """Yield a copy of each record with its prediction, and up to `count` regions."""
    check_integer("count", count, low=0)
    for items, batch in _batches(records):
        table = model.predict_table(batch)
        explained = explainer.explain(batch, table, count, supports=False) if count else None
        rows = table.drop(columns="id").to_dict("records")
        for item, name, text, findings in zip(items, batch.ids, batch, rows, strict=True):
            record = copy(item) if isinstance(item, SeqRecord) else _new_record(text, name)
            regions = next(explained).regions if explained else []
            record.annotations = _annotations(record.annotations, findings, model.alphabet_)
            features = _features(regions, text, model.alphabet_, findings["prediction"])
            record.features = [*record.features, *features]
            yield record


def _batches(X: Any) -> Iterator[tuple[list[Any], Sequences]]:
    """Yield items with their sequences. Batches double, so that the first result comes at once."""
    pairs: Iterator[tuple[Any, Any]]
    if isinstance(X, Sequences):
        pairs = iter(zip(X.ids, X.texts, strict=True))
    else:
        named = isinstance(X, pd.Series) and not isinstance(X.index, pd.RangeIndex)
        pairs = iter(X.items() if named else keyed_items(X))
    size, done = 1, 0
    while batch := list(islice(pairs, size)):
        items = [item for _, item in batch]
        names = [
            getattr(item, "id", f"sequence_{number}") if key is None else str(key)
            for number, (key, item) in enumerate(batch, done + 1)
        ]
        yield items, Sequences(Sequences.of(items).texts, names)
        size, done = min(2 * size, _LARGEST_BATCH), done + len(batch)


def _new_record(text: str, name: str | None) -> SeqRecord:
    return SeqRecord(Seq(text), id=name, description="")


def _annotations(old: dict[str, Any], findings: dict[str, Any], alphabet: str) -> dict[str, Any]:
    """Add the findings, and again as a structured comment, which is what GenBank files keep."""
    texts = {name: f"{x:.4g}" if isinstance(x, float) else str(x) for name, x in findings.items()}
    comments = {**old.get("structured_comment", {}), "seqsvm": texts}
    molecule = {"molecule_type": _MOLECULES[alphabet]} if alphabet in _MOLECULES else {}
    return {**molecule, **old, **findings, "structured_comment": comments}


def _features(regions: list[Region], text: str, alphabet: str, label: Any) -> list[SeqFeature]:
    """Place the regions on the record's own `text`, which may have gaps."""
    whole = alphabet not in BIOLOGICAL or text.isalpha()
    places = range(len(text)) if whole else [i for i, letter in enumerate(text) if letter.isalpha()]
    return [
        SeqFeature(
            SimpleLocation(places[start], places[end - 1] + 1),
            "Region" if alphabet == "protein" else "misc_feature",
            qualifiers={"note": [note], "prediction": [str(label)], "score": [f"{score:.3g}"]},
        )
        for start, end, score, note in regions
    ]
