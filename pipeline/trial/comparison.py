"""Scores from stored predictions, and the choice of a champion without the test rows."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from pipeline.settings.params import Evaluate
from pipeline.table.masks import AS_COLLECTED, Scenario
from pipeline.task.base import Task
from pipeline.task.dataset import Dataset
from pipeline.task.intervals import Design, Estimate
from pipeline.trial.predictions import Predictions


@dataclass
class Comparison:
    """Models that were tested on the same rows and masks."""

    task: Task
    targets: np.ndarray  # of the tested rows
    design: Design
    predictions: Mapping[str, Predictions]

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
        found = self.task.estimates(*self.stacked(model, scenario)[:2])
        return {metric: estimate.by_row(len(self.targets)) for metric, estimate in found.items()}

    def score(self, model: str, scenario: Scenario) -> dict[str, float]:
        """The task's metrics, and `<metric>_low` and `_high` for those with an interval."""
        scores = self.task.score(*self.stacked(model, scenario))
        for metric, estimate in self.estimates(model, scenario).items():
            low, high = self.task.interval(metric, estimate, self.targets, self.design)
            scores |= {f"{metric}_low": low, f"{metric}_high": high}
        return scores

    @cached_property
    def as_collected(self) -> dict[str, dict[str, float]]:
        return {model: self.score(model, AS_COLLECTED) for model in self.predictions}

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A line for each model, mechanism and test rate."""
        return pd.DataFrame(
            {"model": model, "mechanism": scenario.mechanism, "test_rate": scenario.rate}
            | {"rate_reached": own.missing[scenario]}
            | (self.score(model, scenario) if scenario in own.answers else self.as_collected[model])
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

    def by_rate(self) -> pd.DataFrame:
        """The headline metric of models by test rates, under the first mechanism."""
        first = self.scores[self.scores["mechanism"] == self.scores["mechanism"].iloc[0]]
        return first.pivot_table(
            index="model", columns="test_rate", values=self.task.headline, sort=False, dropna=False
        )

    def by_missing_cells(self, model: str, gaps: np.ndarray) -> list[dict[str, object]]:
        """Scores for the rows as collected, grouped by how many of their cells are missing."""
        targets, answers, thresholds = self.stacked(model, AS_COLLECTED)
        sixths = np.quantile(gaps, np.arange(6) / 6, method="lower")
        starts = np.unique(np.append(sixths, [gaps.min() + 1, gaps.min() + 2]))
        bands, result = np.searchsorted(starts, gaps, side="right"), []
        for band in np.unique(bands):
            rows = bands == band
            low, high = gaps[rows].min(), gaps[rows].max()
            scores = self.task.score(targets[rows], answers[rows], thresholds[rows])
            cells = f"{low}" if low == high else f"{low} to {high}"
            result.append({"cells": cells, "rows": int(rows.sum()), **scores})
        return result


def _rounded(value: float) -> float | None:
    """To six decimals, or to six digits for a tiny number. JSON has no NaN."""
    if not math.isfinite(value):
        return None
    return round(value, 6) if abs(value) >= 1e-3 else float(f"{value:.6g}")
