"""`naim export`, run by ONNX Runtime in a process that cannot import torch or this package."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipeline import NAIMClassifier, NAIMRegressor, NAIMSurvival
from pipeline.cli import main
from tests.samples import features_and_labels, follow_up, stays

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"layers": 2, "d_feedforward": 16, "max_epochs": 5}


@pytest.fixture
def exported(tmp_path):
    """A function from a model and rows to the file's outputs and metadata."""

    def run(model, rows):
        path = tmp_path / "model.onnx"
        if not path.exists():
            model.save(tmp_path / "model")
            main(["export", "--model", str(tmp_path / "model"), "-o", str(path)])
            assert str(Path(__file__).parents[2]).encode() not in path.read_bytes()
        text = [name for name in rows if rows[name].dtype.kind != "f"]
        cells = json.dumps(rows.fillna(dict.fromkeys(text, "")).to_dict("list"))
        command = [sys.executable, "-I", Path(__file__).with_name("run_alone.py"), path]
        output = subprocess.run(command, input=cells, text=True, stdout=subprocess.PIPE, check=True)
        return json.loads(output.stdout)

    return run


def hard(rows):
    """With a row of nothing, an unseen category, and values beyond either end."""
    rows.iloc[0] = None
    rows.loc[1:3, "ward"] = "west"
    rows.loc[4:5, "age"] = [-5e3, 1e300]
    return rows


def test_an_ensemble_of_classes_agrees_whatever_the_spelling(exported):
    def with_odd_columns(rows, streets, genes, grades):
        rng = np.random.default_rng(0)
        words = {"street": streets, "gene": genes, "grade": grades}
        return rows.assign(
            **{name: rng.choice(each, len(rows)) for name, each in words.items()},
            coded=rng.choice([-999.0, 1, 2.5, 3], len(rows)),
            never=np.nan,
            probabilities=rng.normal(size=len(rows)),
        )

    rows, labels = features_and_labels(400)
    streets, genes, grades = (
        ["Große Straße", "ÉCOLE (a+b)", "5 µg"],
        ["AA", "Aa", "Bb"],
        ["1", "2.5"],
    )
    columns = {"gene": {"exact": True}, "grade": "categorical", "coded": {"missing": ["-999"]}}
    model = NAIMClassifier.plus(max_epochs=5, decision="f1", columns=columns | {"never": "numeric"})
    model.fit(with_odd_columns(rows, streets, genes, grades), labels)

    new = with_odd_columns(
        features_and_labels(200, seed=1)[0].replace({"yes": " TRUE", "north": "North."}),
        [*streets, " GROSSE  STRASSE", "e\u0301cole (a+b)", "ÉCOLE aab", "?"],
        [*genes, "aa", "bb"],
        [*grades, "1.0", "2.50", "10", "01", "215"],
    )
    found = exported(model, hard(new))
    np.testing.assert_allclose(found["probabilities_"], model.predict_proba(new), atol=1e-5, rtol=0)
    assert (found["classes"], found["threshold"]) == (["sick", "well"], model.threshold_)
    assert list(found["schema"]["columns"]) == list(new)
    assert exported(model, new[7:8])["probabilities_"][0] == pytest.approx(
        found["probabilities_"][7]
    )


def test_a_number_agrees(exported):
    model, new = NAIMRegressor(**QUICK, scaling="minmax").fit(*stays()), hard(stays(seed=1)[0])
    np.testing.assert_allclose(exported(model, new)["prediction"], model.predict(new), rtol=1e-5)


def test_a_time_to_an_event_agrees(exported):
    model = NAIMSurvival.plus(**QUICK | {"layers": 1}).fit(*follow_up())
    found = exported(model, new := hard(follow_up(seed=1)[0]))
    np.testing.assert_allclose(found["risks"], model.predict_risk(new), atol=1e-5, rtol=0)
    np.testing.assert_allclose(found["prediction"], model.predict(new), atol=1e-5, rtol=0)
    assert found["horizons"] == model.horizons_


def test_a_format_1_model_agrees(exported):
    folder = Path(__file__).parents[1] / "data/format_1"
    model, new = NAIMClassifier.load(folder), hard(pd.read_csv(folder / "expected.csv"))
    seconds = (pd.to_datetime(new["seen"]) - pd.Timestamp(0)).dt.total_seconds()
    found = exported(model, new.assign(seen=seconds))["probabilities"]
    np.testing.assert_allclose(found, model.predict_proba(new), atol=1e-5, rtol=0)


def test_what_is_lacking_is_named(tmp_path, monkeypatch):
    with pytest.raises(SystemExit, match=r"must end in \.onnx"):
        main(["export", "--model", str(tmp_path), "-o", str(tmp_path / "model.json")])
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(SystemExit, match="pip install onnx onnxscript"):
        main(["export", "--model", str(tmp_path), "-o", str(tmp_path / "model.onnx")])
