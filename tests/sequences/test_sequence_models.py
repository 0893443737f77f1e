import logging
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import reverse_complement
from numpy.testing import assert_allclose, assert_array_equal
from sequences.sequence_samples import families, mutated, random_sequences, with_motif
from sklearn import svm
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import seqsvm
from seqsvm import SeqsvmError, SequenceClassifier, SequenceRegressor, config
from seqsvm.kernels import RBF, Spectrum
from seqsvm.pipelines.sequences import training
from seqsvm.pipelines.sequences.candidates import candidates


def motif_task(rng, count=40, length=(40, 60)):
    X = random_sequences(rng, 2 * count, rng.integers(*length, 2 * count))
    return with_motif(rng, X[:count], "WHCMWYC") + X[count:], np.repeat(["yes", "no"], count)


def test_families_are_learned_and_the_three_methods_agree(family_model, pfam):
    X, y = pfam[0][1::2], pfam[1][1::2]
    predictions, table = family_model.predict(X), family_model.predict_table(X, all_classes=True)
    scores, probabilities = family_model.decision_function(X), family_model.predict_proba(X)
    assert (predictions == y).mean() > 0.95
    assert_array_equal(family_model.classes_[scores.argmax(axis=1)], predictions)
    assert_array_equal(np.argsort(probabilities), np.argsort(scores))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert list(table.columns[:5]) == ["id", "prediction", "probability", "score", "novel"]
    assert table["id"].tolist() == [record.id for record in X]
    assert_array_equal(table.iloc[:, 5:], probabilities)


def test_a_prediction_depends_on_nothing_else_in_the_batch(family_model, pfam, rng):
    X = [str(record.seq) for record in pfam[0][1::16]] + random_sequences(rng, 3, 80) + [""]
    together = family_model.predict_table(X[::-1])[::-1].reset_index(drop=True)
    alone = pd.concat([family_model.predict_table([x]) for x in X], ignore_index=True)
    pd.testing.assert_frame_equal(alone, together, rtol=1e-9)
    assert family_model.predict_table([]).empty


def test_a_saved_or_pickled_model_answers_alike(family_model, pfam, tmp_path):
    X = pfam[0][1::8]
    expected = family_model.predict_table(X)
    seqsvm.save(family_model, tmp_path / "model")
    for model in seqsvm.load(tmp_path / "model"), pickle.loads(pickle.dumps(family_model)):
        pd.testing.assert_frame_equal(model.predict_table(X), expected)
        assert model.describe() == family_model.describe()


def test_fixed_settings_give_scikit_learns_machines(rng):
    X, y = motif_task(rng)
    new, kernel = motif_task(rng, 10)[0], Spectrum(k=2)
    theirs = svm.SVC(kernel="precomputed", C=2).fit(kernel(X), y).decision_function(kernel(new, X))
    assert_allclose(
        SequenceClassifier(kernel, 2).fit(X, y).decision_function(new), theirs, atol=5e-3
    )
    target = np.array([1000 + 50.0 * text.count("K") for text in X])
    unit = target.std()
    peer = svm.SVR(kernel="precomputed", C=2 * unit, epsilon=0.1 * unit).fit(kernel(X), target)
    ours = SequenceRegressor(kernel, 2).fit(X, target)
    assert_allclose(ours.predict(new), peer.predict(kernel(new, X)), atol=5e-3 * unit)
    assert list(ours.predict_table(new).columns) == ["id", "prediction", "novel"]


def test_a_rare_diverse_class_is_still_predicted(pfam):
    X, y = pfam[0], pfam[1] == "fn3"
    known = np.flatnonzero(np.arange(len(y)) % np.where(y, 6, 2) == 0)
    training_set, new = ([X[i] for i in known], y[known]), X[1::2]
    plain = seqsvm.SVC(Spectrum(), C=3).fit(*training_set)
    model = SequenceClassifier("spectrum", C=3).fit(*training_set)
    assert plain.score(new, y[1::2]) < 0.8 < 0.85 < model.score(new, y[1::2])
    assert_array_equal(model.predict(new), model.decision_function(new) > 0)


def test_c_follows_the_scale_of_the_kernel(rng):
    X, y = motif_task(rng)
    plain, scaled = (SequenceClassifier(f"{w}*spectrum").fit(X, y) for w in (1, 1000))
    assert pytest.approx(plain.C_ / 1000) == scaled.C_
    assert_allclose(scaled.predict_proba(X), plain.predict_proba(X), atol=1e-3)


def test_auto_says_what_it_chose_and_why(pfam, caplog):
    with caplog.at_level(logging.INFO, "seqsvm"):
        model = SequenceClassifier().fit(pfam[0][::4], pfam[1][::4])
    table = model.comparison_.set_index("kernel")
    assert table.index[table["chosen"]].tolist() == [model.describe()["kernel"]]
    assert model.describe()["kernel"].startswith("local-alignment")
    assert table["loss"][table["chosen"]].item() <= 1.005 * table["loss"].min()
    assert caplog.messages == model.notes_
    assert "Grouped" in model.notes_[0]
    assert "Using the kernel local-alignment" in model.notes_[1]


@pytest.mark.parametrize("stranded", [False, True])
def test_auto_finds_out_whether_the_strand_matters(rng, stranded):
    motif, X = "TGACGTTACCAGGCA", random_sequences(rng, 80, rng.integers(40, 50, 80), "ACGT")
    y = np.arange(80) < 40
    forward = y if stranded else y & (np.arange(80) % 2 == 0)
    backward = ~y if stranded else y & ~forward
    for rows, word in (forward, motif), (backward, reverse_complement(motif)):
        for row in np.flatnonzero(rows):
            X[row] = with_motif(rng, [X[row]], mutated(rng, word, 0.2, "ACGT"))[0]
    assert SequenceClassifier().fit(X, y).kernel_.reverse_complement != stranded


def test_the_positional_kernel_must_earn_its_place(rng):
    X, y = random_sequences(rng, 200, 30, "ACGT"), np.arange(200) % 2
    sites = [x[:14] + ("GT" if label else "CA") + x[16:] for x, label in zip(X, y, strict=True)]
    assert SequenceClassifier().fit(sites, y).describe()["kernel"] == "weighted-degree"
    ancestors = random_sequences(rng, 2, 60)
    relatives = [mutated(rng, ancestors[label], 0.4) for label in y[:60]]
    assert SequenceClassifier().fit(relatives, y[:60]).predict([ancestors[1][5:]]) == [1]


def test_auto_keeps_its_cost_in_proportion(rng):
    def tried(count, length):
        listed = candidates(None, "protein", np.arange(count) % 9 + length, 900)
        return [one.name.split("+")[0] for one in listed if one.affordable]

    assert tried(5_000, 180)[0] == "local-alignment"
    assert tried(10_000, 500)[0] == "smith-waterman"
    assert tried(15_000, 500)[0] == "mismatch"
    assert tried(5_000_000, 500) == ["spectrum"]
    model = SequenceClassifier(max_seconds=1e-9).fit(*motif_task(rng))
    assert model.comparison_["loss"].notna().tolist() == [False] * 4 + [True]
    assert "Too slow for this many sequences: local-alignment" in model.notes_[1]


def test_homologues_do_not_make_probabilities_confident(rng):
    X, family = families(rng, 40, 4, 0.05)
    relatives, y = [mutated(rng, text, 0.05) for text in X], family % 2

    def confidence(groups=None, **settings):
        model = SequenceClassifier("spectrum", **settings).fit(X, y, groups)
        return model.comparison_["error"].item(), model.predict_table(relatives)[
            "probability"
        ].mean()

    assert confidence(homology=None) == pytest.approx((0, 1), abs=0.05)
    assert confidence()[0] > 0.3
    assert confidence() == confidence(family, homology=None)
    assert confidence()[1] < confidence(homology=None)[1]


@pytest.mark.parametrize("n_clusters, n_diverse", [(1, 1), (1, 2), (2, 0), (3, 0)])
def test_a_class_that_is_one_cluster_is_learned_and_calibrated(rng, n_clusters, n_diverse):
    X, y = families(rng, n_clusters, 12, 0.1)
    for label, motif in enumerate(["WHCMWYC", "PPGPPGP"][:n_diverse], n_clusters):
        X, y = X + with_motif(rng, random_sequences(rng, 15, 80), motif), np.append(y, [label] * 15)
    table = SequenceClassifier().fit(X, y).predict_table([mutated(rng, X[0], 0.1)])
    assert table["prediction"].item() == 0
    assert table["probability"].item() > 0.7


def test_one_sequence_of_each_class_is_enough():
    model = SequenceClassifier().fit(["KKLLKKLW", "DEEGSDEP"], ["basic", "acidic"])
    assert model.predict(["KRLLKKIW", "EEDGSEEP"]).tolist() == ["basic", "acidic"]
    assert "too few independent sequences" in model.notes_[1]


def test_a_large_set_is_tuned_on_a_sample_that_has_every_class(rng, monkeypatch):
    monkeypatch.setattr(training, "_COMPARED_WHOLE", 100)
    monkeypatch.setattr(training, "_COMPARED_SAMPLE", 60)
    X, y = motif_task(rng, 100)
    X, y = X + with_motif(rng, random_sequences(rng, 6, 50), "PPGPPGPPG"), [*y, *["rare"] * 6]
    model = SequenceClassifier().fit(X, y)
    new = with_motif(rng, random_sequences(rng, 1, 50), "PPGPPGPPG") + motif_task(rng, 1)[0]
    assert "on 60 training sequences" in model.notes_[1]
    assert model.predict(new).tolist() == ["rare", "yes", "no"]


@pytest.mark.parametrize("kernel", ["spectrum", "local-alignment+0.3*composition"])
def test_a_budget_below_the_matrix_gives_the_same_machine(rng, kernel):
    X, y = motif_task(rng, 300, (20, 30))
    whole = SequenceClassifier(kernel, 1).fit(X, y)
    with config(memory="1MB"):
        limited = SequenceClassifier(kernel, 1).fit(X, y)
    assert_allclose(limited.decision_function(X[::9]), whole.decision_function(X[::9]), atol=0.02)


def test_training_stays_within_the_budget(rng):
    X, y = motif_task(rng, 1500, (10, 14))
    model = SequenceClassifier("spectrum+composition", 1, homology=None)
    with config(memory="20MB"):
        model.fit(X[::20], y[::20])  # compiling is not training
        tracemalloc.start()
        model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 36e6  # one whole matrix


def test_work_that_cannot_fit_is_refused_with_its_size(rng):
    with config(memory="10KB"), pytest.raises(SeqsvmError, match=r"needs at least 0.0224 MB"):
        SequenceClassifier().fit(*motif_task(rng))


def test_results_do_not_depend_on_the_threads(rng):
    X, y = motif_task(rng)
    tables = []
    for n_jobs in 1, 3:
        with config(n_jobs=n_jobs):
            tables.append(SequenceClassifier().fit(X, y).predict_table(X))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_labels_are_joined_by_id_and_grid_search_works(rng):
    X, y = motif_task(rng)
    named = {f"s{i}": text for i, text in enumerate(X)}
    model = SequenceClassifier("spectrum").fit(named, pd.Series(y, list(named))[::-1])
    assert_array_equal(model.predict(X), y)
    search = GridSearchCV(SequenceClassifier(Spectrum(), 1), {"kernel__k": [4, 30]}, cv=2)
    assert search.fit(X, y).best_params_ == {"kernel__k": 4}


def test_text_is_classified():
    X = ["the cat sat", "a cat ran", "my cat naps", "le café noir", "un café crème", "ce café-là"]
    model = SequenceClassifier(alphabet="text").fit(X, ["en"] * 3 + ["fr"] * 3)
    assert model.predict(["that cat 🐈", "du café"]).tolist() == ["en", "fr"]


def test_dna_is_refused_by_a_protein_model_but_a_short_peptide_is_not(family_model, pfam, rng):
    protein = str(pfam[0][0].seq)
    gene, primers = random_sequences(rng, 1, 300, "acgt")[0], random_sequences(rng, 8, 20, "ACGT")
    with pytest.raises(SeqsvmError, match="Sequence 'b' looks like DNA"):
        family_model.predict({"a": protein, "b": gene})
    with pytest.raises(SeqsvmError, match="looks like DNA"):
        family_model.predict(primers)
    for proteins in ["GATTACA"], [primers[0], protein], ["GAGAGA" * 30], ["A" * 200]:
        assert len(family_model.predict(proteins)) == len(proteins)


def test_a_protein_is_refused_by_a_dna_model(pfam, rng):
    X = random_sequences(rng, 10, 50, "ACGT")
    model = SequenceClassifier("spectrum").fit(X, [0, 1] * 5)
    assert len(model.predict(["ACGUNNRYKMACGU"])) == 1
    with pytest.raises(SeqsvmError, match="looks like a protein, but the model is for DNA"):
        model.predict(pfam[0][:1])


def test_a_named_alphabet_is_believed(rng):
    X = random_sequences(rng, 10, 50, "ACGT")
    for model in (
        SequenceClassifier(alphabet="protein"),
        SequenceClassifier("spectrum:alphabet=protein"),
    ):
        assert model.fit(X, [0, 1] * 5).alphabet_ == "protein"
        assert_array_equal(model.predict(X), [0, 1] * 5)


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"kernel": "spectrun"}, "Did you mean 'spectrum'"),
        ({"kernel": RBF()}, "a kernel on sequences"),
        ({"C": "best"}, "C, unless it is 'auto',"),
        ({"alphabet": "rna"}, "no alphabet 'rna'"),
        ({"alphabet": "dna", "kernel": Spectrum(alphabet="protein")}, "two alphabets"),
        ({"homology": 40}, "homology threshold"),
        ({"max_seconds": 0}, "max_seconds"),
        ({"random_state": -1}, "random_state"),
        ({"class_weight": {"yes": 0}}, "weight of class 'yes'"),
    ],
)
def test_bad_settings_are_named(rng, settings, message):
    with pytest.raises(SeqsvmError, match=message):
        SequenceClassifier(**settings).fit(*motif_task(rng, 5))


def test_bad_data_is_named(rng):
    X, y = motif_task(rng, 5)
    gene = random_sequences(rng, 1, 60, "ACGT")
    for data, message in [
        ((X, ["a"] * 10), "only one class"),
        ((X, y[:9]), "one value for each sample"),
        (([""] * 10, y), "Every training sequence is empty"),
        (([*X[:9], "MK9V"], y), "number 10 has '9' at position 3"),
        ((X[:9] + gene, y), "number 10 looks like DNA"),
    ]:
        with pytest.raises(SeqsvmError, match=message):
            SequenceClassifier().fit(*data)
    with pytest.raises(NotFittedError):
        SequenceClassifier().predict(X)
