"""A study's grid as a list of jobs, and the store of those that are done."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from pipeline.disk import digest, read_json, write_json
from pipeline.errors import InputError, about, suggestion
from pipeline.predictor.learner import Learner
from pipeline.provenance import fitting_code
from pipeline.settings.data import Data
from pipeline.settings.params import Decision, Mechanism, Params
from pipeline.table.masks import Scenario, masks_for_testing, training_masks
from pipeline.task.base import Task
from pipeline.task.dataset import Dataset
from pipeline.task.planning import mask_draws, plan_tests
from pipeline.trial.comparison import Comparison
from pipeline.trial.predictions import Predictions
from pipeline.trial.rivals import Rival
from pipeline.trial.trial import Outcome, Running, Trial


@dataclass(eq=False)
class Job:
    """One fit, tested at each rate. At training rate 0, all mechanisms share it."""

    params: Params
    dataset: str
    model: str
    learner: Learner
    fold: int
    fold_name: str
    sizes: dict[str, int]
    mechanisms: list[Mechanism]
    train_rate: float
    path: Path  # stands for all that decides the result

    def __str__(self) -> str:
        place = f"{self.dataset}, fold {self.fold_name}"
        return f"{self.model} on {place}, training rate {self.train_rate:g}"

    @property
    def test_rates(self) -> list[float]:
        return self.params.study.test_rates or self.params.mask.test_rates

    def run(self, datasets: Mapping[str, Dataset]) -> Outcome:
        """This is all that a worker does."""
        params, dataset = self.params, datasets[self.dataset]
        features, seed = dataset.features, params.mask.seed
        plan = plan_tests(dataset, params.split, params.study.folds)
        draws = mask_draws(dataset, plan, params.mask)
        hidden = training_masks(features, self.mechanisms[0], self.train_rate, seed)
        trial = Trial(
            dataset,
            hidden.hidden(self.train_rate),
            masks_for_testing(features, self.mechanisms, self.test_rates, seed, draws),
            params.decision,
            params.split.validation_share,
            wants_held_out=params.decision != Decision(metric="none"),
        )
        outcome = trial.run(self.learner, plan.folds[self.fold], Running(threads=1))
        return outcome._replace(predictor=None)

    def store(self, outcome: Outcome) -> None:
        predictions = outcome.predictions
        if self.path.is_file():  # other test rates of the same fit
            earlier = Predictions.load(self.path)
            predictions.answers = earlier.answers | predictions.answers
            predictions.missing = earlier.missing | predictions.missing
        predictions.held_out = None
        times = {"fit_seconds": outcome.fit_seconds, "predict_seconds": outcome.predict_seconds}
        write_json(self.path.with_suffix(".json"), times)
        predictions.save(self.path)

    def is_done(self) -> bool:
        return self.path.is_file() and set(self._scenarios()) <= set(
            Predictions.load(self.path).missing
        )

    def results(self, dataset: Dataset) -> list[dict[str, Any]]:
        """The job's lines of results.csv, with its times."""
        predictions, times = Predictions.load(self.path), read_json(self.path.with_suffix(".json"))
        comparison = Comparison.of(dataset, {self.model: predictions}, self.params.evaluate)
        return [
            {"dataset": self.dataset, "fold": self.fold_name, "model": self.model}
            | {"mechanism": scenario.mechanism, "train_rate": self.train_rate}
            | {"test_rate": scenario.rate, "rate_reached": predictions.missing[scenario]}
            | dataset.task.score(*comparison.stacked(self.model, scenario))
            | self.sizes
            | times
            for scenario in self._scenarios()
        ]

    def _scenarios(self) -> list[Scenario]:
        return [Scenario(name, float(rate)) for name in self.mechanisms for rate in self.test_rates]


def tables_of(params: Params) -> dict[str, Data]:
    return params.study.datasets or {Path(params.data.path).name.partition(".")[0]: params.data}


def learners_of(params: Params, task: Task) -> dict[str, Learner]:
    study = params.study
    names = list(params.models) if study.models is None else study.models
    if unknown := [name for name in names if name not in params.models]:
        raise InputError(
            f"study.models names {unknown[0]!r}, which models lacks."
            f"{suggestion(unknown[0], params.models)}"
        )
    with about("study.rivals"):
        rivals = {
            name: Rival.named(name, study.seed, study.custom)
            for name in [*task.rivals(study.rivals), *study.custom]
        }
        for rival in rivals.values():
            rival.check_task(task)
    if twice := rivals.keys() & names:
        raise InputError(f"{twice.pop()!r} names both a model and a rival. Rename one.")
    if not names and not rivals:
        raise InputError("study.models and study.rivals are both empty.")
    if not names:
        return dict(rivals)
    from pipeline.model.learner import NAIMLearner  # a study of rivals alone needs no torch

    return {**{name: NAIMLearner(params.models[name]) for name in names}, **rivals}


def plan_study(params: Params, datasets: Mapping[str, Dataset], folder: Path) -> Iterator[Job]:
    study = params.study
    mechanisms = list(dict.fromkeys(study.mechanisms))
    shared = (
        params.model_dump(include={"split": True, "decision": True, "mask": {"seed", "draws"}}),
        fitting_code(),
    )
    for name, data in tables_of(params).items():
        learners = learners_of(params, datasets[name].task)
        fingerprints = {model: learner.fingerprint() for model, learner in learners.items()}
        table = datasets[name].md5, data.model_dump(exclude={"path"})
        with about(f"{name} in {study.folds} folds"):
            folds = plan_tests(datasets[name], params.split, study.folds).folds
        for model, (number, fold), rate in product(learners, enumerate(folds), study.train_rates):
            for own in [[each] for each in mechanisms] if rate else [mechanisms]:
                masking = (own, float(rate)) if rate else None
                key = digest(shared, table, fingerprints[model], study.folds, number, masking)
                sizes = {"train_rows": len(fold.train), "test_rows": len(fold.test)}
                path = folder / f"{key}.npz"
                yield Job(
                    params,
                    name,
                    model,
                    learners[model],
                    number,
                    fold.name,
                    sizes,
                    own,
                    float(rate),
                    path,
                )
