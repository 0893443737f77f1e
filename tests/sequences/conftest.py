import numpy as np
import pytest
from Bio import SeqIO

from seqsvm import SequenceClassifier


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def pfam(examples):
    """The records of the four shorter example families, and their names."""
    records = list(SeqIO.parse(examples / "pfam-families" / "sequences.fasta", "fasta"))
    labels = np.array([record.description.split()[1] for record in records])
    kept = np.flatnonzero(~np.isin(labels, ["SMC_N", "NIF3"]))
    return [records[i] for i in kept], labels[kept]


@pytest.fixture(scope="session", params=["auto", "spectrum"])
def family_model(request, pfam):
    """A model trained on every other record of `pfam`."""
    return SequenceClassifier(request.param).fit(pfam[0][::2], pfam[1][::2])
