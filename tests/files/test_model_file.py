import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from Bio.Align import substitution_matrices
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import seqsvm
from seqsvm import SVC, FormatError, SeqsvmError, kernels, load, save
from seqsvm.pipelines.files.model_file import load_with_metadata
from seqsvm.pipelines.files.model_state import CLASSES, is_saveable

VECTORS = np.random.default_rng(0).normal(size=(24, 6)) + np.arange(24)[:, None] % 2
LABELS = np.arange(24) % 2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.seqsvm"


def through_a_file(value, path):
    """Save `value` as a fitted attribute and load it."""
    holder = kernels.Linear()
    holder.value_ = value
    save(holder, path)
    return load(path).value_


def repack(path, change):
    """Rewrite the members of a model file, with sound checksums."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, change(content))


def test_the_allow_list_is_the_public_classes():
    public = [getattr(face, name) for face in (seqsvm, kernels) for name in face.__all__]
    classes = [c for c in public if isinstance(c, type) and not issubclass(c, Exception)]
    modules = {c.__name__: c.__module__ for c in classes}
    assert set(modules) ^ set(CLASSES) == {"Kernel", "Evaluation", "Sequences", "Calibration"}
    assert all(CLASSES.get(name, module) == module for name, module in modules.items())


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**70, -0.0, float("inf"), float("nan"), "é\ud800", b"\xff"],
        {1: (2, [3]), ("a", 1.5): {"type": "SVC"}},
        [np.float32(0.1), np.float64(0.1), np.int8(-1), np.str_("a"), np.bool_(True)],
        np.asfortranarray(np.arange(6, dtype=np.uint16).reshape(2, 3)),
        np.empty((0, 3)),
        np.array(["2020-01-01"], "datetime64[D]"),
        np.array([["a", 1], [None, 0.5]], object),
        pd.Series([1.5, 2.0], ["a", "b"], name="weight"),
        pd.DataFrame({"kernel": ["a", "b"], 3: [1, 2]}, pd.Index([5, 6], name="rank")),
        pd.MultiIndex.from_tuples([("a", 1)], names=["x", "y"]),
        substitution_matrices.load("PAM30"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_state_keeps_its_types(path, value):
    loaded = through_a_file(value, path)
    assert (type(loaded), repr(loaded)) == (type(value), repr(value))


def test_sparse_state(path):
    matrix = sparse.random(5, 7, 0.3, random_state=0)
    assert_array_equal(through_a_file(matrix, path).toarray(), matrix.toarray())


@pytest.mark.parametrize(
    "classes", [["007", "7"], [-1, 1], [False, True], [1.0, 2.0], np.array(["a", "é"], object)]
)
def test_labels_keep_their_type(path, classes):
    model = SVC().fit(VECTORS, np.asarray(classes)[LABELS])
    save(model, path)
    assert_array_equal(load(path).predict(VECTORS), model.predict(VECTORS), strict=True)


def test_the_same_model_gives_the_same_bytes(path, tmp_path):
    save(SVC().fit(VECTORS, LABELS), path, {"files": ["a.fa"]})
    save(load(path), tmp_path / "again", {"files": ["a.fa"]})
    assert path.read_bytes() == (tmp_path / "again").read_bytes()
    model, about = load_with_metadata(path)
    assert (type(model), about["metadata"]) == (SVC, {"files": ["a.fa"]})


def test_a_compressed_model(tmp_path):
    assert_array_equal(through_a_file(np.arange(3), tmp_path / "model.gz"), [0, 1, 2])


def test_loading_imports_only_what_the_file_uses(path):
    save(kernels.Spectrum(), path)
    script = f"import seqsvm, sys; seqsvm.load({str(path)!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "kmers.spectrum" in modules and "seqsvm.machines" not in modules


def my_kernel(X, Y):
    return X @ Y.T


class Mine(SVC):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(kernel=my_kernel), "SVC.kernel is my_kernel"),
        (seqsvm.RFE(LogisticRegression()), "RFE.estimator is LogisticRegression"),
        (LogisticRegression(), "LogisticRegression is not"),
        (Mine(), "Mine is not"),
    ],
)
def test_code_is_refused_by_name(path, model, message):
    path.write_text("old")
    with pytest.raises(SeqsvmError, match=message):
        save(model, path)
    assert path.read_text() == "old"


def pickled_array():
    np.save(stream := io.BytesIO(), np.array([{}]))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.replace(b'"Linear"', b'"os.system"'), "unknown class, 'os.system'"),
        (lambda c: c.replace(b'"format_version": 1', b'"format_version": 2'), "Upgrade"),
        (lambda c: c.replace(b'"value_"', b'"__class__"'), "attribute that no model has"),
        (lambda c: c.replace(b'"value_"', b'"gram"'), "attribute that no model has"),
        (lambda c: c.replace(b"(3,), }" + b" " * 12, b"(3000000000000,), }"), "false size"),
        (lambda c: c + b" " * 10**7, "false size"),
        (lambda c: c.replace(b"arrays/1", b"arrays/0"), "damaged"),
        (lambda c: pickled_array() if c.startswith(b"\x93") else c, "kind that no model has"),
        (lambda c: c.replace(b"(4,), }", b"(2,2),}"), "changed after it was saved"),
        (lambda c: c.replace(b'"value_"', b'"other_"'), "changed after it was saved"),
        (lambda c: json.dumps({"other": 1}), "not a seqsvm model"),
        (lambda c: b"[" * 2000, "damaged"),
    ],
)
def test_false_files_are_refused(path, change, message):
    through_a_file([np.arange(3), np.arange(4)], path)
    repack(path, lambda content: content)
    assert is_saveable(load(path))
    repack(path, change)
    with pytest.raises(FormatError, match=f"model.seqsvm.*{message}"):
        load(path)


def test_no_damaged_byte_goes_unnoticed(path):
    through_a_file(np.arange(3.0), path)
    sound = path.read_bytes()
    for at in range(len(sound)):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        try:
            assert_array_equal(load(path).value_, [0, 1, 2])  # a byte that nothing reads
        except FormatError:
            continue
    path.write_bytes(sound[:-1])
    with pytest.raises(FormatError, match="damaged"):
        load(path)
