"""Scores from stored predictions, and the choice of a champion without the test rows."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from pipeline.settings.params import Evaluate
from pipeline.table.masks import AS_COLLECTED, Scenario
from pipeline.task.base import Task
from pipeline.task.dataset import Dataset
from pipeline.task.intervals import Design, Estimate, Interval, paired_difference
from pipeline.trial.predictions import Predictions


@dataclass
class Comparison:
    """Models that were tested on the same rows and masks."""

    task: Task
    targets: np.ndarray  # of the tested rows
    design: Design
    predictions: Mapping[str, Predictions]
    _scores: dict[tuple[str, Scenario], dict[str, float]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, dataset: Dataset, predictions: Mapping[str, Predictions], settings: Evaluate
    ) -> "Comparison":
        first = next(iter(predictions.values()))
        design = Design(
            dataset.keys.groups, len(first.epochs) > 1, settings.bootstrap, settings.seed
        )
        return cls(dataset.task, dataset.targets[first.rows], design.rows(first.rows), predictions)

    def stacked(self, model: str, scenario: Scenario) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Targets, answers and thresholds, with the draws of the masks one after another."""
        own = self.predictions[model]
        answers = own.answers.get(scenario, own.answers[AS_COLLECTED])
        rows = np.tile(np.arange(len(self.targets)), len(answers))
        return self.targets[rows], np.concatenate(answers), own.thresholds[rows]

    def estimates(self, model: str, scenario: Scenario) -> dict[str, Estimate]:
        found = self.task.estimates(*self.stacked(model, scenario))
        return {metric: estimate.by_row(len(self.targets)) for metric, estimate in found.items()}

    def score(self, model: str, scenario: Scenario) -> dict[str, float]:
        """The task's metrics, and `<metric>_low` and `_high` for those with an interval."""
        if scenario not in self.predictions[model].answers:
            scenario = AS_COLLECTED
        if (model, scenario) not in self._scores:
            intervals = self.intervals(self.estimates(model, scenario), self.targets, self.design)
            scores = self.task.score(*self.stacked(model, scenario))
            self._scores[model, scenario] = scores | intervals
        return self._scores[model, scenario]

    def score_of_rows(self, model: str, rows: np.ndarray, by_row: bool) -> dict[str, float]:
        """The same for some rows, as collected. `by_row` takes rows as independent, as they
        are if the question is about these groups and not a new one."""
        part = [each[rows] for each in self.stacked(model, AS_COLLECTED)]
        design = Design(None, False, *self.design[2:]) if by_row else self.design.rows(rows)
        return self.task.score(*part) | self.intervals(self.task.estimates(*part), part[0], design)

    def intervals(
        self, estimates: Mapping[str, Estimate], targets: np.ndarray, design: Design
    ) -> dict[str, float]:
        ends: dict[str, float] = {}
        for metric, estimate in estimates.items():
            low, high = self.task.interval(metric, estimate, targets, design)
            ends |= {f"{metric}_low": low, f"{metric}_high": high}
        return ends

    def difference(self, model: str, other: str, scenario: Scenario) -> tuple[float, Interval]:
        """One model's headline metric less another's."""
        one, two = (self.estimates(name, scenario)[self.task.headline] for name in (model, other))
        return paired_difference(one, two, self.design)

    def best(self, models: Collection[str], scenario: Scenario) -> str | None:
        """On the test rows: a rival to compare with, never a model to publish."""
        headline = self.task.headline
        merits = {model: self.score(model, scenario)[headline] for model in models}
        known = [model for model in models if not math.isnan(merits[model])]
        direction = self.task.metrics[headline].direction
        return max(known, key=lambda model: direction * merits[model], default=None)

    @property
    def mechanisms(self) -> list[str]:
        return list(dict.fromkeys(scenario.mechanism for scenario in self._any.scenarios))

    def missing(self, scenario: Scenario) -> float:
        """The share of the tested rows' cells that are missing."""
        return self._any.missing[scenario]

    def reached(self, mechanism: str) -> list[Scenario]:
        """The rows as collected, then each of the mechanism's rates that hides more cells."""
        found = [AS_COLLECTED]
        for scenario in self._any.scenarios:
            if scenario.mechanism == mechanism and self.missing(scenario) > self.missing(found[-1]):
                found.append(scenario)
        return found

    @property
    def _any(self) -> Predictions:
        return next(iter(self.predictions.values()))

    @cached_property
    def as_collected(self) -> dict[str, dict[str, float]]:
        return {model: self.score(model, AS_COLLECTED) for model in self.predictions}

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A line for each model, mechanism and test rate."""
        return pd.DataFrame(
            {"model": model, "mechanism": scenario.mechanism, "test_rate": scenario.rate}
            | {"rate_reached": own.missing[scenario]}
            | self.score(model, scenario)
            for model, own in self.predictions.items()
            for scenario in own.scenarios
        )

    @cached_property
    def validation(self) -> dict[str, tuple[float, float]]:
        """Each model's headline metric and loss on the training rows that all of them held out,
        as the mean over those rows whole and masked. No model saw a test row for this."""
        held = {model: own.held_out for model, own in self.predictions.items() if own.held_out}
        common = reduce(np.intersect1d, [own.rows for own in held.values()] or [np.array([])])
        found = dict.fromkeys(self.predictions, (math.nan, math.nan))
        for model, own in held.items() if len(common) else ():
            own = own.where(np.isin(own.rows, common))
            loss = own.mean_of(lambda *rows: self.task.row_losses(*rows).mean())
            found[model] = own.mean_of(self.task.merit), loss
        return found

    def champion(self, candidates: Collection[str]) -> str:
        """The best on validation rows; the loss breaks a tie."""
        direction = self.task.metrics[self.task.headline].direction

        def standing(model: str) -> list[float]:
            merit, loss = self.validation[model]
            return np.nan_to_num([direction * merit, -loss], nan=-np.inf).tolist()

        return max(candidates, key=standing)

    def metrics(self, thresholds: Mapping[str, float | None]) -> dict[str, dict[str, float | None]]:
        """metrics.json: each model's scores as collected, over all scenarios and in validation."""
        headline, result = self.task.headline, {}
        means = self.scores.groupby("model")[headline].mean()
        for model, scores in self.as_collected.items():
            scores = scores | {
                f"mean_{headline}": float(means[model]),
                f"validation_{headline}": self.validation[model][0],
            }
            if (threshold := thresholds.get(model)) is not None:
                scores["threshold"] = threshold
            result[model] = {key: _rounded(value) for key, value in scores.items()}
        return result

    def table(self, model: str, ids: pd.DataFrame) -> pd.DataFrame:
        """A line for each tested row as collected. `ids` has one for each row of the dataset."""
        own = self.predictions[model]
        columns = {"fold": own.folds, **self.task.labels(self.targets)}
        columns |= self.task.columns(own.as_collected, own.thresholds)
        ids = ids.iloc[own.rows].reset_index(drop=True)
        return ids.rename(columns={name: f"{name}_input" for name in columns}).assign(**columns)


def _rounded(value: float) -> float | None:
    """To six decimals, or to six digits for a tiny number. JSON has no NaN."""
    if not math.isfinite(value):
        return None
    return round(value, 6) if abs(value) >= 1e-3 else float(f"{value:.6g}")
