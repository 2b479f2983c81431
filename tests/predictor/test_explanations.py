from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from tests.model.test_estimator import NEW, X, Y, quick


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
