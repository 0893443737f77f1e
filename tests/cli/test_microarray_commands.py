import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import seqsvm

TRAIN = ["microarray", "train", "m.tsv", "--labels", "s.tsv", "-o", "model"]
EVALUATE = ["microarray", "evaluate", "m.tsv", "--labels", "s.tsv"]


def test_evaluate_gives_what_python_gives(run, cohort):
    values, samples = cohort
    options = ["--cv", 3, "--seed", 4, "--groups", "patient", "--positive", "ill"]
    printed = json.loads(run(*EVALUATE, *options, "--json", "--predictions", "held.tsv").out)
    model = seqsvm.ExpressionClassifier(random_state=4)
    expected = seqsvm.evaluate(model, values, samples.state, 3, samples.patient, 4, positive="ill")
    for name in ("n_samples", "error", "balanced_error", "auc", "majority_error", "positive"):
        assert printed[name] == getattr(expected, name)
    held = pd.read_csv("held.tsv", sep="\t")
    assert_allclose(held["score_ill"], expected.predictions["score"], rtol=1e-5)


def test_evaluate_prints_a_verdict_and_the_curve_and_writes_a_page(run, cohort):
    done = run(*EVALUATE, "--where", "part=train", "--report", "page.html")
    assert "balanced leave-one-out. The positive class is 'well'." in done.out
    assert "Error against probes remaining" in done.out
    page = Path("page.html").read_text()
    assert "18 of 24 samples have part=train" in page and "--report page.html" in page


def test_follow_up_covariates_and_a_test_set(run, cohort):
    labels = ["--time", "months", "--event", "died", "--horizon", 60, "--covariates", "age"]
    parts = ["--where", "part=train", "--test-where", "part=test", "--groups", "patient"]
    done = run(*EVALUATE, *labels, *parts, "--permutations", 3, "--json", "--quiet")
    result = json.loads(done.out)
    assert (result["n_samples"], result["error"], result["positive"]) == (6, 0, "relapse")
    assert "covariates only" in [row["baseline"] for row in result["baselines"]]
    assert len(result["permuted_errors"]) == 3
    assert "Warning: The test set is not independent" in done.err and "'P40', 'P41'" in done.err


def test_options_reach_the_model(run, cohort):
    options = "--probes 4,8 --selection filter --statistic golub --most-variable 50 -C 2 --log no"
    run(*TRAIN, *options.split(), "--impute", "median", "--quantile")
    expected = {"n_probes": [4, 8], "selection": "filter", "statistic": "golub", "C": 2}
    expected |= {"most_variable": 50, "log": "no", "impute": "median", "quantile": True}
    parameters = seqsvm.load("model").get_params()
    assert {name: parameters[name] for name in expected} == expected


@pytest.mark.parametrize("positive", ["ill", "well"])
def test_scores_and_weights_favour_the_positive_class(run, cohort, positive):
    _, samples = cohort
    run(*TRAIN, "--positive", positive, "--probes", 5)
    table = run("predict", "model", "m.tsv", "--all-classes").table
    assert list(table["id"]) == list(samples.index)
    assert list(table["prediction"]) == list(samples.state)
    assert list(table[f"score_{positive}"] > 0) == list(samples.state == positive)
    assert_allclose(
        table["probability"], table[["probability_ill", "probability_well"]].max(axis=1)
    )

    signature = run("explain", "model").table
    assert sorted(signature["probe"]) == ["g0", "g1", "g2", "g3", "g4"]
    assert set(signature["favours"]) == {"ill"}
    assert set(np.sign(signature["weight"])) == {1 if positive == "ill" else -1}

    terms = run("explain", "model", "m.tsv", "--top", 2).table
    totals = terms.groupby("id", sort=False)["contribution"].sum()
    assert_allclose(totals, table[f"score_{positive}"], atol=1e-4)


def test_one_new_patient_with_covariates(run, refused, cohort):
    values, _ = cohort
    run(*TRAIN, "--covariates", "age")
    values.iloc[[3], ::-1].T.to_csv("patient.csv", index_label="probe")
    alone = run("predict", "model", "patient.csv", "--clinical", "s.tsv").out.splitlines()
    assert alone[1] == run("predict", "model", "m.tsv", "--clinical", "s.tsv").out.splitlines()[4]
    assert "'age'" in refused("predict", "model", "patient.csv")
    (2**values).T.to_csv("raw.csv", index_label="probe")
    message = refused("predict", "model", "raw.csv", "--clinical", "s.tsv")
    assert "raw.csv: The input is on another scale" in message


def test_inspect(run, cohort):
    run(*TRAIN, "--probes", 5)
    facts = json.loads(run("inspect", "model", "--json").out)
    assert facts["files"] == ["m.tsv", "s.tsv"]
    assert (facts["target"], facts["positive"], facts["n_samples"]) == ("state", "well", 24)
    assert "ill (12)" in run("inspect", "model").out


def test_models_saved_from_python(run, refused, cohort):
    values, samples = cohort
    seqsvm.save(seqsvm.ExpressionClassifier().fit(values, samples.state), "fitted")
    assert list(run("predict", "fitted", "m.tsv").table["prediction"]) == list(samples.state)
    for model, cause in [(seqsvm.SVC(), "seqsvm.load"), (seqsvm.ExpressionClassifier(), "never")]:
        seqsvm.save(model, "other")
        assert type(model).__name__ in run("inspect", "other").out
        assert cause in refused("predict", "other", "m.tsv")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--target stat", "Did you mean 'state'?"),
        ("--positive il", "Did you mean 'ill'?"),
        ("--where state=ill", "one class"),
        ("--probes many", "--probes takes"),
        ("--groups=", "--groups was given an empty value"),
        ("--target age", "is a quantity"),
        ("--cv lo", "no way to split"),
        ("--time months", "need all of"),
        ("--test m.tsv", "both trained and tested on"),
        ("--test-labels s.tsv", "needs a test set"),
        ("--labels s.cls --test other.tsv", "by position"),
        ("--report s.tsv", "also an input"),
        ("--labels absent.tsv --report nowhere/page.html", "there is no folder"),
    ],
)
def test_bad_input_to_microarray(refused, cohort, arguments, cause):
    assert cause in refused(*EVALUATE, *arguments.split())
