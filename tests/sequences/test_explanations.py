import io
from itertools import count, islice

import numpy as np
import pytest
from Bio import AlignIO, SeqIO
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from numpy.testing import assert_allclose, assert_array_equal
from sequences.sequence_samples import biopython_scores, random_sequences, with_motif

from seqsvm import SeqsvmError, SequenceClassifier, SequenceRegressor

MOTIFS = {"a": "WHCMWYC", "b": "PPGDPNG", "c": "FKRFKRF"}


def task(rng, labels, size=25):
    X = [with_motif(rng, random_sequences(rng, size, 60), MOTIFS[label]) for label in labels]
    return [text for texts in X for text in texts], np.repeat(list(labels), size)


@pytest.mark.parametrize("labels", ["ab", "abc"])
@pytest.mark.parametrize("kernel", ["spectrum", "2*(spectrum:k=2+0.5*mismatch)"])
def test_residues_add_up_to_the_decision_value_and_regions_hold_the_motif(rng, labels, kernel):
    model, (X, y) = SequenceClassifier(kernel).fit(*task(rng, labels)), task(rng, labels, 2)
    scores = model.decision_function(X)
    explanations = list(model.explain(X))
    totals = [one.contributions.sum() + one.intercept for one in explanations]
    assert_allclose(totals, scores if scores.ndim == 1 else scores.max(axis=1), atol=1e-9)
    for one, label in zip(explanations, y, strict=True):
        start, end, *_ = one.regions[0]
        assert one.prediction == label
        assert MOTIFS[label][2:5] in one.sequence[start:end]
        assert end - start < 25
        assert one.sequence[start:end] in str(one)


def test_top_kmers_come_from_each_classes_motif(rng):
    for labels in "ab", "abc":
        table = SequenceClassifier("spectrum").fit(*task(rng, labels)).top_kmers(3)
        assert table["class"].tolist() == list(np.repeat(list(labels), 3))
        assert all(kmer in MOTIFS[label] for label, kmer, _ in table.to_numpy())


def test_a_regression_is_explained_in_its_own_units(rng):
    X = random_sequences(rng, 80, 40)
    model = SequenceRegressor("spectrum:k=1+0.1*composition").fit(X, [x.count("W") + 70 for x in X])
    one = next(model.explain(X))
    assert one.contributions.sum() + one.intercept + one.rest == pytest.approx(model.predict(X)[0])
    assert model.top_kmers(1).set_index("class").loc["higher", "kmer"] == "W"


def test_an_alignment_model_shows_influential_sequences_with_their_alignments(pfam):
    records, labels = pfam
    model = SequenceClassifier("local-alignment").fit(records[::4], labels[::4])
    by_id = {r.id: (str(r.seq), label) for r, label in zip(records, labels, strict=True)}
    one = next(model.explain([records[1]], count=3))
    assert (one.id, one.contributions, len(one.supports)) == (records[1].id, None, 3)
    for row in one.supports.to_dict("records"):
        text, label = by_id[row["id"]]
        assert row["class"] == label == labels[1]
        assert row["alignment"].score == biopython_scores([one.sequence], [text]).item()
        assert (row["alignment"].query, row["alignment"].target) == (one.sequence, text)
        assert row["alignment"][1].replace("-", "") == one.sequence[row["start"] : row["end"]]
    assert all(by_id[name][1] == label for label, name, _ in model.top_supports(2).to_numpy())
    with pytest.raises(SeqsvmError, match="no weights of k-mers"):
        model.top_kmers()


def test_annotated_records_survive_genbank_and_the_originals_are_untouched(family_model, pfam):
    records, file = pfam[0][1::40], io.StringIO()
    annotated = list(family_model.annotate(iter(records)))
    SeqIO.write(annotated, file, "genbank")
    again = list(SeqIO.parse(io.StringIO(file.getvalue()), "genbank"))
    predictions = family_model.predict(records).tolist()
    assert [record.annotations["prediction"] for record in annotated] == predictions
    assert [
        r.annotations["structured_comment"]["seqsvm"]["prediction"] for r in again
    ] == predictions
    assert all(1 <= len(record.features) <= 3 for record in again)
    assert not any(record.features or record.annotations for record in records)


def test_annotation_is_lazy_and_places_features_on_gapped_records(rng):
    model, numbers = SequenceClassifier("spectrum").fit(*task(rng, "ab")), count()
    text = "--ADE-KL" + "-" * 20 + MOTIFS["a"] + "STV*"
    endless = (SeqRecord(Seq(text), id=f"r{number}") for number in numbers)
    records = list(islice(model.annotate(endless), 3))
    assert next(numbers) == 3
    assert MOTIFS["a"][1:-1] in records[2].features[0].extract(records[2].seq)


def test_biopythons_collections_are_all_taken(family_model, pfam, tmp_path):
    records, path = [record[:60] for record in pfam[0][::40]], tmp_path / "some.fasta"
    SeqIO.write(records, path, "fasta")
    index, expected = SeqIO.index(path, "fasta"), family_model.predict(records)
    for read in [
        lambda: SeqIO.parse(path, "fasta"),
        lambda: index,
        lambda: SeqIO.to_dict(records),
        lambda: AlignIO.read(path, "fasta"),
        lambda: AlignIO.read(path, "fasta").alignment,
    ]:
        assert_array_equal(family_model.predict(read()), expected)
        found = [(r.id, r.annotations["prediction"]) for r in family_model.annotate(read(), 0)]
        assert found == [(r.id, label) for r, label in zip(records, expected, strict=True)]
    index.close()
