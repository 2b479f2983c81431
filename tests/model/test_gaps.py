"""A blank may tell something. A column that is absent on purpose may not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from pipeline import NAIMClassifier
from pipeline.predictor import importance
from pipeline.table.records import parse_records
from pipeline.table.splits import Keys
from pipeline.task.dataset import Dataset
from pipeline.task.intervals import Design


def ward(rows, seed):
    """`survey` is noise, but the sick mostly leave it blank. `lab` is blank at random."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["a", "b", "c", "lab", "survey"])
    sick = table.a + table.b / 2 + table.lab / 2 + rng.logistic(size=rows) > 1.4
    table.loc[rng.random(rows) < np.where(sick, 0.7, 0.15), "survey"] = np.nan
    table.loc[rng.random(rows) < 0.1, "lab"] = np.nan
    return table, sick.to_numpy(int)


NEW, NEW_Y = ward(5000, 1)


@pytest.fixture(scope="module")
def model():
    return NAIMClassifier.plus().fit(*ward(2000, 0))


def risk(model, rows, absent=()):
    return model.predict_proba(rows.drop(columns=[*absent]), absent=absent)[:, 1]


@pytest.mark.parametrize("absent", [["survey"], ["lab"], ["a"], ["survey", "lab"]])
def test_an_absent_column_leaves_the_average_risk_alone(model, absent):
    assert risk(model, NEW, absent).mean() == pytest.approx(risk(model, NEW).mean(), abs=0.01)


def test_a_blank_still_tells(model):
    assert risk(model, NEW.assign(survey=np.nan)).mean() > risk(model, NEW).mean() + 0.15
    with_blanks, without = (roc_auc_score(NEW_Y, risk(model, NEW, a)) for a in ([], ["survey"]))
    assert with_blanks > without + 0.06


def test_blanks_are_not_trusted_in_a_row_that_has_lost_cells(model):
    """Training never had `a`, `b` or `c` blank, so `survey` may well be lost with them."""
    rows = NEW.dropna().assign(survey=np.nan)
    lost, not_asked = risk(model, rows.assign(a=np.nan, b=np.nan)), risk(model, rows, ["a", "b"])
    assert lost.mean() < not_asked.mean() - 0.08
    thinned = NEW.mask(np.random.default_rng(0).random(NEW.shape) < 0.5)
    assert risk(model, thinned).mean() == pytest.approx(NEW_Y.mean(), abs=0.04)


def test_a_key_that_a_request_omits_is_a_blank(model):
    features = parse_records(NEW[:9].drop(columns="survey"), model.model_.schema)
    expected = risk(model, NEW[:9].assign(survey=np.nan))
    np.testing.assert_allclose(model.model_.predict(features)[:, 1], expected)


def test_explanations_credit_a_blank_and_start_from_the_average_risk(model):
    rows = NEW[:400]
    shares, empty = model.explain(rows, 1), risk(model, rows[:1] * np.nan)
    np.testing.assert_allclose(shares.sum(axis=1), risk(model, rows) - empty, atol=1e-6)
    assert empty == pytest.approx(NEW_Y.mean(), abs=0.03)
    assert shares.survey[rows.survey.isna()].mean() > 0.15
    assert abs(shares.survey.mean()) < 0.03


def test_importance_is_the_loss_without_the_column(model):
    def loss(absent):
        return -np.log(abs(1 - NEW_Y[:2000] - risk(model, NEW[:2000], absent))).mean()

    fitted, rows = model.model_, np.arange(2000)
    features = fitted.schema.parse(NEW[:2000])
    dataset = Dataset(fitted.schema, fitted.task, features, NEW_Y[:2000], rows, Keys())
    tested = [importance.Tested(fitted, rows, rows)]
    rise = importance.worth_of_features(dataset, tested, fitted, Design()).by_feature["survey"].loss
    assert rise == pytest.approx(loss(["survey"]) - loss([]), abs=1e-6)
