import numpy as np
import pytest
from Bio.Seq import reverse_complement
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components
from sequences.sequence_samples import (
    biopython_scores,
    families,
    mutated,
    random_sequences,
    same_group,
)

from seqsvm import SeqsvmError, config, homology_groups
from seqsvm.kernels.sequences import Sequences
from seqsvm.pipelines.sequences import homology
from seqsvm.pipelines.sequences.residues import residues_of
from seqsvm.pipelines.sequences.seeds import SeedIndex


@pytest.fixture(params=["all pairs", "seeded"])
def either_way(request, monkeypatch):
    if request.param == "seeded":
        monkeypatch.setattr(homology, "_ALL_PAIRS", 0)


@pytest.mark.parametrize("threshold", [0.4, 0.6])
def test_groups_are_the_components_of_biopythons_similarities(pfam, either_way, threshold):
    X = [str(record.seq) for record in pfam[0][40:110]]
    scores = biopython_scores(X, X)
    similarities = scores / np.sqrt(np.outer(scores.diagonal(), scores.diagonal()))
    count, expected = connected_components(similarities >= threshold)
    assert 1 < count < len(X)
    assert_array_equal(same_group(homology_groups(X, threshold)), same_group(expected))


def test_blocks_of_rows_give_the_same_groups(rng):
    X, family = families(rng, 12, 5, 0.15)
    order = rng.permutation(len(X))
    with config(memory="20KB"):
        groups = homology_groups([X[i] for i in order])
    assert_array_equal(same_group(groups), same_group(family[order]))


def test_copies_fragments_and_chains_of_homologues_are_grouped(rng, either_way):
    a, b, other = random_sequences(rng, 3, 150)
    X = [a, a.lower() + "*", a[40:100], a[:70] + "--" + a[80:], a + b, b, other, "", "", "XX", "XX"]
    assert_array_equal(homology_groups(X), [0, 0, 0, 0, 0, 0, 1, 2, 2, 3, 3])


def test_near_copies_do_not_hide_other_homologues(rng, either_way):
    ancestor, other = random_sequences(rng, 2, 120)
    founders = [mutated(rng, ancestor, 0.2) for _ in range(3)] + [other]
    X = [mutated(rng, founder, 0.03) for founder in founders for _ in range(40)]
    assert_array_equal(homology_groups(X), np.repeat([0, 1], [120, 40]))


def test_dna_is_grouped_on_either_strand_and_not_by_chance(rng, either_way):
    X = random_sequences(rng, 40, 400, "ACGT")
    X += [reverse_complement(mutated(rng, X[0], 0.1, "ACGT")), X[1].replace("T", "U")]
    assert_array_equal(homology_groups(X), [*range(40), 0, 1])


def test_unrelated_peptides_do_not_chain_into_one_group(rng):
    X = random_sequences(rng, 1500, 9)
    groups = homology_groups([*X, X[0][:4] + "A" + X[0][5:]])
    assert np.bincount(groups).max() <= 3
    assert groups[0] == groups[-1]


def test_text_is_grouped_too(either_way):
    X = ["the quick brown fox jumps", "Pack my box with five jugs", "the quick brown föx jumps"]
    assert_array_equal(homology_groups(X, alphabet="text"), [0, 1, 0])


@pytest.mark.parametrize("threshold", [0, 40, "high"])
def test_a_threshold_is_a_share(threshold):
    with pytest.raises(SeqsvmError, match=r"homology threshold must be a number in \(0, 1\]"):
        homology_groups(["MKV"], threshold)


@pytest.mark.parametrize("capacity", [2**20, 2000])
def test_seeds_find_each_relative_with_no_more_than_its_exact_score(rng, capacity):
    targets = random_sequences(rng, 60, rng.integers(100, 200, 60))
    queries = [mutated(rng, text, 0.2) for text in targets[:20]] + targets[20:30] + ["", "W"]
    encoded = [residues_of(Sequences(side), "protein") for side in (targets, queries)]
    found, scores = SeedIndex(encoded[0], 8, capacity).search(encoded[1], 1)
    exact = biopython_scores(queries[:30], targets[:30]).diagonal()
    assert_array_equal(found[:, 0], [*range(30), -1, -1])
    assert (scores[:20, 0] <= exact[:20]).all()
    assert_array_equal(scores[20:30, 0], exact[20:])
