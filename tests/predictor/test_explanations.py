from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from pipeline.predictor.importance import drop_curve, importance
from pipeline.task.dataset import Labelled
from tests.model.test_estimator import NEW, NEW_Y, X, Y, quick


@pytest.fixture(scope="module")
def model():
    return quick(max_epochs=30).fit(X, Y)


def test_values_match_enumeration_of_all_orders(model):
    rows, expected = NEW[:25], pd.DataFrame(0.0, NEW.index[:25], NEW.columns)
    for order in permutations(rows.columns):
        steps = [
            model.predict_proba(rows.assign(**dict.fromkeys(order[i:])))[:, 0] for i in range(5)
        ]
        expected[list(order)] += np.diff(steps, axis=0).T / 24
    np.testing.assert_allclose(model.explain(rows, "sick"), expected, atol=1e-6)


def test_sampled_values_are_close_and_sum_to_the_prediction_less_the_empty_rows():
    values = np.random.default_rng(0).normal(size=(300, 11))
    model = quick().fit(values, values[:, 0] * values[:, 1] + values[:, 2] > 0)
    rows = values[:6].copy()
    rows[0, 3], rows[1] = np.nan, np.nan
    sampled, exact = model.explain(rows), model.explain(rows, orders=1000)
    gains = model.predict_proba(rows) - model.predict_proba(rows[1:2])
    np.testing.assert_allclose(
        sampled.sum(axis=1), gains[np.arange(6), model.predict(rows).astype(int)], atol=1e-6
    )
    np.testing.assert_allclose(sampled, exact, atol=0.03)
    assert sampled.iloc[0, 3] == 0 and not np.allclose(sampled, exact, atol=1e-6)


def test_the_useless_feature_is_least_important_and_dropped_first(model):
    trained = model.model_
    validation, test = (
        Labelled(trained.schema.parse(x), (y == "well").to_numpy(int))
        for x, y in ((X, Y), (NEW, NEW_Y))
    )
    assert importance(trained, test)["feature"].tolist()[::3] == ["age", "ward"]
    curve = drop_curve(trained, validation, test)
    assert curve["newly_dropped"].tolist()[:2] == [[], ["ward"]]
    reversed_test = test._replace(targets=1 - test.targets)
    assert drop_curve(trained, validation, reversed_test)["newly_dropped"].equals(
        curve["newly_dropped"]
    )
