"""Reading sequences, matrices and models, and writing Gram matrices, beside the usual ways."""

import gzip
import pickle
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from Bio import SeqIO
from Bio.SeqIO.FastaIO import SimpleFastaParser
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import seqsvm
from benchmarks.harness import Row, cores, main, race
from seqsvm.pipelines.cli.gram_formats import write_labelled
from seqsvm.pipelines.files.sequence_files import read_sequences, stream_sequences

SEQUENCES = {
    "SCOPe domains": "scope208-astral40/astral40.fasta.gz",
    "full-length proteins": "scl2205-localisation/sequences.fasta.gz",
}


def fasta(data: Path) -> Iterator[Row]:
    """Records for Python, and the stream of plain strings that `seqsvm predict` reads."""
    with TemporaryDirectory() as folder, cores(1):
        for name, source in SEQUENCES.items():
            packed = data / "sequences" / source
            yield from _fasta_rows(name, _unpacked(packed, folder))
        yield from _fasta_rows(f"{name}, gzip", packed)


def _fasta_rows(name: str, path: Path) -> Iterator[Row]:
    def parsed(parse: Any, *arguments: str) -> list[Any]:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
            return list(parse(lines, *arguments))

    def same_records(ours: list[Any], theirs: list[Any]) -> None:
        assert [(r.description, r.seq) for r in ours] == [(r.description, r.seq) for r in theirs]

    def same_pairs(batches: list[Any], pairs: list[tuple[str, str]]) -> None:
        assert [p for b in batches for p in zip(b.headers, b.sequences, strict=True)] == pairs

    yield race(
        f"`read_fasta`, {name}",
        lambda: seqsvm.read_fasta(path),
        {"SeqIO.parse": lambda: parsed(SeqIO.parse, "fasta")},
        same_records,
    )
    yield race(
        f"checked batches of text, {name}",
        lambda: list(stream_sequences(path)),
        {"SimpleFastaParser": lambda: parsed(SimpleFastaParser)},
        same_pairs,
    )


def matrices(data: Path) -> Iterator[Row]:
    """pandas is told where each table starts and ends, and reads no annotations."""
    packed = data / "microarray/vantveer-2002-breast/expression.tsv.gz"
    formats = data / "formats/expression"
    series = formats / "geo/GSE42872_series_matrix.txt.gz"
    with TemporaryDirectory() as folder, cores(1):
        wide = Path(folder, "wide.tsv")
        pd.read_csv(packed, sep="\t", index_col=0).T.to_csv(wide, sep="\t")
        yield _matrix_row("van 't Veer, TSV", _unpacked(packed, folder))
        yield _matrix_row("van 't Veer, TSV, gzip", packed)
        yield _matrix_row("van 't Veer, TSV, samples in rows", wide)
        exact = Path(folder, "exact.tsv")
        (pd.read_csv(packed, sep="\t", index_col=0) / 3e6).to_csv(exact, sep="\t")
        yield _matrix_row("van 't Veer, TSV, as tiny numbers of 17 digits", exact)
        yield _matrix_row("Golub, GCT", formats / "genepattern/all_aml_train.gct.gz", skiprows=2)
        yield _matrix_row("GSE42872, series matrix", series, comment="!")


def _matrix_row(name: str, path: Path, **options: Any) -> Row:
    def same_values(ours: Any, table: pd.DataFrame) -> None:
        values = table.select_dtypes("number").to_numpy()
        assert_allclose(ours.values, values if "rows" in name else values.T, rtol=1e-12)

    return race(
        f"`read_expression`, {name}",
        lambda: seqsvm.read_expression(path),
        {"pandas.read_csv": lambda: pd.read_csv(path, sep="\t", index_col=0, **options)},
        same_values,
    )


def gram_text(data: Path) -> Iterator[Row]:
    """Both sides compute the matrix, and write values that read back exactly."""
    X = read_sequences(data / "sequences" / SEQUENCES["SCOPe domains"]).sequences[:1000]
    kernel = seqsvm.kernels.Spectrum()
    with TemporaryDirectory() as folder, cores(1):
        ours, theirs = Path(folder, "ours.tsv"), Path(folder, "theirs.tsv")
        yield race(
            "a Gram matrix of 1,000 sequences as TSV",
            lambda: write_labelled(str(ours), kernel, X, X),
            {"numpy.savetxt": lambda: np.savetxt(theirs, kernel(X), "%.17g", "\t")},
            lambda *_: assert_array_equal(
                np.loadtxt(ours, skiprows=1, usecols=range(1, len(X) + 1)), np.loadtxt(theirs)
            ),
        )


def models(data: Path) -> Iterator[Row]:
    """A model file is checked as it is read, and a pickle is not."""
    records = seqsvm.read_fasta(data / "sequences" / SEQUENCES["SCOPe domains"])[:4000]
    labels = np.arange(len(records)) % 2  # which makes every domain a support vector
    model = seqsvm.SVC(kernel=seqsvm.kernels.Spectrum()).fit(records, labels)

    def same_model(ours: Any, theirs: Any) -> None:
        assert_equal(ours.support_, theirs.support_)
        assert_array_equal(*(m.decision_function(records[:20]) for m in (ours, theirs)))

    with TemporaryDirectory() as folder, cores(1):
        saved, pickled = Path(folder, "model.seqsvm"), Path(folder, "model.pickle")
        seqsvm.save(model, saved)
        pickled.write_bytes(pickle.dumps(model))
        yield race(
            f"`load`, {len(model.support_):,} support sequences",
            lambda: seqsvm.load(saved),
            {"pickle": lambda: pickle.loads(pickled.read_bytes())},
            same_model,
        )


def _unpacked(path: Path, folder: str) -> Path:
    plain = Path(folder, path.stem)
    plain.write_bytes(gzip.decompress(path.read_bytes()))
    return plain


if __name__ == "__main__":
    main(fasta, matrices, gram_text, models)
