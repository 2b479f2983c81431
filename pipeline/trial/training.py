"""A NAIM model through a plan: tested on each fold, then fitted for publishing."""

import statistics
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

from pipeline.disk import read_json, write_json
from pipeline.model.learner import NAIMLearner
from pipeline.model.predictor import NAIMPredictor
from pipeline.model.storage import load_model, save_model
from pipeline.predictor.learner import Precedent
from pipeline.predictor.reference import Scores
from pipeline.settings.params import Evaluate, Study
from pipeline.table.splits import Fold, Plan
from pipeline.trial.comparison import Comparison
from pipeline.trial.folds import run_folds
from pipeline.trial.predictions import Predictions
from pipeline.trial.trial import Running, Trial

PREDICTIONS, _SCORES = "predictions.npz", "scores.json"


def train_and_test(
    name: str, learner: NAIMLearner, trial: Trial, plan: Plan, where: Study, work: Path
) -> NAIMPredictor:
    """The model to publish. `work`/tested gets the predictions, and the folds' models.

    What is finished stays in `work`, so that a killed run carries on to the same bytes.
    """
    running, tested = (
        Running(checkpoint=work / "checkpoint.safetensors", verbose=True),
        work / "tested",
    )
    if plan.final is None:
        outcome = trial.run(learner, plan.folds[0], running)
        outcome.predictions.save(tested / PREDICTIONS)
        _save_scores(trial, plan, outcome.predictions, tested)
        return cast(NAIMPredictor, outcome.predictor)  # which its test rows leave no mark on

    def stored(fold: Fold) -> Path:
        return work / f"{fold.number}.npz"

    left = [fold for fold in plan.folds if not stored(fold).is_file()]
    for _, fold, outcome in run_folds(trial, {name: learner}, left, where, keep_predictors=True):
        save_model(cast(NAIMPredictor, outcome.predictor), _fold_folder(tested, fold))
        outcome.predictions.save(stored(fold))
    predictions = Predictions.joined([Predictions.load(stored(fold)) for fold in plan.folds])
    predictions.save(tested / PREDICTIONS)
    epochs = statistics.median_high(predictions.epochs)
    precedent = predictions.held_out and Precedent(predictions.held_out, epochs)
    published = learner.fit(trial.lesson(plan.final, running, precedent)).predictor
    _save_scores(trial, plan, predictions, tested)
    return with_test_scores(cast(NAIMPredictor, published), tested)


def _save_scores(trial: Trial, plan: Plan, predictions: Predictions, tested: Path) -> None:
    comparison = Comparison.of(trial.dataset, {"": predictions}, Evaluate())
    write_json(tested / _SCORES, asdict(Scores.of(plan.description, comparison.as_collected[""])))


def with_test_scores(model: NAIMPredictor, tested: Path) -> NAIMPredictor:
    """With its test scores, if they are there, as the scores at development."""
    if not (model.reference and (tested / _SCORES).is_file()):
        return model
    scores = Scores(**read_json(tested / _SCORES))
    return replace(model, reference=replace(model.reference, scores=scores))


def tested_models(published: Path, tested: Path, plan: Plan) -> list[NAIMPredictor]:
    """For each fold, the model that did not learn from its test rows."""
    folders = [_fold_folder(tested, fold) for fold in plan.folds] if plan.final else [published]
    return [load_model(folder) for folder in folders]


def _fold_folder(tested: Path, fold: Fold) -> Path:
    return tested / f"fold_{fold.number}"
