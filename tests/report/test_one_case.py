"""The report's sections on how sure the model is, and on what to measure next."""

import numpy as np
import pytest

from pipeline import NAIMClassifier, NAIMRegressor, NAIMSurvival
from pipeline.predictor import importance
from pipeline.table.masks import Scenario, masks_for_testing
from pipeline.table.splits import Fold, Keys
from pipeline.task.dataset import Dataset
from pipeline.trial.coverage import coverage
from pipeline.trial.picks import FIXED, RANDOM, SUGGESTED, Effort, pick_curves
from pipeline.trial.predictions import Predictions
from pipeline.trial.trial import predict_scenarios
from tests.report.test_new_rows import words
from tests.samples import features_and_labels, follow_up, stays

QUICK = {"layers": 1, "d_feedforward": 16, "max_epochs": 30, "learning_rate": 0.02}
NEW, NEW_LABELS = features_and_labels(600, seed=9)
HALVES = np.arange(0, 600, 2), np.arange(1, 600, 2)


@pytest.fixture(scope="module")
def models():
    return [NAIMClassifier(**QUICK).fit(*features_and_labels(600, seed)) for seed in (0, 1)]


@pytest.fixture(scope="module")
def dataset(models):
    schema, task = models[0].model_.schema, models[0].model_.task
    targets = np.searchsorted(models[0].classes_, NEW_LABELS)
    return Dataset(schema, task, schema.parse(NEW), targets, np.arange(600), Keys())


@pytest.fixture(scope="module")
def folds(models):
    return [importance.Tested(models[i].model_, HALVES[1 - i], HALVES[i]) for i in (0, 1)]


def test_coverage_is_that_of_each_fold_s_own_sets(models, dataset, folds, tmp_path):
    masks = masks_for_testing(dataset.features, ["mnar"], [0.5], seed=0, draws=2)
    parts = [
        predict_scenarios(model, dataset.features, masks, Fold(0, "0", train, train, test))[0]
        for model, train, test in folds
    ]
    Predictions.joined(parts).save(tmp_path / "stored.npz")
    stored = Predictions.load(tmp_path / "stored.npz")
    found = coverage(dataset, folds, stored, Scenario("mnar", 0.5), 0.8)

    sets = np.empty((2, 600, 2), bool)
    for draw, hidden in enumerate(masks["mnar"].hidden(0.5)):
        for model, rows in zip(models, HALVES, strict=True):
            sets[draw, rows] = model.predict_set(NEW.mask(hidden).iloc[rows], 0.8)
    covered = [sets[:, dataset.targets == each, each].mean() for each in (0, 1)]
    assert found.covered.tolist() == pytest.approx(covered)
    assert found.vagueness == pytest.approx((sets.sum(2) != 1).mean())
    assert found.rows.tolist() == np.bincount(dataset.targets).tolist()


def test_good_orders_lead_and_all_end_with_the_whole_row(models, dataset, folds):
    scores, rows = pick_curves(dataset, folds[:1], Effort(1000, 300, candidates=4))
    assert rows == 300 and list(scores.index) == [1, 2, 3, 4]
    assert min(scores.loc[1, SUGGESTED], scores.loc[1, FIXED]) > scores.loc[1, RANDOM] + 0.08
    answers = models[0].predict_proba(NEW.iloc[HALVES[0]])
    whole = dataset.task.merit(dataset.targets[HALVES[0]], answers)
    assert scores.loc[4].tolist() == pytest.approx([whole] * 3, abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "sample", "phrase"),
    [
        (NAIMClassifier, features_and_labels, "Covers sick"),
        (NAIMRegressor, stays, "Mean width"),
        (NAIMSurvival, follow_up, "Covers event by"),
    ],
)
def test_every_task_s_page_has_both_sections(kind, sample, phrase):
    page = words(kind(**QUICK).fit(*sample()).evaluate(*sample(seed=1)).html)
    assert phrase in page and "MNAR, 50% missing" in page and "in a random order" in page
