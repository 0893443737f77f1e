"""`SequenceClassifier` with default settings on public data, and on sets that strain memory."""

import multiprocessing
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import Row, duration, main, read_sequences
from seqsvm import SequenceClassifier, config
from seqsvm.kernels import SmithWaterman
from seqsvm.validation.metrics import auc


class Split(NamedTuple):
    """Sequences, their labels, and which are held out."""

    X: pd.Series
    y: np.ndarray
    held: np.ndarray


class Run(NamedTuple):
    """The held-out figures of one training, and what it chose and cost."""

    accuracy: float
    auc: float
    choice: str
    cost: str


def superfamilies(data: Path) -> Iterator[Row]:
    """The 55 SCOPe superfamilies with 50 or more members; every fifth domain is held out."""
    X, table = _scope(data)
    large = table.groupby("superfamily")["superfamily"].transform("size") >= 50
    yield from _against_best_hit(
        "SCOPe superfamilies", _every_fifth(X[large], table["superfamily"][large])
    )


def peptides(data: Path) -> Iterator[Row]:
    """The authors' split of AMP Scanner's peptides, training on their train and valid parts."""
    run = _train(
        _official(data / "sequences/amp-scanner-peptides", "sequences.fasta", "labels.tsv")
    )
    yield (
        f"antimicrobial peptides, accuracy ({run.choice})",
        f"{run.accuracy:.3f}",
        "the authors' neural network 0.910",
    )
    yield "antimicrobial peptides, training", run.cost


def binding_sites(data: Path) -> Iterator[Row]:
    """Three transcription factors, against FastSK's figures after its search of parameters."""
    folder = data / "sequences/fastsk-tf-binding"
    published = pd.read_table(folder / "published.tsv", index_col="set")["fastsk_exact_auc"]
    for name, theirs in published.items():
        run = _train(_official(folder, f"{name}.fasta.gz", f"{name}.labels.tsv"))
        yield f"{name}, AUC ({run.choice})", f"{run.auc:.4f}", f"FastSK, tuned {theirs:.4f}"
        yield f"{name}, training", run.cost


def localisation(data: Path) -> Iterator[Row]:
    """The authors' split of SCL2205, training on their train and valid parts."""
    yield from _against_best_hit("SCL2205 localisation", _localisation(data))


def many_proteins(data: Path) -> Iterator[Row]:
    """Nuclear or not: 100,000 copies of SCL2205's proteins, with 15% of their residues redrawn."""
    X, y, held = _localisation(data)
    rng = np.random.default_rng(0)
    drawn = np.resize(np.flatnonzero(~held), 100_000)
    copies = pd.Series([_mutated(text, rng) for text in X.iloc[drawn]])
    labels = np.append(y[drawn], y[held]) == "Nucleus"
    split = Split(pd.concat([copies, X[held]]), labels, np.arange(len(labels)) >= len(drawn))
    run = _train(split, kernel="spectrum")
    yield f"100,000 proteins, AUC ({run.choice})", f"{run.auc:.3f}"
    yield "100,000 proteins, training", run.cost


def small_budget(data: Path) -> Iterator[Row]:
    """Local alignment on all of SCOPe 40% by structural class, whose matrix is over 500 MB."""
    X, table = _scope(data)
    split = _every_fifth(X, table["class"])
    small, free = (_train(split, memory, kernel="local-alignment") for memory in ("500MB", None))
    work = "SCOPe classes within 500 MB"
    yield (
        f"{work}, accuracy ({small.choice})",
        f"{small.accuracy:.4f}",
        f"no budget {free.accuracy:.4f}",
    )
    yield f"{work}, training", small.cost, f"no budget {free.cost}"


def _against_best_hit(work: str, split: Split) -> Iterator[Row]:
    (X, y, held), run = split, _train(split)
    hits = SmithWaterman(normalize=False)(X[held], X[~held]).argmax(axis=1)
    baseline = f"best hit {np.mean(y[~held][hits] == y[held]):.3f}"
    yield f"{work}, accuracy ({run.choice})", f"{run.accuracy:.3f}", baseline
    yield f"{work}, training", run.cost


def _train(split: Split, memory: str | None = None, **settings: Any) -> Run:
    """Train in a fresh process, whose peak memory is then this training's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_train_here, split, memory, settings).result()


def _train_here(split: Split, memory: str | None, settings: dict[str, Any]) -> Run:
    X, y, held = split
    with config(memory=memory):
        wall, cpu = time.perf_counter(), time.process_time()
        model = SequenceClassifier(**settings).fit(X[~held], y[~held])
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        table = model.predict_table(X[held])
    return Run(
        accuracy=float(np.mean(table["prediction"] == y[held])),
        auc=auc(y[held] == model.classes_[1], table["score"]),
        choice=f"`{model.describe()['kernel']}`, C={model.C_:g}",
        cost=f"{duration(wall)}, {duration(cpu)} of CPU, {peak / 1e9:.2f} GB",
    )


def _read(folder: Path, sequences: str, labels: str) -> tuple[pd.Series, pd.DataFrame]:
    table = pd.read_table(folder / labels, index_col=0, dtype=str, keep_default_na=False)
    return read_sequences(folder / sequences)[table.index], table


def _scope(data: Path) -> tuple[pd.Series, pd.DataFrame]:
    return _read(data / "sequences/scope208-astral40", "astral40.fasta.gz", "labels.tsv.gz")


def _localisation(data: Path) -> Split:
    return _official(data / "sequences/scl2205-localisation", "sequences.fasta.gz", "labels.tsv.gz")


def _official(folder: Path, sequences: str, labels: str) -> Split:
    X, table = _read(folder, sequences, labels)
    return Split(X, table["label"].to_numpy(str), (table["split"] == "test").to_numpy())


def _every_fifth(X: pd.Series, labels: pd.Series) -> Split:
    return Split(X, labels.to_numpy(str), np.arange(len(X)) % 5 == 0)


def _mutated(text: str, rng: np.random.Generator) -> str:
    residues = np.frombuffer(text.encode(), np.uint8)
    redrawn = np.where(rng.random(len(text)) < 0.15, rng.choice(residues, len(text)), residues)
    return redrawn.tobytes().decode()


if __name__ == "__main__":
    main(superfamilies, peptides, binding_sites, localisation, many_proteins, small_budget)
