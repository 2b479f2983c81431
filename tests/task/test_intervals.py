"""A 95% interval must hold the truth 92% to 98% of the time, in simulations that know it."""

import numpy as np
import pytest
from scipy import special

from pipeline.settings.params import Split
from pipeline.table.splits import Keys, plan_split
from pipeline.task.classification import Classification
from pipeline.task.intervals import Design, paired_difference
from pipeline.task.regression import Regression
from pipeline.task.survival import Survival, with_score

BINARY = Classification(np.arange(2))


def coverage(task, metric, draw, runs=600):
    """`draw` gives targets, answers, their design and the truth."""
    rng, held = np.random.default_rng(0), []
    for _ in range(runs):
        targets, answers, design, truth = draw(rng)
        low, high = task.interval(metric, task.estimates(targets, answers)[metric], targets, design)
        if not np.isnan(low):
            held.append(low <= truth <= high)
    assert len(held) > 0.9 * runs
    return np.mean(held)


def two_columns(scores):
    return np.c_[-scores, scores]


@pytest.mark.parametrize("auc", [0.5, 0.75, 0.9])
@pytest.mark.parametrize(("rows", "positives"), [(100, 5), (30, 12), (120, 20), (1000, 300)])
def test_small_tests_and_rare_classes(rows, positives, auc):
    labels = (np.arange(rows) < positives).astype(int)

    def draw(rng):
        scores = rng.normal(size=rows) + labels * special.ndtri(auc) * 2**0.5
        return labels, two_columns(scores), Design(), auc

    assert 0.92 <= coverage(BINARY, "roc_auc", draw, 1000) <= 0.98


@pytest.mark.parametrize("label_by_group", [True, False])
@pytest.mark.parametrize(("count", "size"), [(8, 40), (20, 10), (100, 5)])
def test_groups(count, size, label_by_group):
    groups = np.repeat(np.arange(count), size)

    def draw(rng):
        labels = (groups % 2) if label_by_group else (rng.random(len(groups)) < 0.3).astype(int)
        shared = rng.normal(size=(count, 2))[groups, labels]
        scores = labels + 0.8 * shared + 0.6 * rng.normal(size=len(groups))
        return labels, two_columns(scores), Design(groups), special.ndtr(2**-0.5)

    assert 0.92 <= coverage(BINARY, "roc_auc", draw) <= 0.98


@pytest.mark.parametrize(("rows", "signal"), [(100, 0), (100, 1.2), (600, 0.3), (600, 1.2)])
def test_folds_cover_the_model_that_is_then_fitted_on_all_rows(rows, signal):
    labels, means = (np.arange(rows) % 4 == 0).astype(int), signal * np.array([0.8, 0.6, 0, 0, 0])
    folds = plan_split(labels, Keys(), Split(), 5).folds

    def draw(rng):
        values, scores = rng.normal(size=(rows, 5)) + labels[:, None] * means, np.empty(rows)

        def direction(train):
            return np.subtract(*(values[train][labels[train] == c].mean(0) for c in (1, 0)))

        for fold in folds:
            scores[fold.test] = values[fold.test] @ direction(fold.train)
        final = direction(slice(None))
        truth = special.ndtr(final @ means / np.linalg.norm(final) / 2**0.5)
        return labels, two_columns(scores), Design(cross_validated=True), truth

    assert 0.92 <= coverage(BINARY, "roc_auc", draw) <= 0.98


def test_many_classes():
    def sample(rng, rows):
        labels = np.digitize(np.arange(rows) / rows, [0.5, 0.8, 0.94])
        return labels, special.softmax(rng.normal(size=(rows, 4)) + np.eye(4)[labels], axis=1)

    task = Classification(np.arange(4))
    truth = task.merit(*sample(np.random.default_rng(1), 200_000))
    assert (
        0.92 <= coverage(task, "roc_auc", lambda rng: (*sample(rng, 150), Design(), truth)) <= 0.98
    )


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
def test_regression_with_skewed_errors(metric):
    def sample(rng, rows):
        means = rng.normal(size=rows)
        return means + rng.gamma(4, 0.5, rows) - 2, means[:, None]

    task = Regression()
    truth = task.score(*sample(np.random.default_rng(1), 1_000_000))[metric]
    design = Design(resamples=200)
    assert (
        0.92 <= coverage(task, metric, lambda rng: (*sample(rng, 150), design, truth), 400) <= 0.98
    )


@pytest.mark.parametrize(("rows", "followed"), [(60, 3), (200, 0.15)])
def test_concordance(rows, followed):
    def sample(rng, rows):
        scores = rng.normal(size=rows)
        event, leaving = rng.exponential(np.exp(-scores)), rng.uniform(0, followed, rows)
        risks = special.expit(scores)[:, None]
        return np.c_[np.minimum(event, leaving), event <= leaving], with_score(risks)

    task = Survival([1.0], [1.0])
    truth = task.merit(*sample(np.random.default_rng(1), 100_000))
    assert (
        0.92
        <= coverage(task, "concordance", lambda rng: (*sample(rng, rows), Design(), truth), 400)
        <= 0.98
    )


def test_a_paired_difference():
    rng, labels, held = np.random.default_rng(0), (np.arange(100) < 15).astype(int), []
    for _ in range(600):
        scores = labels + rng.normal(size=100)
        both = scores, scores + rng.normal(size=100)
        estimates = (BINARY.estimates(labels, two_columns(each))["roc_auc"] for each in both)
        _, (low, high) = paired_difference(*estimates, Design())
        held.append(low <= special.ndtr(2**-0.5) - special.ndtr(0.5) <= high)
    assert 0.92 <= np.mean(held) <= 0.98


def test_one_hospital_or_one_positive_row_gets_no_interval():
    scores = two_columns(np.random.default_rng(0).normal(size=100))
    for labels, groups in (np.arange(100) % 2, np.zeros(100)), (np.arange(100) // 99, None):
        estimate = BINARY.estimates(labels, scores)["roc_auc"]
        assert np.isnan(BINARY.interval("roc_auc", estimate, labels, Design(groups))).all()
