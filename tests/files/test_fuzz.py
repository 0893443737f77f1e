"""Whatever is done to a sound file, it is read, or refused with our own error."""

import io
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from files.samples import FORMATS
from hypothesis import given, settings
from hypothesis import strategies as st

from seqsvm import SeqsvmError, kernels, load, read_expression, save
from seqsvm.pipelines.files.datasets import read_labelled_expression
from seqsvm.pipelines.files.labels import Labelling
from seqsvm.pipelines.files.sequence_files import read_sequences

fuzz = settings(max_examples=250, derandomize=True, deadline=None, database=None)

PIECES = [bytes([byte]) for byte in b'\t\n\r ,;"#!^>=:-.09e[]{}\xff'] + [b"", b"NA", b"\n\n", b"//"]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 999), st.integers(0, 12), st.sampled_from(PIECES) | st.binary(max_size=3)
    ),
    max_size=5,
)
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


def edited(content, edits):
    for place, length, piece in edits:
        at = place % (len(content) + 1)
        content = content[:at] + piece + content[at + length :]
    return content


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "input"


@fuzz
@given(st.sampled_from(SEQUENCES), EDITS)
@pytest.mark.filterwarnings("ignore::Bio.BiopythonWarning")
def test_sequences(path, sample, edits):
    path.write_bytes(edited(sample.encode(), edits))
    with suppress(SeqsvmError):
        batch = read_sequences(path)
        assert len(batch.headers) == len(batch.sequences) > 0


@settings(fuzz, max_examples=600)
@given(st.sampled_from(MATRICES), EDITS)
def test_matrices(path, sample, edits):
    path.write_bytes(edited(sample.encode(), edits))
    with suppress(SeqsvmError):
        read = read_expression(path)
        assert read.values.index.equals(read.samples.index) and read.values.columns.is_unique
        assert not np.isinf(read.values.to_numpy()).any()


@fuzz
@given(st.sampled_from(LABELS), EDITS, st.booleans())
def test_labels(path, sample, edits, from_follow_up):
    path.write_bytes(edited(sample.encode(), edits))
    path.with_name("matrix").write_text("probe,A,B\np,1,2\n")
    options = {"time": "t", "event": "e", "horizon": 2, "covariates": ["sex"]}
    with suppress(SeqsvmError):
        labelling = Labelling(path, **(options if from_follow_up else {}))
        data = read_labelled_expression(path.with_name("matrix"), labelling)
        assert list(data.X.index) == list(data.y.dropna().index)


@pytest.fixture(scope="module")
def members(path):
    kernel = 0.5 * kernels.Linear()
    kernel.state_ = {"a": (np.arange(3), np.float32(1)), "b": pd.Series([1.0], ["x"])}
    save(kernel, path)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@fuzz
@given(st.sampled_from(["model.json", "arrays/0.npy", "archive"]), EDITS)
@pytest.mark.filterwarnings("ignore")
def test_models(path, members, target, edits):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, edited(content, edits if name == target else []))
    path.write_bytes(edited(stream.getvalue(), edits if target == "archive" else []))
    with suppress(SeqsvmError):
        assert isinstance(load(path), kernels.Scaled)
