import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import expm

from seqsvm import SVC, config, load, save
from seqsvm.kernels import Diffusion

NAMES = ["a", "b", "c", "d"]
EDGES = [("a", "b", 2), ("b", "c", 1), ("c", "d", 0.5)]
MATRIX = np.array([[0, 2, 0, 0], [2, 0, 1, 0], [0, 1, 0, 0.5], [0, 0, 0.5, 0]])


def heat(adjacency, beta):
    return expm(-beta * (np.diag(adjacency.sum(axis=1)) - adjacency))


@pytest.mark.parametrize("beta", [0, 1e-4, 0.3, 5, 300])
@pytest.mark.parametrize("density", [0.004, 0.5])
def test_equals_the_matrix_exponential(density, beta):
    rng = np.random.default_rng(0)
    adjacency = rng.random((200, 200)) * (rng.random((200, 200)) < density)
    adjacency += adjacency.T
    expected, (X, Y) = heat(adjacency, beta), (rng.integers(200, size=n) for n in (40, 19))
    kernel = Diffusion(sparse.coo_matrix(adjacency), beta).fit(Y)
    assert_allclose(kernel(X, Y), expected[np.ix_(X, Y)], atol=1e-11)
    assert_allclose(kernel(Y, X), expected[np.ix_(Y, X)], atol=1e-11)
    assert_allclose(kernel(X), expected[np.ix_(X, X)], atol=1e-11)
    assert_allclose(kernel.diagonal(X), expected[X, X], atol=1e-11)
    assert_array_equal(kernel(X), kernel(X).T)


def test_a_graph_too_large_for_a_dense_matrix():
    path = sparse.diags_array([np.ones(99_999)] * 2, offsets=[-1, 1])
    short = path.tocsr()[:60, :60].toarray()
    assert_allclose(Diffusion(path, 2)(range(3)), heat(short, 2)[:3, :3], atol=1e-13)


def test_a_small_memory_budget_rules_out_the_dense_method():
    with config(memory=100):
        assert_allclose(Diffusion(EDGES, 40)(NAMES), heat(MATRIX, 40), atol=1e-13)
        with pytest.raises(ValueError, match=r"4 nodes needs .* GB"):
            Diffusion(EDGES, 1e18)(NAMES)


def test_heat_spreads_evenly_in_the_end():
    assert_allclose(Diffusion(EDGES, 1e18)(NAMES), 0.25)


@pytest.mark.parametrize(
    ("graph", "nodes"),
    [
        (EDGES, None),
        ([*EDGES, ("b", "a", 2), ("a", "a", 7)], None),
        ([("a", "b", 2), ("b", "c"), ("c", "d", 0.5)], None),
        (np.array(EDGES), None),
        (pd.DataFrame(EDGES), None),
        (pd.DataFrame(MATRIX, NAMES, NAMES), None),
        (MATRIX, NAMES),
        (sparse.csr_array(MATRIX), NAMES),
    ],
)
def test_every_form_of_one_graph(graph, nodes):
    assert_allclose(Diffusion(graph, 0.7, nodes=nodes)(NAMES), heat(MATRIX, 0.7), atol=1e-14)


def test_small_tables_are_told_apart():
    path = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    for graph in (path, [(0, 1), (1, 2)], np.array([[0, 1], [1, 2]])):
        assert_allclose(Diffusion(graph)([[0], [1], [2]]), heat(path, 1), atol=1e-14)


def test_names_keep_their_types_and_lone_nodes_can_be_added():
    values = Diffusion([(1, "b")], nodes=["1"])([1, "b", "1"])
    assert_allclose(values, heat(np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]]), 1), atol=1e-14)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([("a", "x")], "no node 'b'"),
        (np.triu(MATRIX), "not symmetric"),
        (sparse.csr_array((2, 3)), "a row and a column"),
        ([("a", "b", -1)], "not negative"),
        ([("a", "b", np.nan)], "finite"),
        ([("a", "b", 1), ("b", "a", 2)], "two weights"),
        ([("a", "b"), ("c",)], "Edge number 2"),
        ([], "no edges"),
        ("edges.tsv", "list of edges"),
    ],
)
def test_refuses_bad_graphs(graph, message):
    with pytest.raises(ValueError, match=message):
        Diffusion(graph)(["a", "b"])


@pytest.mark.parametrize(("graph", "nodes"), [(EDGES, None), (sparse.csr_matrix(MATRIX), NAMES)])
def test_a_model_labels_nodes_and_is_saved(graph, nodes, tmp_path):
    model = SVC(kernel=Diffusion(graph, nodes=nodes)).fit(["a", "d"], ["left", "right"])
    save(model, tmp_path / "model")
    assert model.predict(["b", "d"]).tolist() == ["left", "right"]
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_allclose(copy.decision_function(NAMES), model.decision_function(NAMES))
