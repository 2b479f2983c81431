"""A row's answer depends on that row and the model alone, whichever way it comes in."""

import json
import urllib.request

import numpy as np
import pandas as pd
import pytest

from pipeline import NAIMClassifier
from pipeline.cli import main
from pipeline.errors import InputError, UnusualValuesWarning
from pipeline.files import delimited
from pipeline.tracking.registry import package
from tests.project.driver import Project, free_port
from tests.samples import features_and_labels

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

QUICK = {"layers": 1, "d_feedforward": 16, "max_epochs": 15, "learning_rate": 0.02}
TRAINED_ON = {
    "weight": ["0.937", "2.125", "3.5", ""],
    "income": ["1.250", "950", "12.400,5", "NA"],
    "visit": ["01/12/2023", "25/03/2023", "07/11/2023", ""],
    "smoker": ["yes", "no", "no", "?"],
    "gene": ["AA", "Aa", "aa", "AA"],
}
# Many of these, read as evidence about their column, would change what the others mean.
LATER = {
    "weight": ["2.125", "50,5", "0,5", "<0.5", "3", "", 1.015, None],
    "income": ["1.250", "0.5", "1,250", "950", "n/a", 2.5],
    "visit": ["01/12/2023", "02/03/23", "2023-05-13", "13MAY2023", "", None],
    "smoker": ["yes", " No", "false", "often", "", True, 1, 0],
    "gene": ["AA", "Aa", "aa", "aA", "Bb", None],
}
EXTRA = {"codes": ["1,2", "2,3"], "score": ["0,5", "1.070,5"], "admitted": ["05/13/2023"]}
ONE = {"weight": 2.125, "income": 950, "visit": "2023-12-01", "smoker": "no", "gene": "AA"}


def draw(choices, rows, rng):
    cells = {
        name: [some[i] for i in rng.integers(len(some), size=rows)]
        for name, some in choices.items()
    }
    return pd.DataFrame(cells, dtype=object)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    table = draw(TRAINED_ON, 200, np.random.default_rng(0))
    signs = sum((table[name] == some[0]).astype(int) for name, some in TRAINED_ON.items())
    folder = tmp_path_factory.mktemp("replay")
    NAIMClassifier(**QUICK).fit(table, signs > 1).save(folder / "model")
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return NAIMClassifier.load(folder / "model")


@pytest.fixture(scope="module")
def post(folder):
    def send(records):
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations",
            json.dumps({"dataframe_records": records}).encode(),
            {"Content-Type": "application/json"},
        )
        with urllib.request.urlopen(request) as response:
            return pd.DataFrame(json.load(response)["predictions"])

    package(folder / "model", folder / "served")
    port = free_port()
    command = f"mlflow models serve -m served --env-manager local --host 127.0.0.1 --port {port}"
    with Project(folder).serving(f"{command} > log 2>&1", port, MLFLOW_DISABLE_TELEMETRY="true"):
        yield send


def test_other_rows_extra_columns_and_chunks_change_no_answer(folder, model, post, monkeypatch):
    def alone(rows):
        return [model.predict_proba(row)[0, 1] for row in rows.to_dict("records")]

    def from_command_line(rows):
        rows.to_csv(folder / "new.csv", index=False, sep=rng.choice([",", ";", "\t"]))
        monkeypatch.setattr(delimited, "BLOCK_SIZE", int(rng.choice([200, 500, 1 << 20])))
        paths = [str(folder / name) for name in ("new.csv", "out.csv", "model")]
        main(["predict", paths[0], "-o", paths[1], "--model", paths[2]])
        return pd.read_csv(paths[1])["probability_True"]

    for seed in range(12):
        rng = np.random.default_rng(seed)
        rows = draw(LATER, rng.integers(2, 25), rng)
        expected = alone(rows)
        assert np.ptp(expected) > 0.01
        crowded = rows.join(draw(EXTRA, len(rows), rng)).sample(frac=1, axis=1, random_state=seed)
        np.testing.assert_allclose(model.predict_proba(crowded)[:, 1], expected, atol=1e-5)
        answers = post(crowded.to_dict("records"))["probability_True"]
        np.testing.assert_allclose(answers, expected, atol=1e-5)
        as_text = alone(rows.astype("str"))
        np.testing.assert_allclose(from_command_line(crowded), as_text, atol=1e-5)


def test_unusual_cells_are_told_in_python_and_over_http(model, post, recwarn):
    rows = [ONE, ONE | {"weight": 740, "smoker": "often"}]
    model.predict(ONE)
    assert not recwarn
    with pytest.warns(UnusualValuesWarning, match=r"weight: 1 value.*far outside; smoker.*'often'"):
        model.predict(rows)
    assert post(rows)["warnings"].tolist() == [
        "",
        "weight: far outside the training range; "
        "smoker: 'often' is an unseen category, treated as missing",
    ]


def test_one_row_may_be_a_dict_or_a_series_and_no_may_be_false(model):
    expected = model.predict_proba(pd.DataFrame([ONE]))
    for row in ONE, pd.Series(ONE), ONE | {"smoker": False}, ONE | {"smoker": 0}:
        np.testing.assert_allclose(model.predict_proba(row), expected, atol=1e-6)


def test_labels_from_cut_work_and_counts_are_classes_only_if_stated(tmp_path):
    X, _ = features_and_labels(120)
    quick, stay = NAIMClassifier(**QUICK | {"max_epochs": 1}), np.arange(120) % 30
    bands = pd.cut(pd.Series(stay), [-1, 10, 30])
    quick.fit(X, bands).save(tmp_path)
    assert NAIMClassifier.load(tmp_path).classes_.tolist() == ["(-1, 10]", "(10, 30]"]
    assert quick.score(X, bands) == np.mean(quick.predict(X) == bands.astype(str))
    with pytest.raises(InputError, match=r"looks continuous.*pd\.Categorical"):
        quick.fit(X, stay)
    assert len(quick.fit(X, pd.Categorical(stay)).classes_) == 30


def test_fit_keeps_a_repeating_identifier_together_as_groups_does():
    X, y = features_and_labels(200)
    X, quick = X.assign(patient_id=np.arange(200) // 5), NAIMClassifier(**QUICK)
    with pytest.warns(UserWarning, match="same 'patient_id' stay together"):
        found = quick.fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(quick.fit(X, y, groups=X["patient_id"]).predict_proba(X), found)
    assert not np.allclose(quick.fit(X, y, groups=np.arange(200)).predict_proba(X), found)
