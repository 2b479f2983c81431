"""Searching a model's settings with Optuna, by its held-out answers for the training rows."""

import dataclasses
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import optuna
from optuna.distributions import FloatDistribution, IntDistribution
from optuna.trial import TrialState

from pipeline.errors import InputError
from pipeline.model.learner import NAIMLearner
from pipeline.settings.model import ModelSettings
from pipeline.settings.params import Study
from pipeline.table.splits import Fold, draw_lots
from pipeline.task.intervals import Design, Estimate, Interval, paired_difference
from pipeline.trial.trial import Running, Trial
from pipeline.trial.workers import run_jobs

SPACE = {
    "learning_rate": FloatDistribution(2e-3, 4e-2, log=True),
    "weight_decay": FloatDistribution(0.01, 1, log=True),
    "mask_probability": FloatDistribution(0.4, 1, step=0.05),
    "reconstruction": FloatDistribution(0, 6, step=0.5),
    "noise": FloatDistribution(0, 0.12, step=0.01),
    "max_epochs": IntDistribution(25, 150, log=True),
}
Changes = dict[str, Any]


class Score(NamedTuple):
    """On held-out rows, each counted half as it is and half masked."""

    rows: np.ndarray  # positions in the dataset
    losses: np.ndarray
    merit: float


class Verdict(NamedTuple):
    changes: Changes
    gain: float  # the share by which the loss falls
    interval: Interval
    merits: tuple[float, float]  # before and after

    @property
    def is_real(self) -> bool:
        return self.interval.low > 0


@dataclasses.dataclass
class Search:
    """What is finished is kept in the file `journal`, so a killed search carries on."""

    settings: ModelSettings
    trial: Trial
    fold: Fold  # its test rows are never looked at
    where: Study
    journal: Path

    def __post_init__(self) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.journal.parent.mkdir(parents=True, exist_ok=True)
        storage = optuna.storages.RDBStorage(f"sqlite:///{self.journal}")
        self.study = optuna.create_study(storage=storage, study_name="naim", load_if_exists=True)
        for killed in self.study.get_trials(states=[TrialState.RUNNING]):
            self.study.tell(killed.number, state=TrialState.FAIL)
        seed = self.where.seed + len(self.study.trials)  # or a resumed search would repeat itself
        self.study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=8)

    @property
    def finished(self) -> int:
        return len(self.study.get_trials(states=[TrialState.COMPLETE]))

    def run(self, seconds: float) -> Iterator[tuple[int, Changes, Score | BaseException]]:
        """Each try as it ends, until the search has taken that long, earlier runs included."""
        started = time.monotonic() - self.study.user_attrs.get("seconds", 0)

        def jobs() -> Iterator[tuple[tuple[int, Changes], Callable[[Trial], Score]]]:
            # The tries under way, and then the check of the best, must fit in the time too.
            while time.monotonic() - started + 2 * self._usual_seconds() < seconds:
                asked = self.study.ask(SPACE)
                changes = _rounded(asked.params)
                yield (asked.number, changes), self._job(changes, self.fold)

        for (number, changes), score in run_jobs(jobs(), self.trial, self.where):
            if isinstance(score, BaseException):
                self.study.tell(number, state=TrialState.FAIL)
            else:
                self.study.tell(number, float(score.losses.mean()))
            self.study.set_user_attr("seconds", time.monotonic() - started)
            if isinstance(score, BaseException) and not isinstance(score, InputError):
                raise score  # a rate that is too high is an InputError, and only a bad try
            yield number, changes, score

    def verdict(self) -> Verdict:
        """The best try against today's settings. It was best partly by luck, so both are fitted
        again, with other held-out parts and another seed."""
        if not self.finished:
            raise InputError("No try finished. Give the search more time with --minutes.")
        dataset, rows, seed = self.trial.dataset, self.fold.train, self.where.seed + 1_000_003
        lots = draw_lots(dataset.task.strata(dataset.targets[rows]), dataset.keys.rows(rows), seed)
        changes, fold = _rounded(self.study.best_params), self.fold._replace(lots=lots)
        jobs = [self._job(each | {"random_state": seed}, fold) for each in ({}, changes)]
        scores = []
        for _, score in sorted(
            run_jobs(enumerate(jobs), self.trial, self.where), key=lambda x: x[0]
        ):
            if isinstance(score, BaseException):
                raise score
            scores.append(score)
        before, after = scores
        design = Design(dataset.keys.groups, cross_validated=True).rows(before.rows)
        shares = (Estimate.mean(each.losses / before.losses.mean()) for each in scores)
        gain, interval = paired_difference(next(shares), next(shares), design)
        return Verdict(changes, gain, interval, (before.merit, after.merit))

    def _job(self, changes: Changes, fold: Fold) -> Callable[[Trial], Score]:
        return partial(_score, NAIMLearner(dataclasses.replace(self.settings, **changes)), fold)

    def _usual_seconds(self) -> float:
        done = self.study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        return float(
            np.median([each.duration.total_seconds() for each in done if each.duration] or 0)
        )


def _score(learner: NAIMLearner, fold: Fold, trial: Trial) -> Score:
    held, task = learner.fit(trial.lesson(fold, Running(threads=1))).held_out, trial.dataset.task
    if held is None:
        raise InputError("the table has too few rows to hold any out.")
    rows, places = np.unique(held.rows, return_inverse=True)
    losses = np.zeros(len(rows))
    for kind in held.is_whole, ~held.is_whole:
        own = task.row_losses(held.targets[kind], held.answers[kind])
        sums, counts = (np.bincount(places[kind], each, len(rows)) for each in (own, None))
        losses += sums / counts.clip(1) / 2
    return Score(fold.train[rows], losses, held.mean_of(task.merit))


def _rounded(changes: Changes) -> Changes:
    return {name: type(value)(f"{value:.3g}") for name, value in changes.items()}
