"""Cross-fitting: who learns from which rows, and how recipes are weighed."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import torch

from pipeline import NAIMClassifier
from pipeline.model.learner import NAIMLearner
from pipeline.settings.model import PLUS, ModelSettings
from tests.model.test_estimator import NEW, NEW_Y, X, Y
from tests.samples import lesson


def fit(given, **settings):
    return NAIMLearner(ModelSettings(**PLUS | {"max_epochs": 12} | settings)).fit(given)


@pytest.mark.parametrize("layers", [0, 1])
def test_a_members_own_fold_never_reaches_it(layers):
    """Not through its loss, its teacher, its first logits or the optimizer."""
    honest = lesson(X, Y)
    own = (honest.rows.lots * 5).astype(int) == 2
    lies = honest.rows._replace(targets=np.where(own, 1, honest.rows.targets))
    settings = {"recipes": ["steady"], "patience": None, "distillation": 0.6, "layers": layers}
    one, other = (
        fit(each, **settings) for each in (honest, dataclasses.replace(honest, rows=lies))
    )

    weights, changed = (each.predictor.network.state_dict() for each in (one, other))
    same = [all(torch.equal(weights[key][i], changed[key][i]) for key in weights) for i in range(5)]
    assert same == [False, False, True, False, False]
    views = own[one.held_out.rows]
    np.testing.assert_array_equal(one.held_out.answers[views], other.held_out.answers[views])
    assert not np.allclose(one.held_out.answers[~views], other.held_out.answers[~views])


def test_held_out_answers_cover_every_row_and_know_nothing_of_random_labels():
    rng = np.random.default_rng(0)
    rows, labels = (
        pd.DataFrame(rng.normal(size=(400, 12))).add_prefix("x"),
        rng.integers(2, size=400),
    )
    given = lesson(rows, labels)
    predictor, held_out, _ = fit(given, recipes=["steady", "sharp"], max_epochs=40, patience=None)
    whole = held_out.where(held_out.is_whole)
    assert sorted(whole.rows) == list(range(400)) == sorted(set(held_out.rows[~held_out.is_whole]))
    np.testing.assert_array_equal(whole.targets, labels[whole.rows])
    assert given.task.merit(labels, predictor.predict(given.rows.features)) > 0.85
    assert given.task.merit(whole.targets, whole.answers) < 0.58


def test_the_table_chooses_the_recipes(capsys):
    def trained_on(labels):
        model = NAIMClassifier.plus(max_epochs=50, verbose=True).fit(rows, labels)
        return len(model.history_), "training fine" in capsys.readouterr().err

    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 8))
    leading_epochs, tried_fine = trained_on(rows[:, 0] + 3 * rng.logistic(size=600) > 0)
    assert leading_epochs == 14 and not tried_fine
    leading_epochs, tried_fine = trained_on(rows[:, :3].prod(1) > 0)
    assert leading_epochs > 14 and tried_fine


@pytest.mark.parametrize(
    ("settings", "covered"),
    [
        ({"members": 1}, 0.2),
        ({"members": 8}, 1),
        ({"members": 4, "validation_fraction": 0.5}, 1),
        ({"members": 2, "validation_fraction": 0.1}, 0.2),
        ({"validation_fraction": 0}, 0),
        ({"d_head": 0, "learning_rate": 0.05}, 1),
        ({"schedule": "plateau", "monitor": "roc_auc", "patience": 3}, 1),
    ],
)
def test_other_settings_cross_fit_too(settings, covered):
    given = lesson(X, Y)
    predictor, held_out, _ = fit(given, **settings)
    assert predictor.network.size.members >= settings.get("members", 5)
    assert (held_out.is_whole.sum() if held_out else 0) / len(X) == pytest.approx(covered, abs=0.04)
    answers = predictor.predict(given.schema.parse(NEW))
    assert given.task.merit((NEW_Y == "well").to_numpy(int), answers) > 0.8


def test_to_size_the_encoder_is_to_ask_for_one():
    sized = [{}, {"heads": 4}, {"d_feedforward": 8}, {"heads": 4, "layers": 2}]
    assert [NAIMClassifier.plus(**each).layers for each in sized] == [0, 1, 1, 2]
