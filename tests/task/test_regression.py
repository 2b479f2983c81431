import numpy as np
import pytest
from sklearn import metrics
from sklearn.utils.estimator_checks import parametrize_with_checks

from pipeline import NAIMClassifier, NAIMRegressor
from pipeline.errors import InputError
from pipeline.task.regression import BinHead, Regression
from tests.model.test_estimator import CANNOT_PASS
from tests.samples import stays

(X, Y), (NEW, NEW_Y) = stays(400), stays(seed=1)


@parametrize_with_checks(
    [NAIMRegressor(layers=1, d_feedforward=16, max_epochs=15, learning_rate=0.02)],
    expected_failed_checks=lambda _: CANNOT_PASS,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_scores_match_scikit_learn():
    guesses = Y * np.random.default_rng(0).uniform(0.5, 1.5, len(Y))
    assert Regression.of(Y).score(Y, guesses[:, None]) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(Y, guesses),
            "mae": metrics.mean_absolute_error(Y, guesses),
            "r2": metrics.r2_score(Y, guesses),
            "calibration_slope": np.polyfit(guesses, Y, 1)[0],
        }
    )


def test_a_distribution_gives_its_mean_and_quantiles():
    targets = np.random.default_rng(0).lognormal(size=20_000)
    head = BinHead.learn(targets)
    (found,) = head.answers(head.wanted(targets).mean(0, keepdims=True, dtype=float))
    np.testing.assert_allclose(
        found, [targets.mean(), *np.quantile(targets, [0.05, 0.5, 0.95])], rtol=0.04
    )


@pytest.mark.parametrize(
    "change",
    [lambda y: y, lambda y: y * 1e300, lambda y: y * -1e-300, np.floor, lambda y: y * (y > 6)],
    ids=["skewed", "huge", "tiny", "counts", "mostly zero"],
)
def test_any_kind_of_number_is_learned_as_it_is(change):
    model, truth = NAIMRegressor.plus().fit(X, change(Y)), change(NEW_Y)
    assert Regression.of(truth).score(truth, model.predict(NEW)[:, None])["r2"] > 0.6


def test_an_outlier_does_not_spoil_the_other_rows():
    model = NAIMRegressor.plus().fit(X, np.where(np.arange(400) == np.argmin(Y), 300, Y))
    assert model.score(NEW, NEW_Y) > 0.6


def test_uncertainty_widens_as_cells_go_missing_and_the_model_comes_back(tmp_path):
    NAIMRegressor.plus().fit(X, Y).save(tmp_path)
    model = NAIMRegressor.load(tmp_path)
    whole, gappy = (
        model.model_.predict(model.model_.schema.parse(rows))
        for rows in (NEW, NEW.assign(age=None))
    )
    assert np.median(gappy[:, 3] / gappy[:, 1]) > 1.3 * np.median(whole[:, 3] / whole[:, 1])
    empty = model.predict(NEW[:1][[]].assign(x=1), absent=list(NEW))
    np.testing.assert_allclose(model.explain(NEW[:9]).sum(axis=1) + empty, whole[:9, 0], atol=1e-4)
    with pytest.raises(InputError, match="is for regression"):
        NAIMClassifier.load(tmp_path)
