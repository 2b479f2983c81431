import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.settings.params import MECHANISMS
from pipeline.table.masks import draw_masks, masks_for_testing, training_masks
from pipeline.table.schema import Features

RATES = [0, 0.05, 0.25, 0.5, 0.7]


def table(rows=4000, columns=10, gaps=0.0, seed=0):
    """Independent columns; the last is categorical."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns))
    values[:, -1] = rng.integers(4, size=rows)
    values[rng.random(values.shape) < gaps] = np.nan
    return Features(values, {columns - 1: list("abcd")})


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_rates_count_natural_gaps_and_are_met_to_the_cell(mechanism):
    features = table(500, gaps=0.1)
    natural, masks = np.isnan(features.values), draw_masks(features, mechanism, RATES, 1)
    for rate in RATES:
        assert (natural | masks.hidden(rate)).sum() == max(
            natural.sum(), round(rate * natural.size)
        )


@given(
    st.sampled_from(MECHANISMS),
    st.integers(1, 40),
    st.integers(1, 9),
    st.floats(0, 0.8),
    st.integers(0, 9),
)
def test_masks_are_seeded_and_nested_and_empty_nothing(mechanism, rows, columns, gaps, seed):
    features = table(rows, columns, gaps, seed)
    observed = ~np.isnan(features.values)
    low, high = (draw_masks(features, mechanism, [rate], seed).hidden(rate) for rate in (0.4, 0.99))
    assert (low == draw_masks(features, mechanism, [0.1, 0.4], seed).hidden(0.4)).all()
    assert (low <= high).all() and (high <= observed).all()
    for axis in 0, 1:
        assert ((observed & ~high).any(axis) == observed.any(axis)).all()


def test_even_mechanisms_are_even():
    assert (draw_masks(table(), "mcar_feature", [0.3], 0).hidden(0.3).sum(0) == 1200).all()
    assert (draw_masks(table(), "mcar_row", [0.3], 0).hidden(0.3).sum(1) == 3).all()


def dependence(mechanism):
    """[i, j]: whether column i's gaps depend on column j's values."""
    features = table()
    hidden = draw_masks(features, mechanism, [0.3], 0).hidden(0.3)
    quarters = features.values.argsort(0).argsort(0) // 1000
    quarters[:, -1] = features.values[:, -1]
    spreads = [
        np.ptp([hidden[column == q].mean(0) for q in range(4)], axis=0) for column in quarters.T
    ]
    return np.array(spreads).T > 0.12, hidden


@pytest.mark.parametrize("mechanism", ["mcar", "mcar_feature", "mcar_row"])
def test_mcar_depends_on_no_value(mechanism):
    one, other = (draw_masks(table(seed=seed), mechanism, [0.3], 0).levels for seed in (1, 2))
    assert (one == other).all()


def test_mar_depends_only_on_columns_that_stay_observed():
    depends, hidden = dependence("mar")
    drivers = ~hidden.any(0)
    assert drivers.sum() == 2
    assert depends[~drivers][:, drivers].any(1).all()
    changed = table(seed=5)
    changed.values[:, drivers] = table().values[:, drivers]
    assert (draw_masks(changed, "mar", [0.3], 0).hidden(0.3) == hidden).all()


def test_mnar_depends_only_on_the_cells_own_value():
    assert (dependence("mnar")[0] == np.eye(10)).all()


@pytest.mark.parametrize("mechanism", ["mar", "mnar"])
def test_training_and_test_masks_share_the_mechanism_and_not_the_noise(mechanism):
    features = table()
    training = training_masks(features, mechanism, 0.3, 0).hidden(0.3)
    first, second = masks_for_testing(features, [mechanism], [0.3], 0, 2)[mechanism].hidden(0.3)
    kinds = np.c_[features.values[:, :-1] > 0, features.values[:, -1:] == np.arange(4)]
    leanings = [kinds.T @ (hidden * 1.0) / kinds.sum(0)[:, None] for hidden in (training, first)]
    np.testing.assert_allclose(*leanings, atol=0.07)
    assert (training != first).mean() > 0.2 and (first != second).mean() > 0.2
