"""`naim evaluate` and the estimators' `evaluate`, in this process."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from pipeline import NAIMRegressor, NAIMSurvival
from pipeline.cli import main
from tests.model.test_estimator import NEW, NEW_Y, X, Y, quick
from tests.samples import features_and_labels, follow_up, patients, stays

QUICK = {"layers": 1, "d_feedforward": 16, "max_epochs": 15, "learning_rate": 0.02}
FORMAT_1 = Path(__file__).parents[1] / "data" / "format_1"


def words(page):
    return " ".join(
        html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.S)).split()
    )


@pytest.fixture(scope="module")
def model():
    return quick(decision=0.2, positive="sick").fit(X, Y)


@pytest.fixture
def evaluate(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("saved")

    def run(rows, *options):
        rows.to_csv("new.csv", index=False)
        main(["evaluate", "new.csv", "-o", "out", "--model", "saved", *options])
        (scores,) = json.loads(Path("out/metrics.json").read_text()).values()
        return scores, words(Path("out/report.html").read_text())

    return run


def test_scores_are_the_models_own_at_its_threshold(evaluate, model):
    rows = NEW.assign(outcome=NEW_Y.str.upper(), clinic=["A"] * 150 + ["B"] * 145 + ["tiny"] * 5)
    scores, page = evaluate(rows, "--target", "outcome", "--subgroups", "clinic,age")
    risks, sick = model.predict_proba(NEW)[:, 0], NEW_Y == "sick"
    assert scores["roc_auc"] == pytest.approx(roc_auc_score(sick, risks), abs=1e-6)
    assert scores["recall"] == pytest.approx(recall_score(sick, risks >= 0.2), abs=1e-6)
    assert "It says sick from a probability of 0.200" in page
    assert f"At development, it scored {scores['development_roc_auc']:.3f}" in page
    assert f"A (150 rows) {roc_auc_score(sick[:150], risks[:150]):.3f}" in page
    assert "tiny" not in page and "too small to report" in page
    assert re.search(r"By age .* up to \d+ .* over \d+ .* \(missing\)", page)
    assert "Neither a feature nor the predictions have shifted" in page


def test_rates_that_the_gaps_already_reach_get_one_column(model):
    rows = patients(300, seed=1, gaps=0.27)
    page = words(model.evaluate(rows, rows["outcome"]).html)
    assert re.search(r"As collected \(2\d% missing\)", page) and "50% missing" in page
    assert not re.search(r" (5|10|25)% missing", page)


def test_a_shift_and_a_model_no_better_than_chance_are_warned_of(model):
    shuffled = np.random.default_rng(0).permutation(NEW_Y)
    evaluation = model.evaluate(NEW.assign(age=85), shuffled)
    said = str(evaluation)
    assert "age has shifted" in said and "no better than chance" in said and "clearly worse" in said
    assert "Keep collecting all" in evaluation.html and "<iframe" in evaluation._repr_html_()


def test_the_advice_names_what_to_keep_or_admits_that_rows_are_few(model):
    page = words(model.evaluate(*features_and_labels(3000, seed=1)).html)
    assert re.search(r"stop collecting 1 of the 4 features.* Keep age, \w+ and \w+\.", page)
    assert "ward" not in re.search(r"Keep [^.]*", page)[0]
    assert (
        "too few" in words(model.evaluate(NEW[:30], NEW_Y[:30]).html).split("collecting?")[1][:40]
    )


def test_repeated_patients_widen_the_interval_and_one_hospital_keeps_it(evaluate):
    rows = patients(60, seed=1).assign(hospital="B")
    once, page = evaluate(rows, "--target", "outcome", "--group", "hospital")
    assert "more rows of the same hospital" in page
    repeated, _ = evaluate(pd.concat([rows] * 5), "--target", "outcome", "--group", "patient_id")
    assert repeated["roc_auc_low"] == pytest.approx(once["roc_auc_low"], abs=0.01)


def test_rows_of_one_class_get_no_interval_and_say_why(model):
    evaluation = model.evaluate(NEW[NEW_Y == "sick"], NEW_Y[NEW_Y == "sick"])
    assert evaluation.metrics["NAIMClassifier"]["roc_auc"] is None
    assert evaluation.warnings[-1].startswith("No honest interval exists")


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (NEW.assign(outcome=NEW_Y), [], "name the column with --target"),
        (NEW, ["--target", "outcome"], "does not have"),
        (NEW.assign(outcome="ill"), ["--target", "outcome"], "none of the model's classes"),
        (NEW.assign(outcome=NEW_Y)[:4], ["--target", "outcome"], "10 labelled rows"),
        (NEW.assign(outcome=NEW_Y), ["--target", "outcome", "--subgroups", "smokr"], "'smoker'"),
    ],
)
def test_bad_input_gets_a_plain_message(evaluate, rows, options, message):
    with pytest.raises(SystemExit, match=message):
        evaluate(rows, *options)


def test_a_model_of_format_1_says_what_it_lacks(evaluate):
    rows = patients(100, seed=1).assign(seen="2024-01-08")
    scores, page = evaluate(rows, "--model", str(FORMAT_1), "--target", "outcome")
    assert scores["roc_auc"] > 0.5 and scores["development_roc_auc"] is None
    assert "holds no scores from development" in page


def test_regression(evaluate):
    model, (rows, days) = NAIMRegressor(**QUICK).fit(*stays()), stays(seed=1)
    model.save("saved")
    scores, page = evaluate(rows.assign(days=days), "--target", "days")
    assert scores["r2_low"] < scores["r2"] == pytest.approx(model.score(rows, days), abs=1e-6)
    assert "reaches an RMSE of" in page and "Observed against predicted" in page


def test_survival(evaluate):
    model, (rows, outcomes) = NAIMSurvival(**QUICK).fit(*follow_up()), follow_up(seed=1)
    model.save("saved")
    scores, page = evaluate(rows.join(outcomes), "--target", "died", "--duration", "days")
    assert scores["concordance"] == pytest.approx(model.score(rows, outcomes), abs=1e-6)
    assert "Kaplan-Meier curves" in page and "Calibration of the risk by" in page
    assert "Decision curve" in page
