import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV

from seqsvm import SVC, config, load, save
from seqsvm.kernels import Embedding
from seqsvm.kernels.features import language_model, network_files

RESIDUES = "LAGVSERTIDPKQNFYMHWCXBUZO"
WINDOW = 40


def draw(count, seed):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list(RESIDUES), n)) for n in rng.integers(1, WINDOW + 1, count)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A tiny ESM network with random weights."""
    if not find_spec("transformers"):
        pytest.skip("the embeddings extra is not installed")
    network_files._import_namesake()
    import torch
    from transformers import EsmConfig, EsmForMaskedLM, EsmTokenizer

    folder = tmp_path_factory.mktemp("esm")
    tokens = ["<cls>", "<pad>", "<eos>", "<unk>", *RESIDUES, "<mask>"]
    (folder / "vocab.txt").write_text("\n".join(tokens))
    EsmTokenizer(str(folder / "vocab.txt")).save_pretrained(folder)
    settings = EsmConfig(
        vocab_size=len(tokens),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=WINDOW + 4,
        position_embedding_type="rotary",
        token_dropout=True,
        initializer_range=0.5,
        pad_token_id=1,
        mask_token_id=len(tokens) - 1,
    )
    torch.manual_seed(0)
    EsmForMaskedLM(settings).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def plain(folder):
    """Mean pooling as the manual of transformers does it, one sequence at a time."""
    from transformers import AutoModel, AutoTokenizer

    network, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)

    def embed(s):
        return network(**tokenizer(s, return_tensors="pt")).last_hidden_state[0, 1:-1].mean(0)

    return lambda X: np.array([embed(s).tolist() for s in X])


@pytest.fixture
def embedded(monkeypatch):
    """The windows that go through a network during the test."""
    language_model.network.cache_clear()
    windows, sums = [], language_model.Network._sums
    monkeypatch.setattr(
        language_model.Network, "_sums", lambda *call: windows.extend(call[1]) or sums(*call)
    )
    return windows


def test_is_an_rbf_kernel_on_plain_embeddings(folder, plain, capfd):
    X, Y = [*draw(5, 0), "MJK"], draw(40, 1)
    new, training = plain(X), plain(Y)
    capfd.readouterr()
    with config(n_jobs=2):
        values = Embedding(str(folder))(X, Y)
    assert_allclose(values, rbf_kernel(new, training, 1 / (16 * training.var())), atol=1e-5)
    assert capfd.readouterr() == ("", "")


def test_a_network_with_absolute_positions_gives_plain_embeddings(folder, tmp_path):
    from transformers import AutoTokenizer, EsmConfig, EsmModel

    older = {"position_embedding_type": "absolute", "emb_layer_norm_before": True}
    network = EsmModel(EsmConfig.from_pretrained(folder, **older)).eval()
    tokenizer, X = AutoTokenizer.from_pretrained(folder), draw(4, 6)
    network.save_pretrained(tmp_path)
    shutil.copy(folder / "vocab.txt", tmp_path)
    states = [network(**tokenizer(x, return_tensors="pt")).last_hidden_state for x in X]
    expected = [state[0, 1:-1].mean(0).tolist() for state in states]
    assert_allclose(Embedding(str(tmp_path)).features(X), expected, atol=1e-4)


def test_the_folder_of_kernels_in_a_clone_does_not_hide_its_namesake():
    script = (
        "import sys; from seqsvm.kernels.features import network_files as files;"
        "files._import_namesake(); sys.exit(hasattr(sys.modules.get('kernels'), 'Spectrum'))"
    )
    assert not subprocess.call([sys.executable, "-c", script], cwd=Path(__file__).parents[2])


def test_long_sequences_are_windowed_and_empty_ones_are_zero(folder, plain):
    windows = ["MK" * 17, "W" * 33, "LDE" * 11]
    expected = np.average(plain(windows), axis=0, weights=[34, 33, 33])
    features = Embedding(str(folder)).features(["".join(windows).lower() + "*", ""])
    assert_allclose(features, [expected, np.zeros(16)], atol=1e-5)


def test_a_grid_search_embeds_each_distinct_sequence_once(folder, embedded):
    X = draw(12, 2) * 2
    search = GridSearchCV(SVC(kernel=Embedding(str(folder))), {"kernel__gamma": [0.1, 1]}, cv=2)
    search.fit(X, np.arange(24) % 2).predict(X)
    assert len(embedded) == len(set(X))


def test_memory_of_embeddings_is_bounded(folder, plain, embedded, monkeypatch):
    monkeypatch.setattr(language_model, "_REMEMBERED_BYTES", 3 * 16 * 4)
    X = draw(5, 3)
    for _ in range(2):
        assert_allclose(Embedding(str(folder)).features(X), plain(X), atol=1e-5)
    assert len(embedded) == 5 + 2


def test_a_saved_model_keeps_its_embeddings_and_knows_its_network(folder, embedded, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "esm")
    model, new = SVC(kernel=Embedding(copy)).fit(draw(12, 4), np.arange(12) % 2), draw(3, 5)
    expected = model.decision_function(new)
    save(model, tmp_path / "model")
    language_model.network.cache_clear()
    embedded.clear()
    assert_allclose(load(tmp_path / "model").decision_function(new), expected, atol=1e-5)
    assert len(embedded) == len(new)
    (copy / "vocab.txt").write_text("changed")
    with pytest.raises(ValueError, match="not the one that this kernel was fitted with"):
        load(tmp_path / "model").predict(new)


def test_a_hub_model_stays_at_the_commit_it_was_fitted_with(folder, monkeypatch):
    asked = []

    def download(name, revision, allow_patterns):
        asked.append((name, revision))
        return str(folder)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    kernel = Embedding("example/esm").fit(["MKV", "MW"])
    assert (kernel.model_, kernel.revision_) == ("example/esm", folder.name)
    assert asked == [("example/esm", None), ("example/esm", folder.name)]


def test_code_beside_the_weights_never_runs(folder, plain, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "esm")
    (copy / "custom.py").write_text("raise SystemExit")
    settings = json.loads((copy / "config.json").read_text())
    settings["auto_map"] = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    (copy / "config.json").write_text(json.dumps(settings))
    assert_allclose(Embedding(str(copy)).features(["MKV"]), plain(["MKV"]), atol=1e-5)


def test_refuses_pickled_and_incomplete_weights(folder, tmp_path):
    import torch
    from safetensors.torch import load_file, save_file

    copy, weights = (
        shutil.copytree(folder, tmp_path / "esm"),
        load_file(folder / "model.safetensors"),
    )
    torch.save(weights, copy / "pytorch_model.bin")
    (copy / "model.safetensors").unlink()
    with pytest.raises(ValueError, match="safetensors format"):
        Embedding(str(copy))(["MKV"])
    del weights["esm.encoder.layer.0.output.dense.weight"]
    save_file(weights, copy / "model.safetensors", {"format": "pt"})
    with pytest.raises(ValueError, match="lacks the weights"):
        Embedding(str(copy))(["MKV"])


def test_refuses_dna():
    with pytest.raises(ValueError, match="reads proteins"):
        Embedding()(["ACGTACGT"])


def test_says_how_to_install_the_extra(monkeypatch):
    monkeypatch.setattr(network_files, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r"pip install .seqsvm\[embeddings\]"):
        Embedding()(["MKV"])
