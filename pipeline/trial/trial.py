"""The one trial: a learner, a fold's rows and masks give predictions by row and scenario.

Stages, folds, studies and tuning all run this.
"""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.predictor.base import Predictor
from pipeline.predictor.calibration import missing_shares
from pipeline.predictor.learner import Learner, Lesson, Precedent
from pipeline.settings.params import Decision
from pipeline.table.masks import AS_COLLECTED, Scenarios, views
from pipeline.table.schema import Features
from pipeline.table.splits import Fold
from pipeline.task.dataset import Dataset
from pipeline.trial.predictions import Predictions


class Outcome(NamedTuple):
    predictions: Predictions
    predictor: Predictor | None  # None where it was not worth sending back from a worker
    fit_seconds: float
    predict_seconds: float  # for the test rows as collected


class Running(NamedTuple):
    """How a fit is run. None of this changes its result."""

    threads: int | None = None
    checkpoint: Path | None = None
    verbose: bool = False


@dataclass(frozen=True)
class Trial:
    """The conditions that all learners share."""

    dataset: Dataset
    hidden: np.ndarray | None  # [rows, features]: the cells that training may not see
    masks: Scenarios
    decision: Decision
    validation_share: float
    wants_held_out: bool = True

    def lesson(self, fold: Fold, running: Running, precedent: Precedent | None = None) -> Lesson:
        dataset = self.dataset
        return Lesson(
            schema=dataset.schema,
            task=dataset.task,
            rows=dataset.labelled(fold.train, self.hidden)._replace(lots=fold.lots),
            decision=self.decision,
            validation_share=self.validation_share,
            precedent=precedent,
            wants_held_out=self.wants_held_out,
            **running._asdict(),
        )

    def run(self, learner: Learner, fold: Fold, running: Running) -> Outcome:
        started = time.perf_counter()
        predictor, held_out, epochs = learner.fit(self.lesson(fold, running))
        fit_seconds = time.perf_counter() - started
        predictions, seconds = predict_scenarios(predictor, self.dataset.features, self.masks, fold)
        held_out = held_out and held_out._replace(rows=fold.train[held_out.rows])
        predictions = replace(predictions, held_out=held_out, epochs=[epochs])
        return Outcome(predictions, predictor, fit_seconds, seconds)


def predict_scenarios(
    predictor: Predictor, features: Features, masks: Scenarios, fold: Fold
) -> tuple[Predictions, float]:
    """For the fold's test rows; and the seconds that they took as collected."""
    started, whole = time.perf_counter(), features.rows(fold.test)
    answers = {AS_COLLECTED: predictor.predict(whole)[None]}
    seconds = time.perf_counter() - started

    missing = {AS_COLLECTED: float(np.isnan(whole.values).mean())}
    by_row = {AS_COLLECTED: missing_shares(whole.values)[None]}
    for scenario, view in views(features, masks, fold.test):
        missing[scenario] = float(np.isnan((view or whole).values).mean())
        if view:
            each_draw = predictor.predict(view)
            answers[scenario] = each_draw.reshape(-1, *answers[AS_COLLECTED].shape[1:])
            by_row[scenario] = missing_shares(view.values).reshape(-1, len(fold.test))
    predictions = Predictions(
        rows=fold.test,
        folds=np.full(len(fold.test), fold.name),
        thresholds=np.full(len(fold.test), predictor.choices.threshold, float),
        answers=answers,
        missing=missing,
        held_out=None,
        epochs=[0],
        missing_by_row=by_row,
    )
    return predictions, seconds
