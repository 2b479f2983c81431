import json

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from pipeline import NAIMClassifier
from pipeline.table.anonymity import bounds, pooled


@pytest.mark.parametrize("scale", [1e-300, 1e-3, 1, 1e9, 1e300])
def test_pooling_keeps_the_spread_and_no_lone_value(scale):
    cells = np.append(np.random.default_rng(0).lognormal(size=200), [1.0] * 50) * scale
    values, counts = pooled(*np.unique(cells, return_counts=True))
    assert set(values) & set(cells) == {scale}
    assert 0 <= values[0] < cells.min() and cells.max() < values[-1] < 2 * cells.max()
    below = [(cells <= value).mean() for value in values]
    np.testing.assert_allclose(counts.cumsum() / counts.sum(), below, atol=0.02)


def test_ends_that_rows_share_stay_and_round_ones_move():
    assert bounds(np.array([0.0, 1.0]), np.array([9, 2])) == (0, 1)
    assert bounds(np.array([20.0, 90.0]), np.array([1, 1])) == (10, 100)


@pytest.mark.parametrize("scaling", ["quantile", "minmax"])
def test_a_saved_model_singles_out_no_row(tmp_path, scaling):
    income = np.random.default_rng(0).uniform(20_000, 90_000, 60).round(2)
    table = pd.DataFrame({"income": income, "town": ["Lyon", "Porto"] * 29 + ["Lyon", "Tinyville"]})
    model = NAIMClassifier(max_epochs=1, layers=1, numeric_bins=8, scaling=scaling, patience=None)
    model.fit(table, income > 50_000).save(tmp_path)
    text, tensors = (
        (tmp_path / "model.json").read_text(),
        load_file(tmp_path / "weights.safetensors"),
    )
    assert "lyon" in text and "tinyville" not in text.lower()
    knots, scaled = tensors["scale.0"]
    ranked = np.interp(tensors["quantiles"][0][[0, -1]], scaled, knots)
    stored = np.concatenate([knots, ranked, json.loads(text)["ranges"][0]])
    assert np.abs(stored[:, None] - income).min() > 0.1
