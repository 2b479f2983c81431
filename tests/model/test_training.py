import itertools

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from pipeline import NAIMClassifier
from pipeline.model import checkpoints
from pipeline.model.checkpoints import Checkpoints
from pipeline.model.learner import NAIMLearner
from pipeline.settings.model import PLUS, ModelSettings
from tests.model.test_estimator import NEW, NEW_Y, X, Y, quick
from tests.samples import lesson


def test_early_stopping_keeps_the_best_epoch():
    settings = {"max_epochs": 200, "schedule": "plateau", "mask_probability": 0, "patience": 4}
    model = quick(**settings).fit(X, Y, X_val=NEW, y_val=NEW_Y)
    losses = model.history_["validation_loss"]
    assert len(losses) == losses.idxmin() + 5 < 200
    truth = model.predict_proba(NEW)[np.arange(300), (NEW_Y == "well").astype(int)]
    assert -np.log(truth).mean() == pytest.approx(losses.min(), abs=1e-6)
    assert len(quick(patience=None).fit(X, Y).history_) == 15


def test_validation_rows_teach_nothing():
    fits = [
        quick(patience=None).fit(X, Y, X_val=rows, y_val=NEW_Y)
        for rows in (NEW, NEW.assign(age=1e6, ward="x"))
    ]
    np.testing.assert_array_equal(*(model.predict_proba(NEW) for model in fits))


def test_the_authors_recipe_can_be_expressed():
    model = quick(
        scaling="minmax", feature_bias=False, max_embedding_norm=1, init="xavier",
        schedule="plateau", average_weights=False, weight_decay=0, batch_size=32,
        min_epochs=10, monitor="roc_auc", l1=2e-4,
    ).fit(X, Y)  # fmt: skip
    assert roc_auc_score(NEW_Y, model.predict_proba(NEW)[:, 1]) > 0.8
    assert model.model_.network.embedding.table[:, 4:].norm(dim=-1).max() <= 1 + 1e-5


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_penalties_shrink_the_weights(penalty):
    plain, shrunk = (
        quick(**{penalty: size}).fit(X, Y).model_.network.layers[0].w_in for size in (0, 0.05)
    )
    assert shrunk.abs().mean() < plain.abs().mean() / 2


def test_dropout_is_off_in_prediction_and_leaves_global_randomness_alone():
    state = torch.get_rng_state()
    model = quick(dropout=0.5).fit(X, Y)
    np.testing.assert_array_equal(model.predict_proba(NEW), model.predict_proba(NEW))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("recipes", "epochs_run"),
    [(None, 5), ("auto", 3 + 5)],  # the second stops in its second recipe
)
def test_a_resumed_training_ends_with_the_same_weights(
    tmp_path, capsys, monkeypatch, recipes, epochs_run
):
    def fit(checkpoint):
        settings = PLUS | {"max_epochs": 12, "patience": 9, "recipes": recipes}
        learner = NAIMLearner(ModelSettings(**settings))
        return learner.fit(lesson(X, Y, checkpoint=checkpoint, verbose=True)).predictor

    epochs = itertools.count(1)

    def save_and_stop(self, save=Checkpoints.save_if_due):
        save(self)
        if next(epochs) == epochs_run:
            raise KeyboardInterrupt

    whole = fit(None)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
        patch.setattr(Checkpoints, "save_if_due", save_and_stop)
        fit(tmp_path / "c")
    assert "Resuming" not in capsys.readouterr().out
    resumed = fit(tmp_path / "c")
    assert "Resuming after epoch 5" in capsys.readouterr().out
    assert (resumed.history, resumed.network.size) == (whole.history, whole.network.size)
    torch.testing.assert_close(
        resumed.network.state_dict(), whole.network.state_dict(), atol=0, rtol=0
    )


def test_plus_learns_from_a_gap_that_predicts_the_label():
    def with_telling_gap(rows, labels):
        return rows.assign(test=np.where((labels == "sick") ^ (rows.index % 20 == 0), np.nan, 1.0))[
            ["ward", "test"]
        ]

    model = NAIMClassifier.plus().fit(with_telling_gap(X, Y), Y)
    assert roc_auc_score(NEW_Y, model.predict_proba(with_telling_gap(NEW, NEW_Y))[:, 1]) > 0.92
