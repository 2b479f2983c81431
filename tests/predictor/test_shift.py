import json

import numpy as np
import pandas as pd
import pytest

from pipeline.predictor.drift import Drift
from pipeline.predictor.shift import Shift
from tests.model.test_estimator import NEW, X, Y, quick
from tests.samples import features_and_labels


@pytest.fixture(scope="module")
def model():
    return quick().fit(X, Y).model_


def findings(model, *chunks):
    shift = Shift(model, model.reference)
    for features in map(model.schema.parse, chunks):
        shift.count(features, model.predictions(features))
    return shift.findings()


def test_a_shift_inside_the_training_range_is_named(model):
    predictions, *features = findings(model, NEW.assign(age=85, smoker="yes"))
    assert predictions.startswith("the predictions have shifted: mean probability_sick 0.9")
    assert [text.split()[0] for text in features] == ["age", "smoker"]
    assert "100% of its values are above" in features[0]


def test_chunks_change_nothing(model):
    rows = NEW.assign(age=NEW["age"].clip(lower=70))
    assert findings(model, rows[:7], rows[7:]) == findings(model, rows) != []


@pytest.mark.parametrize("size", [1, 12, 50, 1000])
def test_an_ordinary_month_raises_no_alarm(model, size):
    assert not any(findings(model, features_and_labels(size, seed)[0]) for seed in range(1, 40))


def test_a_new_record_is_told_only_beyond_chance(model):
    def told(count):
        rows = NEW.copy()
        rows.loc[: count - 1, "age"] = 95
        drift = Drift(model, model.reference)
        drift.count(model.schema.parse(rows))
        return drift.findings()

    assert not told(1) and told(30) == ["age: 30 value(s) outside the training range"]


def test_the_reference_holds_no_rows_value(tmp_path):
    rows = pd.DataFrame({"level": np.random.default_rng(0).permutation(np.arange(60) ** 2 + 0.25)})
    quick().fit(rows, rows["level"] > 900).save(tmp_path)
    (spread,) = json.loads((tmp_path / "model.json").read_text())["reference"]["features"]
    assert len(spread["marks"]) == 5 and not np.isin(spread["marks"], rows["level"]).any()
