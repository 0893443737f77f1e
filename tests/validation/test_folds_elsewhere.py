"""Folds and permutations give the same result on other threads and on an executor's workers."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from seqsvm import SVC, KernelSearch, config, evaluate

LABELS = np.arange(200) % 2
X = np.random.default_rng(0).normal(size=(200, 100)) + 0.2 * LABELS[:, None]
MODELS = [GaussianNB(), SVC(), KernelSearch(SVC(), {"C": [0.1, 1], "gamma": ["scale", 1]}, cv=2)]


class Postbox(ThreadPoolExecutor):
    """One worker, and the size of each task that it was sent."""

    def __init__(self):
        super().__init__(1)
        self.sizes = []

    def submit(self, function, *arguments):
        self.sizes.append(len(pickle.dumps(arguments)))
        return super().submit(function, *arguments)


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_another_process_gives_the_same_result(model, processes):
    expected = evaluate(model, X, LABELS, 3, permutations=2)
    with config(executor=processes):
        assert evaluate(model, X, LABELS, 3, permutations=2).to_dict() == expected.to_dict()


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize(("folds", "permutations"), [(8, 0), (2, 8)])
def test_more_tasks_send_no_more_copies_of_the_data(model, folds, permutations):
    sent = []
    for factor in (1, 2):
        with Postbox() as executor, config(executor=executor):
            cv = folds if permutations else factor * folds
            evaluate(model, X, LABELS, cv, permutations=factor * permutations)
        sent.append(np.array(executor.sizes))
    assert len(sent[1]) >= len(sent[0]) + 8
    assert (sent[1] > X.nbytes / 10).sum() == (sent[0] > X.nbytes / 10).sum()


def test_permutations_of_a_large_set_take_turns_and_give_the_same_errors():
    errors = []
    for memory in ("1GB", "100KB"):
        with config(n_jobs=2, memory=memory):
            errors.append(evaluate(GaussianNB(), X, LABELS, 2, permutations=4).permuted_errors)
    assert_array_equal(*errors)
    assert len(set(errors[0])) > 1


def test_scikit_learns_settings_reach_the_threads():
    by_name = make_column_transformer(("passthrough", ["a"]))
    model = make_pipeline(StandardScaler(), by_name, GaussianNB())
    table = pd.DataFrame({"a": LABELS + X[:, 0] / 9, "b": X[:, 1]})
    with sklearn.config_context(transform_output="pandas"), config(n_jobs=2):
        assert evaluate(model, table, LABELS, 2, permutations=2).error == 0


def test_liblinears_folds_do_not_share_its_generator():
    model, scores = LinearSVC(C=0.1, dual=True, tol=0.01, random_state=0), []
    for n_jobs in (1, 4):
        with config(n_jobs=n_jobs):
            scores.append(evaluate(model, X, LABELS, 20).predictions["score"])
    assert_array_equal(*scores)
