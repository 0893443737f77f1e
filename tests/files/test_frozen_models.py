"""Models saved by earlier releases still open, and predict what they did then."""

import json
import re
import zipfile

import numpy as np
import pytest
from files.freezing import FOLDER, fit, outputs, recipes
from numpy.testing import assert_allclose, assert_array_equal

from seqsvm import load, save
from seqsvm.pipelines.files.model_state import CLASSES

FROZEN = sorted(FOLDER.glob("*.seqsvm"))


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: path.stem)
def test_a_frozen_model_predicts_as_it_did(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    found = outputs(load(path), expected["samples"])
    assert expected["outputs"]
    for method, values in expected["outputs"].items():
        if np.asarray(values).dtype.kind == "f":
            assert_allclose(found[method], values, rtol=1e-4, atol=1e-5)
        else:
            assert found[method] == values


def test_every_class_is_in_a_frozen_model():
    frozen = set()
    for path in FROZEN:
        frozen.update(re.findall(r'"type": "(\w+)"', zipfile.Path(path, "model.json").read_text()))
    assert not set(CLASSES) - frozen, "Add a recipe to freezing.py, and run it."
    assert set(recipes()) <= {path.stem for path in FROZEN}, "Run freezing.py."


@pytest.mark.parametrize("name", sorted(set(recipes()) - {"Embedding"}))  # which needs a network
def test_a_model_saved_today_predicts_exactly_the_same(tmp_path, name):
    model, new = fit(*recipes()[name])
    save(model, tmp_path / "model")
    loaded = outputs(load(tmp_path / "model"), new)
    for method, values in outputs(model, new).items():
        assert_array_equal(loaded[method], values)
