"""Model files that each released format wrote must go on predicting what they did."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import imbfw
from imbfw.core.components.registry import installed
from imbfw.core.storage.model.file import FORMAT

SAMPLES = Path(__file__).parent / "samples"
DATA = SAMPLES / "data"
KEPT = {
    (version, name): expected
    for version in range(1, FORMAT + 1)
    for name, expected in json.loads((SAMPLES / str(version) / "predictions.json").read_text()).items()
}


def assert_predicts(model, expected):
    found = model.predict(DATA / expected["file"], expected.get("edges") and DATA / expected["edges"])
    assert list(map(str, found.classes)) == expected["classes"]
    np.testing.assert_allclose(found.probabilities, expected["probabilities"], atol=1e-3)
    assert np.array_equal(found.labels, expected.get("labels", np.argmax(expected["probabilities"], axis=1)))


@pytest.mark.parametrize(("version", "name"), KEPT)
def test_a_kept_model_predicts_the_same_and_does_once_saved_again(version, name, tmp_path):
    model = imbfw.load(SAMPLES / str(version) / f"{name}.model")
    model.save(tmp_path / "again.model")

    assert_predicts(model, KEPT[version, name])
    assert_predicts(imbfw.load(tmp_path / "again.model"), KEPT[version, name])


def test_the_current_format_has_a_sample_of_every_method():
    used = {imbfw.load(path).method.use for path in (SAMPLES / str(FORMAT)).glob("*.model")}

    assert used == set(installed().names("method"))


@pytest.mark.parametrize("name", ["table", "graph", "graph-labels", "graph-bare"])
def test_a_model_of_rows_with_ids_predicts_the_same(name):
    model = imbfw.load(SAMPLES / "1" / f"{name}.model")

    found = model.predict(DATA / "rows.csv", None if name == "table" else DATA / "edges.csv").frame()

    pd.testing.assert_frame_equal(found, pd.read_csv(SAMPLES / "1" / f"{name}.csv"), check_dtype=False, atol=1e-3)
