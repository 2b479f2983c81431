"""Calibration, predictive values and net benefit, against libraries and known truths."""

import dcurves
import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from pipeline.task.calibration import Risks, net_benefit
from pipeline.task.censoring import KaplanMeier
from pipeline.task.intervals import Design
from pipeline.task.regression import Regression
from pipeline.task.survival import Survival, with_score
from tests.task.test_intervals import BINARY, coverage

CUTS = np.arange(1, 16) / 20
SURVIVAL = Survival([0.3, 0.6, 1.0], [0.6])


def overconfident(rng, rows, middle=-1, groups=None):
    """Labels, and answers whose calibration slope is 0.7."""
    odds = rng.normal(middle, 1.5, rows)
    shared = 0 if groups is None else rng.normal(0, 0.8, groups.max() + 1)[groups]
    labels = rng.random(rows) < special.expit(0.7 * odds + shared)
    return labels.astype(int), special.expit(np.c_[-odds, odds])


def censored(rng, rows):
    """Targets, and answers that are the true risks."""
    rates = np.exp(rng.normal(size=rows))
    event, leaving = rng.exponential(1 / rates), rng.uniform(0, 2.5, rows)
    risks = 1 - np.exp(-rates[:, None] * SURVIVAL.times)
    return np.c_[np.minimum(event, leaving), event <= leaving], with_score(risks)


def test_the_slope_is_a_logistic_regressions_and_the_ratio_a_plain_one():
    labels, answers = overconfident(np.random.default_rng(0), 500)
    fit = LogisticRegression(C=np.inf, tol=1e-9).fit(special.logit(answers[:, 1:]), labels)
    scores = BINARY.score(labels, answers)
    assert scores["calibration_slope"] == pytest.approx(fit.coef_.item(), rel=1e-5)
    assert scores["observed_to_expected"] == pytest.approx(labels.sum() / answers[:, 1].sum())


def test_perfectly_separated_or_constant_risks_have_no_slope():
    happened = np.arange(40) >= 20
    for risks in np.linspace(0.1, 0.9, 40), np.full(40, 0.5):
        assert np.isnan(Risks.of(happened, risks).slope().value)
        assert Risks.of(happened, risks).curve(Design()) is None


def test_the_smooth_curve_follows_a_bent_truth():
    rng = np.random.default_rng(0)
    risks = rng.uniform(0.02, 0.98, 20_000)
    x, y, low, high = Risks.of(rng.random(len(risks)) < risks**2, risks).curve(Design())
    assert np.abs(y - x**2).max() < 0.02
    assert np.mean((low <= x**2) & (x**2 <= high)) > 0.8


def test_true_risks_of_censored_rows_are_calibrated():
    scores = SURVIVAL.score(*censored(np.random.default_rng(0), 40_000))
    assert scores["calibration_slope"] == pytest.approx(1, abs=0.03)
    assert scores["observed_to_expected"] == pytest.approx(1, abs=0.015)


@pytest.mark.parametrize(("rows", "middle", "size"), [(100, -1, 1), (300, -3.5, 1), (300, -1, 15)])
@pytest.mark.parametrize(
    "metric",
    [
        "calibration_slope",
        "observed_to_expected",
        "recall",
        "specificity",
        "negative_predictive_value",
    ],
)
def test_intervals_hold_the_truth(metric, rows, middle, size):
    def sample(rng, rows):
        groups = np.arange(rows) // size if size > 1 else None
        return *overconfident(rng, rows, middle, groups), Design(groups)

    truth = BINARY.score(*sample(np.random.default_rng(1), 200_000)[:2])[metric]
    assert 0.92 <= coverage(BINARY, metric, lambda rng: (*sample(rng, rows), truth)) <= 0.98


@pytest.mark.parametrize(
    "metric", ["calibration_slope", "observed_to_expected", "integrated_brier"]
)
def test_intervals_for_censored_rows(metric):
    truth = SURVIVAL.score(*censored(np.random.default_rng(1), 60_000))[metric]
    design = Design(resamples=150)
    held = coverage(SURVIVAL, metric, lambda rng: (*censored(rng, 150), design, truth), 400)
    assert 0.92 <= held <= 0.98


def test_the_interval_of_a_regressions_slope():
    def draw(rng):
        means = rng.normal(size=100)
        return 0.8 * means + rng.normal(size=100) * np.exp(means / 3), means[:, None], Design(), 0.8

    assert 0.92 <= coverage(Regression(), "calibration_slope", draw, 400) <= 0.98


def benefits(table, **follow_up):
    found = dcurves.dca(table, "event", ["risk"], list(CUTS), **follow_up)
    return [
        found[found["model"] == name]["net_benefit"].to_numpy(float) for name in ("risk", "all")
    ]


def test_net_benefit_matches_dcurves():
    labels, answers = overconfident(np.random.default_rng(0), 400)
    expected = benefits(pd.DataFrame({"event": labels, "risk": answers[:, 1]}))
    found = [
        net_benefit(r, CUTS, lambda i: labels[i].mean()) for r in (answers[:, 1], np.ones(400))
    ]
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_net_benefit_by_a_time_matches_dcurves():
    targets, answers = censored(np.random.default_rng(0), 400)
    table = pd.DataFrame({"time": targets[:, 0], "event": targets[:, 1], "risk": answers[:, 2]})
    expected = benefits(table, time=0.6, time_to_outcome_col="time")
    found = [
        net_benefit(risks, CUTS, lambda rows: 1 - KaplanMeier(targets[rows]).at(0.6))
        for risks in (answers[:, 2], np.ones(400))
    ]
    np.testing.assert_allclose(found, expected, atol=1e-9)
