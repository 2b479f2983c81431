import html
import json
import urllib.error
import urllib.request

import numpy as np
import pandas as pd
import pytest

from pipeline import NAIMClassifier
from pipeline.cli import main
from pipeline.files import delimited
from tests.project.driver import Project, free_port
from tests.samples import patients

NEW = patients(200, seed=1).drop(columns="outcome")
PROBABILITIES = ["probability_sick", "probability_well"]


@pytest.fixture(scope="module")
def champion(trained):
    return NAIMClassifier.load(trained / "models" / trained.json("reports/champion.json")["model"])


@pytest.fixture
def predict(trained, tmp_path, monkeypatch):
    def run(rows, *options, output="out.csv", **saving):
        rows.to_csv(tmp_path / "new.csv", index=False, **saving)
        main(["predict", str(tmp_path / "new.csv"), "-o", str(tmp_path / output), *options])
        return (pd.read_csv if output.endswith("csv") else pd.read_parquet)(tmp_path / output)

    monkeypatch.chdir(trained.root)
    return run


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_chunks_keep_order_and_ids_and_match_python(predict, champion, monkeypatch, output):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 2000)
    result = predict(NEW, output=output, sep=";", decimal=",", encoding="utf-16")
    assert list(result) == ["patient_id", "prediction", *PROBABILITIES]
    assert result["patient_id"].tolist() == NEW["patient_id"].tolist()
    assert result["prediction"].tolist() == champion.predict(NEW).tolist()
    np.testing.assert_allclose(result[PROBABILITIES], champion.predict_proba(NEW), atol=1e-6)


def test_no_rows_and_a_row_with_nothing_observed(predict):
    assert list(predict(NEW[:0])) == ["patient_id", "prediction", *PROBABILITIES]
    rows = NEW[:3].drop(columns="patient_id")
    rows.iloc[1] = None
    assert len(predict(rows)) == 3


def test_differences_from_training_are_reported(predict, capsys):
    predict(NEW.assign(ward="west", age=NEW["age"].mask(NEW.index < 2, 150), pressure=None))
    report = capsys.readouterr().err
    assert "ward: 200 cell(s) with an unseen category" in report and "'west'" in report
    assert "age: 2 value(s) outside" in report and "pressure: 100% missing" in report
    assert "smoker" not in report


def test_an_absent_column_is_an_error_unless_on_purpose(predict, tmp_path):
    with pytest.raises(SystemExit, match=r"new\.csv: .*'age' is absent.*'agee'"):
        predict(NEW.rename(columns={"age": "agee"}))
    assert not (tmp_path / "out.csv").exists()
    assert len(predict(NEW.drop(columns="age"), "--absent", "age")) == 200
    with pytest.raises(SystemExit, match="would overwrite"):
        predict(NEW, output="new.csv")
    with pytest.raises(SystemExit, match="would overwrite"):
        predict(NEW, output="nodir/../new.csv")


def test_an_id_is_carried_in_another_spelling_or_missed_aloud(predict, capsys):
    assert "Patient Id" in predict(NEW.rename(columns={"patient_id": "Patient Id"}))
    predict(NEW.rename(columns={"patient_id": "who"}))
    assert "no column 'patient_id' to copy" in capsys.readouterr().err


def test_formulas_stay_text(predict):
    ids = predict(NEW[:4].assign(patient_id=["=1+1", "@x", "-5", "007"]))["patient_id"]
    assert ids.tolist() == ["'=1+1", "'@x", "-5", "007"]


def test_contributions_lead_to_the_prediction(predict):
    result = predict(NEW, "--explain")
    total = result.filter(like="contribution_").sum(axis=1) + result["empty_row_probability"]
    np.testing.assert_allclose(total, result[PROBABILITIES].max(axis=1), atol=1e-6)


def test_sets_and_suggestions_match_python(predict, champion):
    prices = "--panel", "visit=age,pressure", "--cost", "visit=3"
    result = predict(NEW, "--level", "0.8", "--suggest", *prices)
    sets = champion.predict_set(NEW, 0.8)
    np.testing.assert_array_equal(result[["possible_sick", "possible_well"]], sets)
    assert ((result["verdict"] == "cannot tell") == (sets.sum(1) != 1)).all()
    ranked = champion.rank_measurements(NEW, {"visit": 3}, panels={"visit": ["age", "pressure"]})
    best = ranked["measure"].groupby(level=0).first().reindex(NEW.index)
    assert result["suggestion"].tolist() == best.fillna("nothing more is worth measuring").tolist()
    assert list(predict(NEW[:0], "--level", "0.8", *prices)) == list(result)


def test_the_champion_answers_over_http(trained, champion, tmp_path):
    def post(body, columns=PROBABILITIES):
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations",
            json.dumps(body).encode(),
            {"Content-Type": "application/json"},
        )
        with urllib.request.urlopen(request) as response:
            return pd.DataFrame(json.load(response, parse_constant=pytest.fail)["predictions"])[
                columns
            ]

    records = [
        {"age": 70, "pressure": None, "smoker": "Yes", "ward": None},
        {"pressure": 101.5},
        {},
    ]
    rows = pd.DataFrame(records)
    whole = json.loads(rows.to_json(orient="records"))
    port, elsewhere = free_port(), Project(tmp_path)
    command = "mlflow models serve -m models:/naim@champion --env-manager local"
    command += f" --host 127.0.0.1 --port {port} > log 2>&1"
    with elsewhere.serving(
        command,
        port,
        MLFLOW_TRACKING_URI=f"sqlite:///{trained / 'mlflow.db'}",
        MLFLOW_DISABLE_TELEMETRY="true",
    ):
        split = json.loads(rows.to_json(orient="split", index=False))
        for body in (
            {"dataframe_records": records},
            {"dataframe_split": split},
            {"inputs": records},
            {"instances": whole},
        ):
            np.testing.assert_allclose(post(body), champion.predict_proba(rows), atol=1e-6)
        np.testing.assert_allclose(
            post({"dataframe_records": [{}]}), champion.predict_proba(rows[2:]), atol=1e-6
        )
        sure = {"dataframe_records": records, "params": {"level": 0.8}}
        sets = post(sure, ["possible_sick", "possible_well"])
        np.testing.assert_array_equal(sets, champion.predict_set(rows, 0.8))
        worths = ["worth_age", "worth_pressure", "worth_smoker", "worth_ward"]
        found = post({"dataframe_records": records, "params": {"suggest": True}}, worths)
        np.testing.assert_allclose(found, champion.suggest(rows), atol=1e-6)
        priced = {"panels": ["visit=age,pressure"], "costs": ["visit=0.001"]}
        assert post({"inputs": records, "params": priced}, "suggestion")[2] == "visit"
        with pytest.raises(urllib.error.HTTPError) as refusal:
            post({"dataframe_records": [{"age": 70, "presure": 120}]})
        assert refusal.value.code == 400 and b"'presure'" in refusal.value.read()


def test_the_app_says_how_the_champion_was_tested(project):
    port = free_port()
    with project.serving(f"naim app --no-browser --port {port}", port):
        page = urllib.request.urlopen(f"http://127.0.0.1:{port}/").read().decode()
    assert " ".join(project.json("reports/answer.json")["summary"]) in html.unescape(page)
