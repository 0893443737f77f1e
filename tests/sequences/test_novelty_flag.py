import numpy as np
from Bio.Seq import reverse_complement
from sequences.sequence_samples import families, mutated, random_sequences, with_motif

from seqsvm import SequenceClassifier


def test_members_are_known_and_shuffled_members_are_novel(family_model, pfam, rng):
    members = [str(record.seq) for record in pfam[0][1::2]]
    shuffled = ["".join(rng.permutation(list(text))) for text in members]
    assert not family_model.is_novel(pfam[0][::2]).any()
    assert family_model.is_novel(members).mean() < 0.2
    assert family_model.is_novel(shuffled).mean() > 0.9
    assert family_model.is_novel(["", "X" * 50, "W"]).all()


def test_a_family_that_was_left_out_is_novel(pfam):
    records, labels = pfam
    known = np.flatnonzero(labels != "Pkinase")[::2]
    model = SequenceClassifier("spectrum").fit([records[i] for i in known], labels[known])
    assert model.is_novel([records[i] for i in np.flatnonzero(labels == "Pkinase")]).mean() > 0.9


def test_classes_that_are_single_clusters_still_tell_strangers(rng):
    X, y = families(rng, 2, 10, 0.1)
    model = SequenceClassifier("spectrum").fit(X, y)
    assert not model.is_novel([mutated(rng, text, 0.3) for text in X]).any()
    assert model.is_novel(random_sequences(rng, 50, 100)).mean() > 0.9


def test_without_families_only_odd_sequences_are_novel(rng):
    X = random_sequences(rng, 400, 80, "ACGT")
    X[::2] = with_motif(rng, X[::2], "TGACGTCA")
    model = SequenceClassifier("spectrum:k=6").fit(X[:200], np.arange(200) % 2)
    assert model.is_novel(X[200:]).mean() < 0.05
    assert model.is_novel(["AT" * 40, "ACGT", *random_sequences(rng, 1, 400, "ACGT")]).all()
    assert not model.is_novel([reverse_complement(X[0][:30])]).any()
