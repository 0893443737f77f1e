import numpy as np
import pytest

from seqsvm import ExpressionClassifier, SeqsvmError


@pytest.fixture(scope="module")
def new(make_cohort):
    return make_cohort(seed=1)[0]


@pytest.fixture(scope="module", params=["average", 4])
def model(make_cohort, request):
    return ExpressionClassifier(request.param).fit(*make_cohort())


@pytest.mark.parametrize(
    "rescale",
    [
        pytest.param(lambda X: 2**X, id="unlogged"),
        pytest.param(lambda X: X * np.log10(2), id="log10"),
        pytest.param(lambda X: X - X.mean(), id="centred"),
        pytest.param(lambda X: X + np.log2(100), id="brighter"),
    ],
)
def test_another_scale_is_refused_even_in_one_sample_of_a_batch(model, new, rescale):
    mixed = new.copy()
    mixed.loc["S7"] = rescale(new).loc["S7"]
    with pytest.raises(SeqsvmError, match=r"another scale.*sample 'S7'.*expects logarithms"):
        model.predict(mixed)


def test_logs_are_refused_by_a_model_of_intensities(make_cohort, new):
    X, y = make_cohort()
    with pytest.raises(SeqsvmError, match="expects unlogged values"):
        ExpressionClassifier().fit(2**X, y).predict(new[:1])


def test_logged_ratios_are_refused_by_a_model_of_ratios():
    logs = np.random.default_rng(0).normal(-0.5, 1.2, (21, 300))
    model = ExpressionClassifier().fit(2 ** logs[1:], np.arange(20) % 2)
    with pytest.raises(SeqsvmError, match="% negative"):
        model.predict(logs[:1])


def test_unlogged_ratios_are_refused_by_a_model_of_log_ratios():
    logs = np.random.default_rng(0).normal(0, 0.7, (21, 300))
    model = ExpressionClassifier().fit(logs[1:], np.arange(20) % 2)
    with pytest.raises(SeqsvmError, match=r"negative .* times less often"):
        model.predict(2 ** logs[:1])


def test_another_platform_is_refused_though_its_probes_have_the_same_names(model, new):
    with pytest.raises(SeqsvmError, match=r"another scale or platform.*correlate"):
        model.predict(new[:1].set_axis(new.columns[::-1], axis=1))


def test_an_empty_training_sample_does_not_make_empty_samples_acceptable(make_cohort, new):
    X, y = make_cohort()
    model = ExpressionClassifier().fit(X.drop("S3").reindex(X.index), y)
    with pytest.raises(SeqsvmError, match="missing in sample 'S3'"):
        model.predict(new.drop("S3").reindex(new.index))


def test_another_base_is_refused_in_a_batch_of_log_ratios_and_doubted_in_one_sample(caplog):
    logs = np.random.default_rng(0).normal(0, 0.2, (24, 300))
    model = ExpressionClassifier().fit(logs[4:], np.arange(20) % 2)
    with pytest.raises(SeqsvmError, match="times as widely"):
        model.predict(logs[:4] * np.log2(10))
    model.predict(logs[:1] * np.log2(10))
    assert "may be on another scale" in caplog.text


def test_another_platform_is_refused(model, new):
    with pytest.raises(SeqsvmError, match="another platform"):
        model.predict(new.add_suffix("_at"))
    with pytest.raises(SeqsvmError, match="transpose"):
        model.predict(new.T)
    with pytest.raises(SeqsvmError, match="expecting 700 features"):
        model.predict(new.to_numpy()[:, 1:])


def test_the_signature_suffices_and_most_of_it_is_needed(model, new):
    signature = model.signature()["probe"]
    assert (model.decision_function(new[signature]) == model.decision_function(new)).all()
    with pytest.raises(SeqsvmError, match="missing from the input"):
        model.predict(new.drop(columns=signature[::2]))
    with pytest.raises(SeqsvmError, match="missing in sample 'S3'"):
        model.predict(new.drop("S3").reindex(new.index))


def test_a_few_absent_probes_are_imputed_with_a_warning(make_cohort, new, caplog):
    model = ExpressionClassifier().fit(*make_cohort())
    lacking = new.drop(columns=model.signature()["probe"][-20:])
    assert (model.predict(lacking) == model.predict(new)).all()
    assert "20 of the model's 512 probes" in caplog.text


@pytest.mark.parametrize("study", ["alon", "golub", "khan", "pomeroy", "spellman", "vantveer"])
def test_real_held_out_samples_raise_no_alarm(read_study, study):
    X, samples = read_study(study)
    y = samples.iloc[:, 0].to_numpy()
    even = np.arange(len(X)) % 2 == 0
    for train in (even, ~even):
        model = ExpressionClassifier().fit(X[train], y[train])
        assert np.isfinite(model.decision_function(X[~train])).all()
