"""Suggestions, against a linear model of normal features, whose worths are known exactly."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from pipeline import NAIMClassifier
from pipeline.errors import InputError
from pipeline.predictor.base import Predictor
from pipeline.predictor.encoding import NOT_ASKED, Encoding
from pipeline.predictor.held_out import Choices
from pipeline.predictor.population import Population
from pipeline.predictor.suggestions import NOTHING_MORE, list_options, options_from_texts
from pipeline.table.inference import infer_schema
from pipeline.task.regression import Regression
from tests.samples import features_and_labels

NAMES = ["strong", "twin", "weak", "other", "noise"]
SLOPES = np.array([2, 0, 1, 1.5, 0])
COVARIANCE = np.eye(5)
COVARIANCE[0, 1] = COVARIANCE[1, 0] = 0.9
VARIANCE = SLOPES @ COVARIANCE @ SLOPES + 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Oracle(Predictor):
    """The exact mean, given a row's observed cells."""

    def answer(self, values):
        means = []
        for row in values:
            seen = np.isfinite(row)
            inverse = np.linalg.inv(COVARIANCE[np.ix_(seen, seen)])
            means.append(SLOPES @ COVARIANCE[:, seen] @ inverse @ row[seen])
        return np.repeat(np.reshape(means, (-1, 1)), 4, axis=1)


@pytest.fixture(scope="module")
def oracle():
    rng, task = np.random.default_rng(0), Regression()
    values = rng.multivariate_normal(np.zeros(5), COVARIANCE, 6000)
    targets = values @ SLOPES + rng.normal(size=6000)
    values[rng.random(values.shape) < 0.2] = np.nan
    frame = pd.DataFrame(values, columns=NAMES)
    schema = infer_schema(frame, {})
    encoding = Encoding.learn(schema.parse(frame), "quantile")
    population = Population.learn(task, encoding, values.astype(np.float32), targets)
    return Oracle(
        schema=schema, task=task, encoding=encoding, choices=Choices(), population=population
    )


def asked(oracle, known, costs=None, panels=None):
    row = np.array([[known.get(name, NOT_ASKED) for name in NAMES]], np.float32)
    return oracle.suggest(row, list_options(NAMES, costs, panels))


def test_worth_is_the_expected_gain_in_r2_given_what_is_known(oracle):
    gains = np.array([4, 4 * 0.81, 1, 2.25, 0]) / VARIANCE
    np.testing.assert_allclose(asked(oracle, {}).by_feature()[0], gains, rtol=0.15, atol=1e-6)
    gains[:2] = 4 * 0.19 / VARIANCE, np.nan
    found = asked(oracle, {"twin": 1}).by_feature()[0]
    np.testing.assert_allclose(found, gains, rtol=0.15, atol=1e-6)


def test_the_likely_range_holds_nine_results_in_ten(oracle):
    ranked = asked(oracle, {"twin": 1}).ranked().set_index("measure")
    assert list(ranked.index) == ["other", "weak", "strong"]
    for name, spread in ("other", 1.5), ("strong", 2 * 0.19**0.5):
        ends = 1.8 + 1.645 * spread * np.array([-1, 1])
        np.testing.assert_allclose(ranked.loc[name, ["low", "high"]].tolist(), ends, atol=0.3)


def test_costs_reorder_and_a_panel_is_worth_its_features_together(oracle):
    assert asked(oracle, {}, {"strong": 10, "twin": np.inf}).ranked().measure.tolist() == [
        "other", "weak", "strong",
    ]  # fmt: skip
    panels = {"twins": ["strong", "twin"], "blood": ["weak", "other"]}
    found = asked(oracle, {}, {"twins": 2}, panels)
    np.testing.assert_allclose(found.worth[0, :2], np.array([4, 3.25]) / VARIANCE, rtol=0.2)
    assert found.ranked().measure.tolist() == ["blood", "twins"]
    assert found.by_feature()[0, :2].tolist() == [found.worth[0, 0] / 2] * 2
    half_known = asked(oracle, {"other": 2}, panels=panels)
    assert half_known.worth[0, 1] == pytest.approx(1 / VARIANCE, rel=0.2)


def test_it_says_when_nothing_more_is_worth_measuring(oracle):
    for known in ["strong", "weak", "other"], NAMES:
        found = asked(oracle, dict.fromkeys(known, 0.5))
        assert found.ranked().empty and found.columns()["suggestion"].tolist() == [NOTHING_MORE]


@pytest.mark.parametrize(
    ("costs", "panels", "message"),
    [
        (["weak=0"], [], "above 0"),
        (["weak=nan"], [], "above 0"),
        (["weak"], [], "NAME=NUMBER"),
        (["week=2"], [], "Did you mean 'weak'"),
        ([], ["blood"], "NAME=FEATURE"),
        ([], ["blood=weak,oter"], "Did you mean 'other'"),
        ([], ["weak=weak,other"], "name of its own"),
    ],
)
def test_bad_costs_and_panels_are_refused(costs, panels, message):
    with pytest.raises(InputError, match=message):
        options_from_texts(NAMES, costs, panels)


def test_a_trained_model_suggests_for_each_row_alone():
    rows, labels = features_and_labels(600)
    model = NAIMClassifier(layers=1, d_feedforward=16, max_epochs=40).fit(rows, labels)
    new = features_and_labels(40, seed=1)[0].set_axis(range(100, 140))
    new.iloc[0] = None
    worth = model.suggest(new)
    pd.testing.assert_frame_equal(worth.notna(), new.isna())
    assert worth.iloc[0].idxmax() == "age" and worth.iloc[0].idxmin() == "ward"
    alone = pd.concat([model.suggest(new[i : i + 1]) for i in range(len(new))])
    pd.testing.assert_frame_equal(alone, worth, atol=1e-6)
    best = model.rank_measurements(new).loc[100].iloc[0]
    assert best.measure == "age" and best.low < model.predict_proba(new)[0, 0] < best.high


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_features_that_hold_nothing_are_worth_nothing():
    rows, labels = features_and_labels(60)
    rows = rows.assign(never=np.nan, same=1.0)
    columns = {"never": "numeric", "same": "numeric"}
    model = NAIMClassifier(layers=1, max_epochs=2, columns=columns).fit(rows, labels)
    empty = [dict.fromkeys(rows)]
    assert model.suggest(empty).loc[0, "never"] == pytest.approx(0, abs=1e-9)
    assert model.suggest(empty, panels={"all": list(rows)}).notna().all(axis=None)
    with pytest.raises(InputError, match="by name"):
        model.suggest(empty, costs=[1, 2])
