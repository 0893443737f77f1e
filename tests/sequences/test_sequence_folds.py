from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sequences.sequence_samples import (
    biopython_scores,
    families,
    mutated,
    random_sequences,
    with_motif,
)
from sklearn.base import clone
from sklearn.decomposition import KernelPCA

from seqsvm import SeqsvmError, SequenceClassifier, SequenceRegressor, config, evaluate
from seqsvm.kernels import LocalAlignment, Spectrum
from seqsvm.pipelines.sequences import best_hit


@pytest.fixture(scope="module")
def few(pfam):
    return np.array([str(record.seq) for record in pfam[0][::5]]), pfam[1][::5]


def test_homologues_flatter_a_score_only_when_they_are_not_grouped(rng):
    X, family = families(rng, 40, 4, 0.1)
    honest = evaluate(SequenceClassifier("spectrum"), X, family % 2)
    assert honest.error > 0.3
    assert honest.predictions.groupby(family)["fold"].nunique().max() == 1
    assert "Grouped 160 of 160 sequences" in honest.notes[0]
    assert evaluate(SequenceClassifier("spectrum", homology=None), X, family % 2).error < 0.05


def test_each_fold_is_the_model_that_fit_gives(few):
    X, y = few
    result = evaluate(SequenceClassifier(), X, y, cv=3)
    for _, rows in result.predictions.groupby("fold"):
        train = np.setdiff1d(np.arange(len(y)), rows.index)
        table = (
            SequenceClassifier()
            .fit(X[train], y[train], result.groups[train])
            .predict_table(X[rows.index])
        )
        assert_array_equal(rows["prediction"], table["prediction"])
        assert_allclose(rows["probability"], table["probability"], atol=1e-3)
    assert result.tables["kernels"]["chosen"].sum() == pytest.approx(1)


def test_held_out_labels_reach_no_model(few, rng):
    X, y = few
    fold = [(np.arange(len(y))[1::2], np.arange(len(y))[::2])]
    changed = y.copy()
    changed[::2] = rng.permutation(y[::2])
    first, second = (evaluate(SequenceClassifier(), X, labels, cv=fold) for labels in (y, changed))
    assert_array_equal(first.held_out.probabilities, second.held_out.probabilities)


def test_each_matrix_is_computed_once(few, monkeypatch):
    calls, gram = [], LocalAlignment.gram
    monkeypatch.setattr(LocalAlignment, "gram", lambda *a, **k: calls.append(1) or gram(*a, **k))
    evaluate(SequenceClassifier(), *few, cv=3)
    assert len(calls) == 1


@pytest.mark.parametrize("memory", ["1GB", "30KB"])
def test_the_baseline_is_biopythons_best_hit(few, memory):
    X, y = few
    with config(memory=memory):
        result = evaluate(SequenceClassifier("spectrum"), X, y)
    table, scores = result.predictions, biopython_scores(X, X)
    outside = np.where(np.not_equal.outer(*[table["fold"].to_numpy()] * 2), scores, -1)
    hits, own = outside.argmax(axis=1), scores.diagonal()
    assert_array_equal(table["best_hit"].astype(int), hits)
    assert_allclose(table["similarity"], outside.max(axis=1) / np.sqrt(own * own[hits]))
    assert result.baselines.loc["best hit", "error"] == pytest.approx((y[hits] != y).mean())
    assert result.baselines.loc["best hit", "roc50"] > 0.9


def test_seeded_best_hits_are_said_to_be_so(rng, monkeypatch):
    monkeypatch.setattr(best_hit, "_ALL_PAIRS", 0)
    X, family = families(rng, 10, 4, 0.15)
    result = evaluate(SequenceClassifier("spectrum", homology=None), X, family % 2)
    assert result.baselines.loc["best hit", "error"] == 0
    assert any("share words" in note for note in result.notes)


def test_a_test_set_reports_its_overlap(rng):
    X, family = families(rng, 10, 2, 0.1)
    new = [
        X[0].lower(),
        mutated(rng, X[2], 0.1),
        mutated(rng, X[4], 0.1),
        *families(rng, 3, 1, 0)[0],
    ]
    result = evaluate(SequenceClassifier("spectrum"), X, family % 2, test=(new, [0, 1] * 3))
    assert result.predictions["homologous"].tolist() == [True] * 3 + [False] * 3
    assert "3 of 6 test sequences have a close homologue" in result.notes[-1]
    assert "1 of those an identical one" in result.notes[-1]
    genes = random_sequences(rng, 2, 90, "ACGT")
    with pytest.raises(SeqsvmError, match="looks like DNA"):
        evaluate(SequenceClassifier("spectrum"), X, family % 2, test=(genes, [0, 1]))


def test_a_class_that_is_one_cluster_stays_in_one_fold(rng):
    X = families(rng, 1, 10, 0.05)[0] + random_sequences(rng, 30, 80)
    X[25:] = with_motif(rng, X[25:], "WHCMWYCW")
    for y in np.repeat([0, 1, 2], [10, 15, 15]), np.repeat([0, 1], [10, 30]):
        result = evaluate(SequenceClassifier("spectrum"), X, y)
        assert result.predictions["fold"][:10].nunique() == 1
        assert any("no independent sample" in note for note in result.notes)


def test_variants_of_one_protein_are_validated_with_a_caveat(rng):
    X = families(rng, 1, 80, 0.1)[0]
    X += X[:5]
    result = evaluate(
        SequenceRegressor("spectrum:k=1"), X, [x.count("K") - x.count("D") for x in X]
    )
    assert result.r2 > 0.9
    assert_array_equal(result.predictions["fold"][:5], result.predictions["fold"][-5:])
    assert any("All the sequences are one cluster" in note for note in result.notes)
    assert result.baselines.loc["best hit", "error"] > result.error
    result = evaluate(SequenceClassifier("spectrum"), *families(rng, 2, 10, 0.1))
    assert result.error == 0
    assert any("Most classes are each one cluster" in note for note in result.notes)


def test_given_groups_leave_one_out_permutations_and_executors_work(few):
    X, y = few
    model, groups = SequenceClassifier("spectrum", 3), np.arange(len(y)) % 4
    result = evaluate(model, X, y, cv="loo", groups=groups, permutations=2)
    assert_array_equal(result.predictions["fold"], groups)
    assert result.permuted_errors.min() > result.balanced_error
    with ThreadPoolExecutor(2) as pool, config(executor=pool):
        spread = evaluate(model, X, y, cv="loo", groups=groups)
    assert_array_equal(spread.held_out.scores, result.held_out.scores)


def test_a_held_out_sequence_of_another_length_changes_no_other_prediction(rng):
    y = np.arange(160) % 2
    X = [
        x[:6] + "AC"[c] + x[7:]
        for x, c in zip(random_sequences(rng, 160, 20, "ACGT"), y, strict=True)
    ]
    X[-1] *= 3
    model, split = SequenceClassifier(homology=None), [(np.arange(120), np.arange(120, 160))]
    fitted = clone(model).fit(X[:120], y[:120])
    assert fitted.describe()["kernel"] == "weighted-degree"
    tested = evaluate(model, X[:120], y[:120], test=(X[120:], y[120:]))
    for result in evaluate(model, X, y, cv=split), tested:
        found = result.held_out.probabilities
        assert_allclose(found[:-1], fitted.predict_proba(X[120:-1]), atol=1e-3)
        assert found[-1].sum() == pytest.approx(1)
        assert any("takes one length only" in note for note in result.notes)


def test_held_out_sequences_do_not_tip_the_alphabet(rng):
    genes = random_sequences(rng, 24, rng.integers(8, 10, 24), "ACGT")
    X, y = genes + random_sequences(rng, 12, 9, "DEKRLW"), np.arange(36) % 2
    model, split = SequenceClassifier(homology=None), [(np.arange(20), np.arange(20, 36))]
    fitted = clone(model).fit(X[:20], y[:20])
    assert (fitted.alphabet_, clone(model).fit(X, y).alphabet_) == ("dna", "protein")
    found = evaluate(model, X, y, cv=split).held_out.probabilities
    assert_allclose(found[:4], fitted.predict_proba(X[20:24]), atol=1e-3)


def test_the_map_is_kernel_pca(few):
    X, y = few
    found = evaluate(SequenceClassifier("spectrum", 1), X, y, cv=2).tables["map"]
    expected = KernelPCA(2, kernel="precomputed").fit_transform(Spectrum()(X))
    assert_allclose(np.abs(found[["pc1", "pc2"]]), np.abs(expected), atol=1e-6)
    assert_array_equal(found["truth"], y)
