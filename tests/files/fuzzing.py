"""Fuzz the readers: whatever a file holds, it is read, or refused with our own error.

test_fuzz.py does this briefly with Hypothesis. For a long, coverage-guided run, install atheris:

    cd tests && NUMBA_BOUNDSCHECK=1 python -m files.fuzzing -max_total_time=600
"""

import io
import logging
import sys
import warnings
import zipfile
from contextlib import suppress
from inspect import isfunction
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from files.samples import FORMATS

import seqsvm
from seqsvm.pipelines.files.datasets import read_labelled_expression
from seqsvm.pipelines.files.labels import Labelling
from seqsvm.pipelines.files.sequence_files import read_sequences, stream_sequences

SEQUENCES = [
    ">a one\nMKT\n;note\n 1 AYI\n>b\nGS*\n",
    "LOCUS       X1  6 bp    DNA     linear   UNK 01-JAN-1980\nORIGIN\n        1 acgtac\n//\n",
]
MATRICES = [
    "Title\nprobe\tsymbol\tA\tB\nclass\t\tx\ty\np\tP\t1.5\tNA\nq\t\t-2\t3e1\n",
    '"";"g1";"g2";"g3"\n"S1";1,5;2;3\n',
    *FORMATS.values(),
]
LABELS = ['id,t,e,sex\nA,1.5,yes,F\n"B",3,no,M\n', "2 2 1\n# x y\n0 1\n", "#numeric\n#t\n1 2\n"]
_BETWEEN_MEMBERS = b"\x1e\x1e"


def read_as_sequences(path):
    batch = read_sequences(path)
    assert len(batch.headers) == len(batch.sequences) > 0
    assert [text for b in stream_sequences(path) for text in b.sequences] == batch.sequences.texts


def read_as_matrix(path):
    read = seqsvm.read_expression(path)
    assert read.values.index.equals(read.samples.index) and read.values.columns.is_unique
    assert not np.isinf(read.values.to_numpy()).any()


def read_as_labels(path):
    path.with_name("matrix").write_text("probe,A,B\np,1,2\n")
    for options in ({}, {"time": "t", "event": "e", "horizon": 2, "covariates": ["sex"]}):
        data = read_labelled_expression(path.with_name("matrix"), Labelling(path, **options))
        assert list(data.X.index) == list(data.y.dropna().index)


def read_as_model(path):
    assert isinstance(seqsvm.load(path), seqsvm.kernels.Scaled)


def read_as_members(path):
    """Pack the parts of the file into a sound archive, so that the fuzzer gets past its CRCs."""
    parts = path.read_bytes().split(_BETWEEN_MEMBERS)
    with zipfile.ZipFile(path, "w") as archive:
        for number, part in enumerate(parts):
            archive.writestr(f"arrays/{number - 1}.npy" if number else "model.json", part)
    read_as_model(path)


def targets(folder):
    """Return each reader with sound files for it."""
    kernel = 0.5 * seqsvm.kernels.Linear()
    kernel.state_ = {"a": (np.arange(3), np.float32(1)), "b": pd.DataFrame({"c": [1.0]}, ["x"])}
    seqsvm.save(kernel, folder / "model")
    model = (folder / "model").read_bytes()
    with zipfile.ZipFile(io.BytesIO(model)) as archive:
        members = _BETWEEN_MEMBERS.join(map(archive.read, archive.namelist()))
    return {
        read_as_sequences: [text.encode() for text in SEQUENCES],
        read_as_matrix: [text.encode() for text in MATRICES],
        read_as_labels: [text.encode() for text in LABELS],
        read_as_model: [model],
        read_as_members: [members],
    }


def attempt(read, content, folder):
    (folder / "input").write_bytes(content)
    with warnings.catch_warnings(action="ignore"), suppress(seqsvm.SeqsvmError):
        read(folder / "input")


def _run_atheris(folder):
    """Fuzz all readers at once: an input's first byte chooses one."""
    import atheris

    samples = targets(folder)
    readers = list(samples)
    (corpus := folder / "corpus").mkdir()
    for choice, read in enumerate(readers):
        for number, sample in enumerate(samples[read]):
            (corpus / f"{choice}-{number}").write_bytes(bytes([choice]) + sample)
    for name, module in sys.modules.items():
        if name.startswith("seqsvm.pipelines.files."):
            _instrument(module, atheris.instrument_func)
    logging.disable()
    atheris.Setup(
        [*sys.argv, str(corpus)],
        lambda data: attempt(readers[sum(data[:1]) % len(readers)], data[1:], folder),
    )
    atheris.Fuzz()


def _instrument(owner, instrument):
    """Measure coverage in a module's own functions and methods, but not in those to be compiled."""
    for member in vars(owner).values():
        if getattr(member, "__module__", "") == getattr(owner, "__module__", owner.__name__):
            if isinstance(member, type):
                _instrument(member, instrument)
            elif isfunction(member) and not hasattr(member, "__wrapped__"):
                instrument(member)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        _run_atheris(Path(scratch))
