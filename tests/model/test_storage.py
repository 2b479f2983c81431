from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipeline import NAIMClassifier
from pipeline.errors import InputError
from tests.model.test_estimator import NEW, X, Y, quick

VERSION_1 = Path(__file__).parents[1] / "data" / "format_1"
VERSION_2 = VERSION_1.with_name("format_2")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("make", [quick, NAIMClassifier.plus])
def test_one_seed_gives_the_same_bytes(tmp_path, make):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        make(max_epochs=3, dropout=0.1, random_state=seed).fit(X, Y).save(tmp_path / name)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert (
        contents(tmp_path / "a")["weights.safetensors"]
        != contents(tmp_path / "c")["weights.safetensors"]
    )


@pytest.mark.parametrize(
    "labels",
    [
        Y,
        Y == "sick",
        (Y == "sick").astype("boolean"),
        np.arange(300) % 3 * 10 - 5,
        Y.astype("category"),
    ],
)
def test_labels_and_predictions_survive(tmp_path, labels):
    model = NAIMClassifier.plus(max_epochs=2, class_weight={next(iter(labels)): 2}).fit(X, labels)
    model.save(tmp_path)
    loaded = NAIMClassifier.load(tmp_path)
    np.testing.assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    np.testing.assert_array_equal(loaded.predict(NEW), model.predict(NEW), strict=True)
    assert list(map(repr, loaded.classes_.tolist())) == list(
        map(repr, sorted(set(labels.tolist())))
    )


def test_format_1_keeps_opening():
    rows = pd.read_csv(VERSION_1 / "expected.csv")
    model = NAIMClassifier.load(VERSION_1)
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], rows["probability_well"], atol=1e-5)
    assert model.predict(rows).tolist() == rows["prediction"].tolist()


def test_format_2_keeps_opening():
    rows = pd.read_csv(VERSION_2 / "expected.csv")
    model = NAIMClassifier.load(VERSION_2)
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], rows["probability_well"], atol=1e-5)
    assert model.predict(rows).tolist() == rows["prediction"].tolist()
    without = model.predict_proba(rows.drop(columns="age"), absent=["age"])[:, 1]
    np.testing.assert_allclose(without, rows["without_age"], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (
            "model.json",
            lambda b: b.replace(b'"format_version": 1', b'"format_version": 99'),
            "version 99.*Upgrade",
        ),
        ("model.json", lambda b: b[:200], "damaged"),
        ("model.json", lambda b: b.replace(b"north", b"nord"), "damaged"),
        ("weights.safetensors", lambda b: b[:-1] + bytes([b[-1] ^ 1]), "damaged"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(tmp_path, name, damage, message):
    for file, content in contents(VERSION_1).items():
        (tmp_path / file).write_bytes(damage(content) if file == name else content)
    with pytest.raises(InputError, match=message):
        NAIMClassifier.load(tmp_path)
