import numpy as np

from pipeline.predictor.held_out import HeldOut
from pipeline.table.masks import AS_COLLECTED
from pipeline.task.classification import Classification
from pipeline.task.intervals import Design
from pipeline.task.regression import Regression
from pipeline.trial.comparison import Comparison
from pipeline.trial.predictions import Predictions

TARGETS = np.arange(200) % 2


def predictions(validation_error, test_error, rows=200):
    def answers(error):
        scores = 1 / (
            1 + np.exp(2 - 4 * TARGETS + error * np.random.default_rng(0).normal(size=200))
        )
        return np.c_[scores, scores]

    parts = (
        np.arange(200) // 2,
        TARGETS,
        answers(validation_error),
        np.arange(200) % 4 < 2,
        np.zeros(200),
    )
    return Predictions(
        np.arange(200),
        np.full(200, "0"),
        np.full(200, np.nan),
        {AS_COLLECTED: answers(test_error)[None]},
        {AS_COLLECTED: 0},
        HeldOut(*parts).where(np.arange(200) < rows),
        [1],
        {},
    )


def test_the_champion_is_the_best_on_the_validation_rows_that_all_held_out():
    models = {
        "lucky_in_test": predictions(9, 0),
        "better": predictions(3, 9),
        "few": predictions(9, 0, 100),
    }
    for task in Classification(np.arange(2)), Regression():
        comparison = Comparison(task, TARGETS, Design(), models)
        assert comparison.champion(models) == "better"
        assert comparison.validation["few"] == comparison.validation["lucky_in_test"]
