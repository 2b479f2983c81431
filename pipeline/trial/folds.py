"""Running a split's plan: each learner's trial on each fold."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from pipeline.errors import about
from pipeline.predictor.learner import Learner
from pipeline.progress import ProgressBar
from pipeline.settings.params import Study
from pipeline.table.splits import Fold, Plan
from pipeline.trial.predictions import Predictions
from pipeline.trial.trial import Outcome, Running, Trial
from pipeline.trial.workers import run_jobs


def predict_all_folds(
    trial: Trial, learners: Mapping[str, Learner], plan: Plan, where: Study
) -> dict[str, Predictions]:
    """One split runs here, on all cores."""
    parts: dict[str, dict[int, Predictions]] = {name: {} for name in learners}
    if len(plan.folds) == 1:
        for name, learner in learners.items():
            print(f"Fitting {name}", flush=True)
            parts[name][0] = trial.run(learner, plan.folds[0], Running()).predictions
    else:
        for name, fold, outcome in run_folds(
            trial, learners, plan.folds, where, keep_predictors=False
        ):
            parts[name][fold.number] = outcome.predictions
    return {name: Predictions.joined([own[i] for i in sorted(own)]) for name, own in parts.items()}


def run_folds(
    trial: Trial,
    learners: Mapping[str, Learner],
    folds: Sequence[Fold],
    where: Study,
    keep_predictors: bool,
) -> Iterator[tuple[str, Fold, Outcome]]:
    """Each learner on each fold, on the workers, as they finish."""
    jobs = {
        (name, number): partial(_run_fold, learner, fold, keep_predictors)
        for name, learner in learners.items()
        for number, fold in enumerate(folds)
    }
    bar = ProgressBar("folds", len(jobs), "fit")
    for (name, number), outcome in run_jobs(jobs.items(), trial, where):
        if isinstance(outcome, BaseException):
            with about(f"{name}, fold {folds[number].name}"):
                raise outcome
        bar.advance(name)
        yield name, folds[number], outcome
    bar.close()


def _run_fold(learner: Learner, fold: Fold, keep_predictor: bool, trial: Trial) -> Outcome:
    outcome = trial.run(learner, fold, Running(threads=1))
    return outcome if keep_predictor else outcome._replace(predictor=None)
